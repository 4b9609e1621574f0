import argparse
import json
from importlib import import_module

import pytest
from scrapy.settings import Settings

from tests.cli import Outcome


class Commands:
    """The commands, in this process, on a database that simulated crawls fill."""

    def __init__(self, db, simulate, capsys):
        self.db, self._simulate, self._capsys = db, simulate, capsys

    def __call__(self, name, *words, code=0):
        command, parser = import_module(f"squicrawl.commands.{name}").Command(), argparse.ArgumentParser()
        command.settings = Settings({"SQUICRAWL_DB": self.db})
        command.add_options(parser)
        self._capsys.readouterr()
        try:
            opts, args = parser.parse_known_args([str(word) for word in words])
            command.run(args, opts)
        except SystemExit as leaving:
            command.exitcode = leaving.code
        out, log = self._capsys.readouterr()
        assert command.exitcode == code, out + log
        return Outcome(code, out, log, [])

    def crawl(self, routes, seed="http://a.test/", **options):
        return self._simulate(routes, seed=seed, db=self.db, **options)

    def json(self, *words, code=0):
        return [json.loads(line) for line in self(*words, code=code).out.splitlines()]

    def status(self, *words, code=0):
        return self.json("status", "--json", *words, code=code)[0]

    def column(self, table, field, *words):
        return sorted(record[field] for record in self.json("export", table, *words))


@pytest.fixture
def run(db, simulate, capsys, tmp_path, monkeypatch):
    """`run("export", "sites")` runs a command; `run.json` gives its records, and `run.crawl` fills the database."""
    monkeypatch.chdir(tmp_path)
    return Commands(db, simulate, capsys)


@pytest.fixture
def stored_bytes(tmp_path):
    """Of a SQLite database, with all that lies beside it."""
    return lambda: b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())

"""Run the product as a user does, against a test web."""

import itertools
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from squicrawl.store import exporting, open_database

ROOT = Path(__file__).parent.parent


@dataclass
class Outcome:
    code: int
    out: str
    log: str
    items: list

    @property
    def by_url(self):
        return {item["url"]: item for item in self.items}


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def environment():
    """That of each process that a test starts."""
    return {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")} | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests/startup")]),
    }


class Cli:
    """`launch` and `start` give a new process. `run` and `crawl` wait for the end, and use `forks` if there are any."""

    def __init__(self, web, folder, db, forks=None):
        self.web, self.folder, self.db = web, folder, db
        self.env = environment() | {
            "SQUICRAWL_DB": db,
            "SQUICRAWL_ALLOW_NETWORKS": "127.0.0.0/8",
            "SQUICRAWL_DNS_SERVERS": f"127.0.0.1:{web.dns_port}",
        }
        self.processes = []
        self._forks = forks
        self._crawl_numbers = itertools.count()

    def launch(self, *words, **options):
        command = [sys.executable, "-m", "squicrawl", *self._real(words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=self.env, **pipes | options))
        return self.processes[-1]

    def start(self, *args, options=None, **kwargs):
        words, output = self._crawl_command(*args, **kwargs)
        process = self.launch(*words, **options or {})
        process.output = output
        return process

    def finish(self, process, seconds=90):
        out, log = process.communicate(timeout=seconds)
        return self._outcome(process.returncode, out, log, getattr(process, "output", None))

    def crawl(self, *args, code=0, options=None, **kwargs):
        words, output = self._crawl_command(*args, **kwargs)
        return self.run(*words, code=code, output=output, **options or {})

    def run(self, *words, code=0, output=None, **options):
        if self._forks and self._forks.can_run(self.env) and not options:
            done = self._forks.run(self._real(words), self.folder, self.env)
            outcome = self._outcome(done.returncode, done.stdout, done.stderr, output)
        else:
            process = self.launch(*words, **options)
            process.output = output
            outcome = self.finish(process)
        assert outcome.code == code, outcome.log
        return outcome

    def _real(self, words):
        return [self.web.real(str(word)) for word in words]

    def _crawl_command(self, spider="links", delay=0, settings=None, **arguments):
        """Its words, and the file that will have its items."""
        settings = ({} if delay is None else {"DOWNLOAD_DELAY": delay}) | (settings or {})
        words = [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]
        words += [word for name, value in settings.items() for word in ("-s", f"{name}={value}")]
        output = self.folder / f"items{next(self._crawl_numbers)}.jsonl"
        return ["crawl", spider, *words, "-O", output], output

    def _outcome(self, code, out, log, output):
        assert "Traceback" not in log, log
        lines = self.web.plain(output.read_text()).splitlines() if output and output.exists() else []
        return Outcome(code, self.web.plain(out), self.web.plain(log), list(map(json.loads, lines)))

    def table(self, name):
        with open_database(self.db) as database:
            return json.loads(self.web.plain(json.dumps(list(exporting.records(database, name)))))

    def reasons(self):
        return {record["url"]: record["reason"] for record in self.table("urls")}

    def search(self, query):
        return [json.loads(line)["url"] for line in self.run("search", query, "--json").out.splitlines()]

    def stored_bytes(self):
        return b"".join(
            file.read_bytes() for file in self.folder.rglob("*") if file.is_file() and "sites.db" in str(file)
        )


def only_on(store):
    """For a test of one store, or of something that no store has a part in."""
    return pytest.mark.parametrize("db", [store], indirect=True)

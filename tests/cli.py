"""Run the product as a user does, against a test web."""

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


class Cli:
    def __init__(self, web, folder, db):
        self.web, self.folder, self.db = web, folder, db
        self.env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")} | {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests/startup")]),
            "SQUICRAWL_DB": db,
            "SQUICRAWL_ALLOW_NETWORKS": "127.0.0.0/8",
            "SQUICRAWL_DNS_SERVERS": f"127.0.0.1:{web.dns_port}",
        }
        self.processes = []

    def launch(self, *words, **options):
        command = [sys.executable, "-m", "squicrawl", *(self.web.real(str(word)) for word in words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=self.env, **pipes | options))
        return self.processes[-1]

    def start(self, spider="links", delay=0, settings=None, options=None, **arguments):
        settings = ({} if delay is None else {"DOWNLOAD_DELAY": delay}) | (settings or {})
        words = [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]
        words += [word for name, value in settings.items() for word in ("-s", f"{name}={value}")]
        output = self.folder / f"items{len(self.processes)}.jsonl"
        process = self.launch("crawl", spider, *words, "-O", output, **options or {})
        process.output = output
        return process

    def finish(self, process, seconds=90):
        out, log = process.communicate(timeout=seconds)
        assert "Traceback" not in log, log
        output = getattr(process, "output", None)
        lines = self.web.plain(output.read_text()).splitlines() if output and output.exists() else []
        return Outcome(process.returncode, self.web.plain(out), self.web.plain(log), list(map(json.loads, lines)))

    def crawl(self, *args, code=0, **kwargs):
        outcome = self.finish(self.start(*args, **kwargs))
        assert outcome.code == code, outcome.log
        return outcome

    def run(self, *words, code=0):
        outcome = self.finish(self.launch(*words))
        assert outcome.code == code, outcome.log
        return outcome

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

"""Run a crawler in a process of its own, and count what it costs."""

import os
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import median

import trustme

from squicrawl.model.urls import root_of
from tests.cli import ROOT, Cli
from tests.loopback import Web

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclass
class Cost:
    began: float
    wall: float
    cpu: float  # user and system, of all threads
    peak_mb: float
    written_mb: float
    hits: list

    @property
    def pages(self):
        return sum(hit.path != "/robots.txt" for hit in self.hits)

    @property
    def pages_per_cpu(self):
        return self.pages / self.cpu

    @property
    def span(self):
        return self.hits[-1].time - self.hits[0].time

    def sites(self, requests=None):
        return len({root_of(hit.host) for hit in self.hits[:requests] if hit.path != "/robots.txt"})


class Bench(Cli):
    def __init__(self, web, folder, scheme):
        super().__init__(web, folder, str(folder / "sites.db"))
        self.seed = f"{scheme}://start.test/"

    def use(self, db):
        self.db = self.env["SQUICRAWL_DB"] = str(db)

    def measure(self, start):
        before, began = len(self.web.hits), time.monotonic()
        process = start()
        peak = 0
        # The kernel's own figure would include this process's memory, from before the child's exec.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            lines = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = int(lines[0]) if lines else peak
            time.sleep(0.005 if time.monotonic() - began < 3 else 0.1)
        _, status, usage = ended
        assert os.waitstatus_to_exitcode(status) == 0, process.args
        wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
        return Cost(began, wall, cpu, peak / 1024, usage.ru_oublock / 2048, self.web.hits[before:])

    def ours(self, spider="links", is_fresh=True, **options):
        if is_fresh:
            self.use(self.folder / f"sites{len(self.processes)}.db")
        return self.measure(lambda: self.start(spider, **{"seed": self.seed, "options": QUIET} | options))

    def medians(self, variants, **common):
        """The middle of three runs of each variant. They take turns, since a machine's speed drifts."""
        rounds = [{name: self.ours(**common | options) for name, options in variants.items()} for _ in range(3)]
        return middle(rounds)

    def beyond_start_up(self, *words):
        """How much longer than `scrapy version` a command takes: the middle of five pairs of runs."""

        def wall(*words):
            return self.measure(lambda: self.launch(*words, **QUIET)).wall

        return f"{median(wall(*words) - wall('version') for _ in range(5)):+.2f} s on `scrapy version`"

    def stock(self, **settings):
        words = [word for name, value in settings.items() for word in ("-s", f"{name}={value}")]
        command = [
            sys.executable,
            "-m",
            "scrapy",
            "runspider",
            ROOT / "benchmarks/stock.py",
            "-O",
            "stock.jsonl",
            *words,
        ]
        command += ["-a", self.web.real(f"seed={self.seed}")]
        return self.measure(lambda: subprocess.Popen(command, cwd=self.folder, env=self.env, **QUIET))


def middle(rounds):
    return {name: sorted((costs[name] for costs in rounds), key=lambda cost: cost.cpu)[1] for name in rounds[0]}


@contextmanager
def bench(routes, scheme="http"):
    with tempfile.TemporaryDirectory() as folder:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(Path(folder, "ca.pem"))
        web = Web(routes, tls=_tls_for_any_name(authority) if scheme == "https" else None)
        made = Bench(web, Path(folder), scheme)
        made.env["SSL_CERT_FILE"] = f"{folder}/ca.pem"
        try:
            yield made
        finally:
            web.down()


def _tls_for_any_name(authority):
    @lru_cache(maxsize=5000)
    def context_for(name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        return context

    front = context_for("start.test")
    front.sni_callback = lambda connection, name, _: setattr(connection, "context", context_for(name))
    return front


def say(name, figures):
    print(f"  {name:<44} {figures}", flush=True)

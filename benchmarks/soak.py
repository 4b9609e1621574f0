"""A long crawl with default settings over HTTPS, of a web that does all it can to lose sites."""

import os
import random
import subprocess
import time
import zlib
from collections import defaultdict
from contextlib import suppress

from benchmarks.costs import megabytes_of
from benchmarks.harness import QUIET, open_bench, report
from squicrawl.model.urls import root_of
from tests.loopback import NXDOMAIN, SERVFAIL, SILENCE, Reply, address_of, page, prose

SECONDS = float(os.environ.get("SOAK_SECONDS", 20 * 60))
KILLS = 10
OUTAGE_SECONDS = 12
QUESTIONS_PER_SECOND = 25
MOST_MB = 500
HUB_WAIT = 6
# The sites that each hub links to, by kind.
GOOD = {"plain": 34, "late": 8, "slowname": 4, "shared": 8, "odd": 4, "large": 1}
BAD = {"dead": 6, "silent": 1, "servfail": 1, "reset": 1}
PATHS = ("/", "/about", "/notes")
LARGE_TEXT = "</p><p>".join(prose(number, 300) for number in range(1500))
ODD_HEADS = (
    b"http/1.1 200 ok\r\nContent-Type: text/html",
    b"HTTP/1.1 200 OK\r\nCache Control : none\r\nTransfer-Encoding: identity",
    b"HTTP/1.0 200 OK\r\nContent-Encoding: utf-8",
)


def hosts_of(hub, kinds):
    return [f"{kind}-{hub}-{number}.test" for kind, count in kinds.items() for number in range(count)]


class UntidyWeb:
    """A chain of hubs, which goes on until the time is up."""

    def __init__(self):
        self.ends_at = time.monotonic() + SECONDS
        self.last_hub = None
        self.denies_all = False  # whether the name server says that no name exists
        self._tokens = QUESTIONS_PER_SECOND  # how many more questions the name server will answer just now
        self._asked_at = time.monotonic()

    def answer(self, hit):
        kind, _, rest = hit.host.removesuffix(".test").partition("-")
        number = zlib.crc32(hit.url.encode())
        if kind == "reset":
            return Reply(raw=b"")
        if hit.path not in PATHS:
            return None
        if kind in ("start", "hub"):
            return self._hub(int(rest or 0))
        text = LARGE_TEXT if kind == "large" and hit.path == "/" else prose(hit.url)
        reply = page(*PATHS, title=hit.url, text=text, wait=number % 100 / (30 if kind == "late" else 500))
        if kind == "odd":
            reply.raw = ODD_HEADS[number % len(ODD_HEADS)] + b"\r\n\r\n" + reply.body.encode()
        return reply

    def resolve(self, name):
        now = time.monotonic()
        self._tokens = min(self._tokens + (now - self._asked_at) * QUESTIONS_PER_SECOND, QUESTIONS_PER_SECOND)
        self._asked_at = now
        if self._tokens < 1:
            return SILENCE
        self._tokens -= 1
        if self.denies_all:
            return NXDOMAIN
        return {"silent": SILENCE, "servfail": SERVFAIL}.get(name.partition("-")[0]) or address_of(name)

    def good_urls(self):
        hosts = [host for hub in range(self.last_hub + 1) for host in hosts_of(hub, GOOD)]
        return {f"https://{host}{path}" for host in hosts for path in PATHS}

    def _hub(self, hub):
        if self.last_hub is None and time.monotonic() > self.ends_at:
            self.last_hub = hub
        hosts = hosts_of(hub, GOOD | BAD) + [f"hub-{hub + 1}.test"] * (hub != self.last_hub)
        return page(*(f"https://{host}/" for host in hosts), title=f"Hub {hub}", wait=HUB_WAIT)


class Supervisor:
    """Keeps the crawl running, and watches its memory."""

    def __init__(self, bench):
        self.peak_mb = 0.0
        self.runs = 0
        self._bench = bench
        self._start()

    def watch(self, until):
        """Until that time, or until the crawl has finished. A run that starts offline fails, and is started again."""
        while time.monotonic() < until and self._process.poll() != 0:
            if self._process.returncode:
                self._start()
            self.peak_mb = max(self.peak_mb, megabytes_of(self._process.pid))
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0.25)
        return self._process.returncode == 0

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _start(self):
        self._process = self._bench.start(seed=self._bench.seed, delay=None, options=QUIET)
        self.runs += 1


def shortest_span(hits, key, gaps=1):
    """The least time between two requests with one key that are `gaps` apart."""
    times = defaultdict(list)
    for hit in hits:
        times[key(hit.host)].append(hit.time)
    return min(later - earlier for each in times.values() for earlier, later in zip(each, each[gaps:], strict=False))


def soak():
    untidy = UntidyWeb()
    with open_bench(untidy.answer, "https") as bench:
        bench.web.resolve = untidy.resolve
        bench.web.dns_wait = lambda name: 2.5 if name.startswith("slowname") else 0.01
        supervisor = Supervisor(bench)
        try:
            _disturb(supervisor, bench.web, untidy)
            has_finished = supervisor.watch(untidy.ends_at + 600)
        finally:
            supervisor.kill()
        assert has_finished, "the crawl did not end"
        assert untidy.last_hub is not None, "the crawl ended before the last hub"
        _check(bench, supervisor, untidy.good_urls())


def _disturb(supervisor, web, untidy):
    """Kill the crawl at random moments, and take the network away twice."""

    def outage(denies_all):
        web.down(with_dns=not denies_all)
        untidy.denies_all = denies_all
        supervisor.watch(time.monotonic() + OUTAGE_SECONDS)
        untidy.denies_all = False
        web.up()

    rng = random.Random(1)
    events = [(rng.uniform(0.05, 0.95), supervisor.kill) for _ in range(KILLS)]
    events += [(0.3, lambda: outage(denies_all=True)), (0.65, lambda: outage(denies_all=False))]
    for share_of_time, happen in sorted(events, key=lambda event: event[0]):
        supervisor.watch(untidy.ends_at - (1 - share_of_time) * SECONDS)
        happen()


def _check(bench, supervisor, good_urls):
    hits = bench.web.hits
    lost = good_urls - {record["url"] for record in bench.table("urls") if record["indexed"]}
    site_gap = shortest_span(hits, root_of)
    # A handshake comes between a request's turn and its arrival, so single gaps at an address vary.
    address_gap = shortest_span(hits, address_of, gaps=10) / 10
    report(f"{SECONDS:.0f} s, {KILLS} kills, 2 outages", f"{supervisor.runs} runs", f"{len(hits):,} requests")
    report("pages of good sites", f"{len(good_urls):,}, of which {len(lost)} lost")
    report("shortest gap at a site, and at an address", f"{site_gap:.3f} s", f"{address_gap:.3f} s over ten requests")
    report("most memory, with child processes", f"{supervisor.peak_mb:.0f} MB")
    assert not lost, {url: reason for url, reason in bench.reasons().items() if url in lost}
    assert site_gap >= 1
    assert address_gap >= 0.08
    assert supervisor.peak_mb < MOST_MB

"""Ninety days of daily runs on a changing web, with a fake clock: how stale pages get, beside a round-robin refresh."""

import bisect
import functools
import itertools
import math
import random
import tempfile
from collections import defaultdict

from benchmarks.harness import say
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure
from tests.graph import Clock, Simulation
from tests.loopback import page, robots

DAYS = 90
CHANGING_SHARE = 0.2
MEAN_DAYS_BETWEEN_CHANGES = 1, 60  # for a page that changes, spread evenly over the orders of magnitude
DYING_SHARE = 0.05


@functools.cache
def changes_of(url):
    rng = random.Random(url)
    if rng.random() >= CHANGING_SHARE:
        return []
    mean = math.exp(rng.uniform(*map(math.log, MEAN_DAYS_BETWEEN_CHANGES)))
    days = itertools.accumulate(iter(lambda: rng.expovariate(1 / mean), None))
    return list(itertools.takewhile(lambda day: day < DAYS, days))


def stale_days(url, fetches):
    changes = changes_of(url)
    firsts = ((changes[at], until) for day, until in itertools.pairwise([*fetches, DAYS]) for at in _next(changes, day))
    return sum(until - change for change, until in firsts if change < until)


def _next(changes, day):
    return range(at := bisect.bisect(changes, day), min(at + 1, len(changes)))


class ChangingWeb:
    """A site that dies is away from a day in the first month, for up to a month. `links_of` gives its shape."""

    def __init__(self, links_of):
        self.links_of, self.clock = links_of, Clock()
        self._began = self.clock.now
        self.fetches = defaultdict(list)
        self.seen_dead, self.seen_back = set(), set()

    def day(self):
        return (self.clock.now - self._began) / DAY

    def __call__(self, hit):
        day, site = self.day(), random.Random(hit.host)
        if site.random() < DYING_SHARE and (dies := site.uniform(-10, 30)) <= day < dies + site.uniform(1, 30):
            self.seen_dead.add(hit.host)
            raise Failure(Reason.NO_SUCH_HOST)
        if hit.host == "slow.test":
            return robots("Crawl-delay: 60") if hit.path == "/robots.txt" else page(f"{hit.path}x", title=hit.path)
        if hit.path == "/robots.txt":
            return None
        self.seen_back.update({hit.host} & self.seen_dead)
        self.fetches[hit.url].append(day)
        version = str(bisect.bisect(changes_of(hit.url), day))
        return page(*self.links_of(hit), title=hit.url, text=f"edition {version}", headers={"ETag": version})

    def round_robin(self, is_wanted=bool):
        """The same number of refreshes at the same moments, each spent on the wanted page fetched longest ago."""
        events = sorted((day, days[0] == day, url) for url, days in self.fetches.items() for day in days)
        fetches = {}
        for day, is_first, url in events:
            if not (is_wanted(url) if is_first else fetches):
                continue
            url = url if is_first else next(iter(fetches))
            fetches[url] = [*fetches.pop(url, ()), day]
        return fetches


def live(name, links_of, seeds_of, **options):
    web, requests = ChangingWeb(links_of), 0
    with tempfile.TemporaryDirectory() as folder, web.clock.running():
        for day in range(DAYS):
            seed = " ".join(seeds_of(day // 7))
            requests += len(
                Simulation(web, web.clock, f"{folder}/db", crawl="c", seed=seed, text="1", **options).run().hits
            )
            web.clock.now += (day + 1 - web.day()) * DAY
    schedules = web.fetches, web.round_robin(), web.round_robin(changes_of)
    ours, turns, told = (sum(itertools.starmap(stale_days, each.items())) for each in schedules)
    sites = {url.split("/")[2] for url in web.fetches}
    say(name, f"{len(web.fetches):,} pages, {requests:,} requests, {len(sites) / requests:.2f} sites/request")
    say(
        "  time stale, beside round-robin",
        f"{ours / turns:.2f}; {told / turns:.2f} for one that is told which pages change",
    )
    say("  dead sites found again", f"{len(web.seen_back)} of {len(web.seen_dead)}")


def freshness():
    def endless(hit):
        rng = random.Random(hit.url)
        return ["/about", *(f"http://s{rng.randrange(10**7)}.test/" for _ in range(3))]

    def bounded(hit):
        """Each seed leads to 5 sites of 8 pages."""
        onward = [f"http://s{hit.host[4:-5]}x{n}.test/" for n in range(5)] if hit.host.startswith("seed") else []
        return onward or [f"/{name}" for name in "abcdefg"]

    def weekly(week):
        return [f"http://seed{n}.test/" for n in range(week, week + 5)]

    def growing(week):
        """One slow site keeps the crawl open, which would otherwise end and begin a new pass."""
        return ["http://slow.test/", *(f"http://seed{n}.test/" for n in range(40 + week))]

    live("an endless web", endless, weekly, requests=500)
    for refresh in ("7d", "2d"):
        live(
            f"a bounded web, refresh={refresh}", bounded, growing, refresh=refresh, settings={"CLOSESPIDER_TIMEOUT": 65}
        )

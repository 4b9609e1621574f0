"""Ninety days of daily runs on a changing web, with a fake clock: how stale pages get, beside a round-robin refresh."""

import bisect
import functools
import itertools
import math
import random
import tempfile
from collections import defaultdict

from benchmarks.harness import report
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
    """The days on which a page changes."""
    rng = random.Random(url)
    if rng.random() >= CHANGING_SHARE:
        return []
    mean = math.exp(rng.uniform(*map(math.log, MEAN_DAYS_BETWEEN_CHANGES)))
    days = itertools.accumulate(iter(lambda: rng.expovariate(1 / mean), None))
    return list(itertools.takewhile(lambda day: day < DAYS, days))


def stale_days(url, fetches):
    """For how long the stored copy of a page is out of date, if it is fetched on these days."""
    changes = changes_of(url)
    total = 0
    for fetched, fetched_again in itertools.pairwise([*fetches, DAYS]):
        later_changes = changes[bisect.bisect(changes, fetched) :]
        if later_changes and later_changes[0] < fetched_again:
            total += fetched_again - later_changes[0]
    return total


def _is_away(host, day):
    """A site that dies is away from a day in the first month, for up to a month."""
    rng = random.Random(host)
    if rng.random() >= DYING_SHARE:
        return False
    dies = rng.uniform(-10, 30)
    returns = dies + rng.uniform(1, 30)
    return dies <= day < returns


class ChangingWeb:
    """Routes that note the day of each fetch, and which sites were met dead. `links_of` gives the web's shape."""

    def __init__(self, links_of):
        self.links_of = links_of
        self.clock = Clock()
        self._began = self.clock.now
        self.fetches = defaultdict(list)
        self.seen_dead = set()
        self.seen_back = set()

    def day(self):
        return (self.clock.now - self._began) / DAY

    def __call__(self, hit):
        day = self.day()
        if _is_away(hit.host, day):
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
            if is_first and is_wanted(url):
                fetches[url] = [day]
            elif not is_first and fetches:
                oldest = next(iter(fetches))
                fetches[oldest] = [*fetches.pop(oldest), day]  # which puts it last
        return fetches


def _run_daily(name, links_of, seeds_of_week, **options):
    web = ChangingWeb(links_of)
    requests = 0
    with tempfile.TemporaryDirectory() as folder, web.clock.running():
        for day in range(DAYS):
            seed = " ".join(seeds_of_week(day // 7))
            run = Simulation(web, web.clock, f"{folder}/db", crawl="c", seed=seed, text="1", **options).run()
            requests += len(run.hits)
            web.clock.now += (day + 1 - web.day()) * DAY
    sites = {url.split("/")[2] for url in web.fetches}
    report(
        name, f"{len(web.fetches):,} pages", f"{requests:,} requests", f"{len(sites) / requests:.2f} sites a request"
    )
    round_robin = _all_stale_days(web.round_robin())
    report(
        "  time stale, beside round-robin",
        f"{_all_stale_days(web.fetches) / round_robin:.2f}",
        f"{_all_stale_days(web.round_robin(changes_of)) / round_robin:.2f} for one that is told which pages change",
    )
    report("  dead sites found again", f"{len(web.seen_back)} of {len(web.seen_dead)}")


def _all_stale_days(fetches_by_url):
    return sum(stale_days(url, fetches) for url, fetches in fetches_by_url.items())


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

    _run_daily("an endless web", endless, weekly, requests=500)
    settings = {"CLOSESPIDER_TIMEOUT": 65}
    for refresh in ("7d", "2d"):
        _run_daily(f"a bounded web, refresh={refresh}", bounded, growing, refresh=refresh, settings=settings)

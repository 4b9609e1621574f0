"""A crawl of an in-memory web on a fake clock. All but the network is real, Scrapy's engine included."""

import asyncio
import math
import selectors
import time
from concurrent.futures import Executor, Future
from contextlib import closing, contextmanager
from unittest import mock

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from squicrawl.model.reasons import Reason
from squicrawl.model.urls import host_of, path_of, root_of
from squicrawl.net.failures import Failure
from squicrawl.net.http.bodies import BodyLimits
from squicrawl.net.http.reply import Reply
from squicrawl.spiders.links import LinksSpider
from squicrawl.store import exporting, open_database
from squicrawl.store.backends.postgres import Postgres
from squicrawl.store.reports import overview
from tests.loopback import Hit, address_of, answer

SETTINGS = {
    "DOWNLOAD_DELAY": 0,
    "CONCURRENT_REQUESTS": 8,
    "TWISTED_REACTOR_ENABLED": False,
    "LOGSTATS_INTERVAL": 0,
    "LOG_VERSIONS": [],  # as in the project's settings; looking them up is a tenth of a short crawl
}
LATENCY = 0.02


class Clock:
    """While it is running, it is the process's steady clock and its wall clock."""

    def __init__(self):
        self.now, self.wall_offset = 1000.0, 1_800_000_000.0

    def wall(self):
        return self.now + self.wall_offset

    @contextmanager
    def running(self):
        gmtime = time.gmtime
        with (
            mock.patch.multiple(
                time, monotonic=lambda: self.now, time=self.wall, gmtime=lambda at=None: gmtime(at or self.wall())
            ),
            mock.patch.object(Postgres, "now", lambda _: self.wall()),
            mock.patch("squicrawl.store.backends.checkpoints.ThreadPoolExecutor", lambda *_: _AtOnce()),
            mock.patch("squicrawl.extract.reader.MAX_READ_IN_PLACE", math.inf),  # a child process keeps real time
        ):
            yield self


class _AtOnce(Executor):
    """Does a thread's work as it is given, since a real thread would take an unknown span of fake time."""

    def submit(self, work, /):
        done = Future()
        done.set_result(work())
        return done


class _Loop(asyncio.SelectorEventLoop):
    """Where a loop would sleep, it moves the clock on."""

    def __init__(self, clock):
        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                assert timeout is not None, "nothing is left to wait for"
                clock.now += timeout and timeout + 1e-6
                return []

        super().__init__(Selector())
        self._clock_resolution = 1e-6  # after months of fake time, a float cannot tell finer steps

    def run_in_executor(self, executor, work, *arguments):
        async def at_once():
            return work(*arguments)

        return self.create_task(at_once())


class _Network:
    """A route may raise a Failure, as for a server that refuses connections."""

    def __init__(self, simulation, concurrency):
        self._simulation, self.concurrency = simulation, concurrency

    def trust(self, host):
        pass

    def needs_backout(self):
        return len(self._simulation.hits) >= self._simulation.most_requests

    async def close(self):
        pass

    async def locate(self, request):
        if not (address := address_of(host_of(request.url).rpartition(".")[0] + ".test")):
            raise Failure(Reason.NO_SUCH_HOST)
        return address

    async def download(self, request):
        headers = {name.lower(): value for name, value in request.headers.to_tuple_list()}
        hit = Hit(time.monotonic(), host_of(request.url), path_of(request.url), headers, request.method, request.body)
        self._simulation.note(hit)
        sent = answer(self._simulation.routes, hit)
        await asyncio.sleep(sent.wait or LATENCY)
        is_unchanged = "ETag" in sent.headers and headers.get("if-none-match") == sent.headers["ETag"]
        fields = [f"{name}: {value}" for name, value in ({"Content-Type": sent.type} | sent.headers).items()]
        takes_any = "download_maxsize" in request.meta or request.meta.get("any_body", False)
        with closing(Reply(request, BodyLimits(1 << 30, 1 << 30, takes_any), address="127.0.0.1")) as reply:
            for line in (f"HTTP/1.1 {304 if is_unchanged else sent.status}", *fields, "\n"):
                reply.on_header(line.encode())
            reply.on_body(b"" if is_unchanged else sent.body.encode() if isinstance(sent.body, str) else sent.body)
            return reply.to_response()


class Simulation:
    """One run. It goes to its end, or is stopped after about so many `requests`, or killed after `kill_after`."""

    def __init__(self, routes, clock, db, spider=LinksSpider, settings=None, requests=20_000, kill_after=None, **given):
        self.routes, self.clock, self.db, self.hits, self.items, self.errors = routes, clock, db, [], [], []
        self.most_requests, self._kill_after = requests, kill_after
        # The crawler makes Settings of this dict, and copying those again is a tenth of a short crawl.
        with mock.patch.object(Settings, "copy", lambda unshared: unshared):
            self.crawler = Crawler(spider, SETTINGS | {"SQUICRAWL_DB": db} | (settings or {}))
        self._arguments = {
            name: value for name, value in ({"text": "0", "render": "never"} | given).items() if value is not None
        }

    def run(self):
        with asyncio.Runner(loop_factory=lambda: _Loop(self.clock)) as runner:
            runner.run(self.crawl())
        return self

    async def crawl(self):
        """For running beside another, on one loop: see `together`."""
        self.crawler.signals.connect(self._keep_item, signals.item_scraped)
        self.crawler.signals.connect(self._keep_error, signals.spider_error)
        with mock.patch("squicrawl.engine.run.Network", lambda crawler, *_: self._network(crawler.settings)):
            crawling = asyncio.create_task(self.crawler.crawl_async(**self._arguments))
            await asyncio.sleep(0)
        await crawling
        self.spider = self.crawler.spider
        self.crawl_id, self.failure = self.spider._run.context.run.crawl, self.spider._run.failure

    def _network(self, settings):
        return _Network(self, settings.getint("CONCURRENT_REQUESTS"))

    def _keep_item(self, item):
        self.items.append(item)

    def _keep_error(self, failure):
        self.errors.append(failure.value)

    def note(self, hit):
        self.hits.append(hit)
        run = self.crawler.spider._run
        if len(self.hits) == self._kill_after:  # nothing more is committed, not even the run's end
            run.frontier.sync.sync = lambda ending=None: None
            run.frontier.sync.sync_if_starved = lambda is_idle: False
        if len(self.hits) in (self.most_requests, self._kill_after):
            run.stop("shutdown")

    def pages(self):
        return [hit.url for hit in self.hits if hit.path != "/robots.txt"]

    def requests_to(self, root):
        return [hit for hit in self.hits if root_of(hit.host) == root]

    def sites(self):
        return {root_of(hit.host) for hit in self.hits if hit.path != "/robots.txt"}

    def query(self, sql, *parameters):
        with open_database(self.db) as database:
            return database.query(sql, *parameters)

    def table(self, name):
        with open_database(self.db) as database:
            return list(exporting.records(database, name))

    def reasons(self):
        return dict(self.query("select url, reason from urls"))

    def figures(self):
        with open_database(self.db) as database:
            return overview.figures(database, self.crawl_id)


def together(*simulations):
    """Run several at once, each beginning a moment after the one before."""

    async def all_of_them():
        tasks = []
        for simulation in simulations:
            tasks.append(asyncio.create_task(simulation.crawl()))
            await asyncio.sleep(0.01)
        await asyncio.gather(*tasks)

    with asyncio.Runner(loop_factory=lambda: _Loop(simulations[0].clock)) as runner:
        runner.run(all_of_them())
    return simulations

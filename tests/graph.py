"""A crawl of an in-memory web on a fake clock: the real spider, middleware, pipeline and store, with no engine."""

import asyncio
import heapq
import itertools
from contextlib import closing

from scrapy.crawler import Crawler
from scrapy.http import Request

from squicrawl.middlewares.backoff import BackoffMiddleware
from squicrawl.middlewares.priority import DomainRootPriorityMiddleware
from squicrawl.model.urls import host_of, origin_of, path_of, root_of
from squicrawl.net.bodies import Limits
from squicrawl.net.reply import Reply
from squicrawl.pipelines import StorePipeline
from squicrawl.spiders.links import LinksSpider
from squicrawl.store import overview
from tests.web import Hit, answer


class Clock:
    def __init__(self):
        self.now, self.wall_offset = 1000.0, 1_800_000_000.0

    def __call__(self):
        return self.now

    def wall(self):
        return self.now + self.wall_offset


class Simulation:
    def __init__(self, routes, clock, db=":memory:", spider=LinksSpider, settings=None, **arguments):
        self.routes, self.clock, self.hits, self.items = routes, clock, [], []
        crawler = Crawler(
            spider, {"SQUICRAWL_DB": db, "DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS": 8} | (settings or {})
        )
        timed = type(spider.__name__, (spider,), {"clock": staticmethod(clock)})
        crawler.spider = self.spider = timed.from_crawler(crawler, **{"text": "0"} | arguments)
        self.frontier = self.spider.frontier
        self._priority = DomainRootPriorityMiddleware.from_crawler(crawler)
        self._backoff = BackoffMiddleware.from_crawler(crawler)
        self._under_way, self._numbers = [], itertools.count()

    def run(self, requests=20_000):
        """Until the crawl ends, or has made so many requests."""
        asyncio.run(self._run(requests))
        return self

    async def _run(self, requests):
        frontier, under_way = self.frontier, self._under_way
        while under_way or (len(self.hits) < requests and not frontier.journal.is_drained and not frontier.is_spent):
            while (
                len(self.hits) < requests
                and frontier.open < frontier.manners.concurrency
                and (visit := frontier.next_visit())
            ):
                self._send(visit)
            wakes_at = max(frontier.journal.wakes_at(), self.clock.now + 0.001)
            if under_way and under_way[0][0] <= wakes_at:
                self.clock.now, _, visit, request, reply = heapq.heappop(under_way)
                await self._receive(visit, request, reply)
            elif not frontier.journal.is_drained:
                self.clock.now = wakes_at
        frontier.journal.sync()

    def _send(self, visit):
        robots_url = f"{origin_of(visit.lead.url)}/robots.txt"
        request = Request(robots_url) if visit.for_robots else self.spider.request_for(visit)
        headers = {name.lower(): value for name, value in request.headers.to_tuple_list()}
        self.hits.append(hit := Hit(self.clock.now, host_of(request.url), path_of(request.url), headers))
        reply = answer(self.routes, hit)
        heapq.heappush(
            self._under_way, (self.clock.now + (reply.wait or 0.02), next(self._numbers), visit, request, reply)
        )

    async def _receive(self, visit, request, sent):
        visit.answered_at = self.clock.now
        body = sent.body.encode() if isinstance(sent.body, str) else sent.body
        if visit.for_robots:
            robots = self.frontier.robots.answered(origin_of(request.url), visit.site.id, sent.status, body)
            self.frontier.finish_robots(visit, robots)
            return
        headers = {
            name.title().encode(): [value.encode()]
            for name, value in ({"Content-Type": sent.type} | sent.headers).items()
        }
        is_unchanged = request.headers.get("If-None-Match", b"-").decode() == sent.headers.get("ETag")
        reply = Reply(request, Limits(1 << 30, 1 << 30), address="127.0.0.1")
        lines = [b"%b: %b" % (name, value) for name, (value,) in headers.items()]
        for line in (b"HTTP/1.1 %d" % (304 if is_unchanged else sent.status), *lines, b"\n"):
            reply.on_header(line)
        reply.on_body(b"" if is_unchanged else body)
        with closing(reply):
            response = self._backoff.process_response(request, reply.to_response())
        async for output in self._priority.process_spider_output(response, self.spider.parse_visit(response)):
            if isinstance(output, Request):
                self.spider.offer(output)
            else:
                self.items.append(StorePipeline().process_item(output))
        self.frontier.finish(visit)

    def end(self):
        self.spider.end_run("finished" if self.frontier.journal.is_drained else "shutdown")
        self.spider.database.close()
        return self

    def pages(self):
        return [hit.url for hit in self.hits if hit.path != "/robots.txt"]

    def requests_to(self, root):
        return [hit for hit in self.hits if root_of(hit.host) == root]

    def sites(self):
        return {root_of(hit.host) for hit in self.hits if hit.path != "/robots.txt"}

    def reasons(self):
        return dict(self.spider.database.query("select url, reason from urls"))

    def figures(self):
        return overview.figures(self.spider.database, self.frontier.journal.run.crawl)

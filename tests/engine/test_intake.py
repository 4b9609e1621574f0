"""How each request is classified, whatever the user's middlewares do to it."""

import random

import pytest
from scrapy import Request, signals
from scrapy.exceptions import IgnoreRequest
from scrapy.spiders import Rule

from squicrawl.engine.scheduler import Scheduler
from squicrawl.linkextractor import LinkExtractor
from squicrawl.model.reasons import Reason
from squicrawl.spiders.feeds import FeedsSpider
from tests.engine.parts import HOME, WEB, asking, downloading_with, mapping_output, own_items, seen, spider_with
from tests.graph import Simulation, _Network
from tests.loopback import Reply, in_turn, page, redirect

LEADING_OUT = WEB | {"start.test/": page("/a", "http://other.test/"), "other.test/": page()}


def rebuilt(output):
    return Request(output.url) if isinstance(output, Request) else output


def moved_away(output):
    return Request("http://other.test/") if isinstance(output, Request) else output


def depths(crawl):
    return {record["url"]: record["depth"] for record in crawl.table("urls")}


@pytest.fixture
def trusted(monkeypatch):
    """The hosts that may have a private address."""
    hosts = set()
    monkeypatch.setattr(_Network, "trust", lambda self, host: hosts.add(host))
    return hosts


@pytest.mark.parametrize("order", [1, 500])
def test_rebuilt_requests_are_links_of_their_page(simulate, trusted, order):
    crawl = simulate(LEADING_OUT, settings=mapping_output(rebuilt, order), depth=1)
    assert depths(crawl) == {HOME: 0, HOME + "a": 1, "http://other.test/": 1, HOME + "b": 2}
    assert HOME + "b" not in crawl.pages()
    assert trusted == {"start.test"}


def test_the_scope_holds_for_a_request_that_a_middleware_adds(simulate):
    crawl = simulate(LEADING_OUT, settings=mapping_output(moved_away), scope="site")
    assert crawl.pages() == [HOME]


def test_what_an_errback_yields_is_a_link_of_the_page_that_failed(simulate):
    def fall_back(failure):
        return Request(HOME + "a")

    spider = asking(Request("http://dead.test/", errback=fall_back))
    settings = mapping_output(lambda output: rebuilt(output) if getattr(output, "url", "") == HOME + "a" else output)
    assert depths(simulate(WEB, spider=spider, settings=settings))[HOME + "a"] == 2


def test_rebuilding_a_sitemaps_requests_changes_nothing(simulate):
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>{HOME}a</loc></url></urlset>'
    routes = WEB | {"start.test/": Reply(sitemap, type="application/xml")}
    crawl = simulate(routes, spider=FeedsSpider, settings=mapping_output(rebuilt))
    assert [(item["url"], item["indexed"]) for item in crawl.items] == [(HOME, True), (HOME + "a", True)]


def test_a_request_that_is_given_to_the_engine_is_no_seed(simulate, trusted):
    def parse_start_url(self, response):
        self.crawler.engine.crawl(Request("http://other.test/"))

    crawl = simulate(LEADING_OUT, spider=spider_with(rules=[], parse_start_url=parse_start_url), scope="site")
    assert crawl.reasons()["http://other.test/"] == "out of scope"
    assert trusted == {"start.test"}


def test_start_makes_seeds_even_through_a_middleware_that_rebuilds_them(simulate, trusted):
    class Rebuild:
        async def process_start(self, start):
            async for request in start:
                yield Request(request.url)

    async def start(self):
        yield Request("http://other.test/")

    crawl = simulate(
        LEADING_OUT, spider=spider_with(start=start), seed=None, settings={"SPIDER_MIDDLEWARES": {Rebuild: 1}}
    )
    assert depths(crawl) == {"http://other.test/": 0}
    assert trusted == {"other.test"}


@pytest.mark.parametrize(
    "again", [lambda request: request.replace(dont_filter=True), lambda request: Request(request.url, dont_filter=True)]
)
def test_a_middlewares_retry_is_the_same_request(simulate, again):
    def process_response(request, response):
        return again(request) if response.body == b"busy" else response

    routes = WEB | {"start.test/a": in_turn(Reply("busy"), page("/b"))}
    spider = spider_with(rules=[Rule(LinkExtractor(), seen, follow=True)])
    settings = downloading_with(process_response=process_response) | {"DOWNLOAD_DELAY": 5}
    crawl = simulate(routes, spider=spider, settings=settings)
    assert [item["saw"] for item in own_items(crawl)] == [HOME + "a", HOME + "b"]
    assert depths(crawl) == {HOME: 0, HOME + "a": 1, HOME + "b": 2}
    assert crawl.hits[3].time - crawl.hits[2].time >= 5


@pytest.mark.parametrize(("to", "saw"), [(HOME + "b", [HOME + "b"]), ("http://other.test/", [])])
def test_a_url_that_a_middleware_rewrites_is_a_redirect(simulate, to, saw):
    def process_request(request):
        return request.replace(url=to) if request.url == HOME + "a" else None

    spider = spider_with(rules=[Rule(LinkExtractor(), seen)])
    crawl = simulate(WEB, spider=spider, settings=downloading_with(process_request=process_request), scope="site")
    assert [item["saw"] for item in own_items(crawl)] == saw
    assert depths(crawl)[to] == 1


def test_only_the_links_that_may_be_followed_become_requests(clock, tmp_path):
    routes = WEB | {"start.test/": page("/a", "/logout", "http://other.test/"), "start.test/a": redirect("/b")}
    crawl = Simulation(routes, clock, str(tmp_path / "db"), seed=HOME, scope="site")
    scheduled = []
    crawl.crawler.signals.connect(lambda request: scheduled.append(request.url), signals.request_scheduled, weak=False)
    reasons = crawl.run().reasons()
    assert scheduled == [HOME + "a"]
    assert reasons[HOME + "logout"] == Reason.ACTION.value
    assert reasons["http://other.test/"] == "out of scope"


def random_web(seed):
    rng = random.Random(seed)
    paths = ("", "links", "about", "post/1", "post/2", "logout", "cat.jpg")
    places = [f"s{site}.test/{path}" for site in range(8) for path in paths]
    return {place: page(*(f"http://{to}" for to in rng.sample(places, 6))) for place in ["start.test/", *places]}


@pytest.mark.parametrize("seed", range(3))
def test_links_are_stored_alike_whether_or_not_they_become_requests(simulate, seed):
    in_batches = simulate(random_web(seed), depth=3)
    as_requests = simulate(random_web(seed), depth=3, settings=mapping_output(lambda output: output))
    assert in_batches.pages() == as_requests.pages()
    assert in_batches.reasons() == as_requests.reasons()
    assert depths(in_batches) == depths(as_requests)


def test_a_users_scheduler_is_given_the_request_of_each_link(simulate):
    enqueued = []

    class Noting(Scheduler):
        def enqueue_request(self, request):
            enqueued.append(request.url)
            return super().enqueue_request(request)

    simulate(WEB, settings={"SCHEDULER": Noting})
    assert enqueued == [HOME + "a", HOME + "b"]


def test_a_page_whose_middleware_raised_is_read_again(simulate, db):
    settings = mapping_output(lambda output: 1 / 0 if isinstance(output, Request) else output)
    first = simulate(WEB, db=db, settings=settings)
    assert first.reasons() == {HOME: "the callback failed"}
    assert simulate(WEB, db=db).pages() == [HOME, HOME + "a", HOME + "b"]


def test_the_seeds_of_start_set_the_scope_for_later_runs_too(simulate, db):
    def starting_at(*urls):
        async def start(self):
            for url in urls:
                yield Request(url)

        return spider_with(start=start)

    first = simulate(LEADING_OUT, db=db, spider=starting_at(HOME), seed=None, scope="site", max_pages=1)
    second = simulate(LEADING_OUT, db=db, spider=starting_at(), seed=None, scope="site")
    assert first.pages() + second.pages() == [HOME, HOME + "a", HOME + "b"]


def test_a_middlewares_count_of_retries_outlasts_the_run(simulate, db):
    def process_response(request, response):
        retries = request.meta.get("retries", 0)
        if response.url == HOME and retries < 5:
            return request.replace(dont_filter=True, meta=request.meta | {"retries": retries + 1})
        return response

    settings = downloading_with(process_response=process_response)
    runs = [simulate(WEB, db=db, settings=settings, depth=0, requests=most) for most in (4, 100)]
    assert len(runs[1].pages()) < 6
    assert [item["url"] for item in runs[1].items] == [HOME]


def test_a_request_that_a_downloader_middleware_ignores_is_skipped_and_no_failure(simulate):
    def process_request(request):
        if request.url == HOME + "a":
            raise IgnoreRequest

    crawl = simulate(WEB, settings=downloading_with(process_request=process_request))
    assert crawl.reasons()[HOME + "a"] == "dropped by a middleware"
    assert [item["url"] for item in crawl.items] == [HOME]

"""What the user's callbacks are given."""

from itertools import combinations
from pathlib import Path

import pytest
from scrapy import Request
from scrapy.spiders import Rule

from squicrawl.linkextractor import LinkExtractor
from tests.engine.parts import HOME, WEB, asking, own_items, seen, spider_with
from tests.loopback import Reply, page, redirect


def test_pages_whose_callback_raised_are_read_again_once_it_is_mended(simulate, db):
    def mine(divisor):
        return spider_with(rules=[Rule(LinkExtractor(), lambda response: {"n": 1 / divisor}, follow=True)])

    assert len(simulate(WEB, db=db, spider=mine(0), max_pages=2).errors) == 1
    mended = simulate(WEB, db=db, spider=mine(1))
    assert sorted(mended.pages()) == [HOME + "a", HOME + "b"]
    assert len(own_items(mended)) == 2


def test_link_extractor_arguments_and_link_text(simulate):
    body = '<nav><a href="/b">B</a></nav><main><a href="/a">To <b>A</b></a></main>'
    rule = Rule(LinkExtractor(restrict_css="main"), lambda response: {"text": response.meta["link_text"]})
    crawl = simulate(WEB | {"start.test/": Reply(body)}, spider=spider_with(rules=[rule]))
    assert crawl.pages() == [HOME, HOME + "a"]
    assert own_items(crawl) == [{"text": "To A"}]


def test_a_callback_that_cannot_be_stored_follows_a_redirect_and_a_login_is_not_stored(simulate):
    meta = {"note": 1, "http_user": "ann", "http_pass": "hush"}
    routes = WEB | {"start.test/old": redirect("http://other.test/"), "other.test/": page()}
    crawl = simulate(routes, spider=asking(Request(HOME + "old", seen, meta=meta)))
    assert own_items(crawl) == [{"saw": "http://other.test/", "status": 200, "meta": 1}]
    assert [hit.path for hit in crawl.hits if "authorization" in hit.headers] == ["/old"]
    assert not any(b"hush" in path.read_bytes() for path in Path(crawl.db).parent.glob("*.db*") if path.is_file())


@pytest.mark.parametrize(
    ("meta", "settings"),
    [
        ({"dont_redirect": True, "handle_httpstatus_list": [302]}, {}),
        ({}, {"REDIRECT_ENABLED": False, "HTTPERROR_ALLOWED_CODES": "302"}),
        ({}, {"REDIRECT_ENABLED": False, "HTTPERROR_ALLOW_ALL": True}),
    ],
)
def test_a_redirect_can_be_left_to_the_callback(simulate, meta, settings):
    spider = asking(Request(HOME + "old", seen, meta=meta))
    crawl = simulate(WEB | {"start.test/old": redirect("/a")}, spider=spider, settings=settings)
    assert [item["status"] for item in own_items(crawl)] == [302]
    assert HOME + "a" not in crawl.pages()


def test_the_users_own_requests_are_never_taken_for_a_trap(simulate):
    names = ("colour", "size", "brand", "sort", "shape", "price", "stock")
    queries = ["&".join(f"{name}=1" for name in chosen) for size in (1, 2, 3) for chosen in combinations(names, size)]
    crawl = simulate({"start.test": page()}, spider=asking(*(Request(f"{HOME}?{query}", seen) for query in queries)))
    assert len(own_items(crawl)) == len(queries)


def test_the_users_request_wins_over_a_link_that_our_own_rule_found_before(simulate):
    def parse_start_url(self, response):
        if response.url == HOME:
            yield Request(HOME + "a", self.ask_for_more, priority=10)

    def ask_for_more(self, response):
        yield from (Request(HOME + path, seen) for path in ("b", "logout", "x.pdf"))

    routes = {"start.test": page(), "start.test/": page("/b", "/logout", "/x.pdf")}
    spider = spider_with(parse_start_url=parse_start_url, ask_for_more=ask_for_more)
    crawl = simulate(routes, spider=spider, settings={"DOWNLOAD_DELAY": 1})
    assert sorted(item["saw"] for item in own_items(crawl)) == [HOME + "b", HOME + "logout", HOME + "x.pdf"]


def test_the_response_to_a_login_leaves_the_stored_page_alone(simulate, db):
    routes = WEB | {"start.test/a": lambda hit: page(title="Mine" if "authorization" in hit.headers else "Public")}
    simulate(routes, db=db, text="1")
    member = asking(Request(HOME + "a", seen, meta={"http_user": "ann", "http_pass": "hush"}))
    crawl = simulate(routes, db=db, text="1", spider=member)
    assert "Mine" in [item.get("title") for item in crawl.items]
    assert "Mine" not in [record["title"] for record in crawl.table("pages") + crawl.table("text")]

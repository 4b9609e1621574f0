"""Scrapy's own seams, on the in-memory web."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
import scrapy
from scrapy import Request, signals
from scrapy.exceptions import DropItem
from scrapy.http import HtmlResponse
from scrapy.settings import default_settings
from scrapy.spiders import Rule
from warcio import ArchiveIterator

from squicrawl.engine import unsupported
from squicrawl.linkextractor import LinkExtractor
from squicrawl.model.errors import BadArgument
from squicrawl.model.runs import RunState
from squicrawl.spiders.links import LinksSpider
from tests.cli import ROOT
from tests.graph import Simulation
from tests.web import Reply, page, redirect, robots

HOME = "http://start.test/"
WEB = {"start.test/": page(("/a", "To A"), title="Home"), "start.test/a": page("/b", title="A"), "start.test/b": page()}


def piped(process_item):
    return {"ITEM_PIPELINES": {type("Pipeline", (), {"process_item": staticmethod(process_item)}): 100}}


def spider_with(**parts):
    return type("Mine", (LinksSpider,), {"name": "mine", **parts})


def own_items(crawl):
    return [item for item in crawl.items if "fetched_at" not in item]


def gaps(hits):
    return [later.time - earlier.time for earlier, later in pairwise(hits)]


def test_a_pipeline_may_remove_change_and_add_fields(simulate):
    crawl = simulate(WEB, settings=piped(lambda item: {"url": item["url"], "title": item["title"] * 2, "stars": 3}))
    pages = {record["url"]: record for record in crawl.table("pages")}
    assert len(pages) == 3 and all(record["indexed"] and record["fetched_at"] for record in pages.values())
    assert (pages[HOME]["title"], pages[HOME]["stars"]) == ("HomeHome", 3)


def drop(item):
    raise DropItem("unwanted")


@pytest.mark.parametrize("settings", [piped(drop), {"ITEM_PIPELINES": {"squicrawl.pipelines.StorePipeline": None}}])
def test_a_page_whose_item_is_not_stored_is_done_but_not_indexed(simulate, db, settings):
    first = simulate(WEB, db=db, settings=settings, max_pages=2)
    second = simulate(WEB, db=db, settings=settings)
    assert first.pages() + second.pages() == [HOME, HOME + "a", HOME + "b"]
    assert {(url["indexed"], url["reason"]) for url in second.table("urls")} == {(False, "dropped by a pipeline")}


def test_pages_whose_callback_raised_are_read_again_once_it_is_mended(simulate, db):
    def mine(divisor):
        return spider_with(rules=[Rule(LinkExtractor(), lambda response: {"n": 1 / divisor}, follow=True)])

    assert len(simulate(WEB, db=db, spider=mine(0), max_pages=2).errors) == 1
    mended = simulate(WEB, db=db, spider=mine(1))
    assert sorted(mended.pages()) == [HOME + "a", HOME + "b"] and len(own_items(mended)) == 2


def test_link_extractor_arguments_and_link_text(simulate):
    body = '<nav><a href="/b">B</a></nav><main><a href="/a">To <b>A</b></a></main>'
    rule = Rule(LinkExtractor(restrict_css="main"), lambda response: {"text": response.meta["link_text"]})
    crawl = simulate(WEB | {"start.test/": Reply(body)}, spider=spider_with(rules=[rule]))
    assert crawl.pages() == [HOME, HOME + "a"] and own_items(crawl) == [{"text": "To A"}]


def test_a_users_handler_gets_our_robots_txt_and_delays(simulate, clock):
    times = {}

    class Handler:
        lazy = True

        async def download_request(self, request):
            times[request.url] = clock.now
            assert request.headers["User-Agent"].startswith(b"squicrawl/")
            reply = robots("Disallow: /b") if "robots" in request.url else page("/a", "/b")
            return HtmlResponse(request.url, body=reply.body.encode(), headers={"Content-Type": reply.type})

        async def close(self):
            pass

    crawl = simulate({}, settings={"DOWNLOAD_HANDLERS": {"http": Handler}, "DOWNLOAD_DELAY": 3, "DNSCACHE_SIZE": 5})
    assert not crawl.hits and list(times) == [HOME + "robots.txt", HOME, HOME + "a"]
    assert times[HOME + "a"] - 3 >= times[HOME] >= times[HOME + "robots.txt"] + 3


def test_download_slots_give_one_host_its_own_delay(simulate):
    routes = dict.fromkeys(("start.test", "slow.test"), page("/a", "/b", "http://slow.test/"))
    crawl = simulate(routes, settings={"DOWNLOAD_DELAY": 1, "DOWNLOAD_SLOTS": '{"slow.test": {"delay": 4}}'})
    assert min(gaps(crawl.requests_to("slow.test"))) >= 4 > 2 > max(gaps(crawl.requests_to("start.test")))


def test_download_signals_and_stats(clock, tmp_path):
    crawl, heard = Simulation(WEB, clock, str(tmp_path / "db"), seed=HOME), []
    names = ["request_reached_downloader", "response_downloaded", "request_left_downloader"]
    sent = [getattr(signals, name) for name in names]
    for each in sent:
        crawl.crawler.signals.connect(lambda signal: heard.append(signal), each, weak=False)
    stats = crawl.run().crawler.stats.get_stats()
    assert heard == sent * 4 and stats["downloader/request_count"] == stats["downloader/response_count"] == 4
    assert (stats["downloader/response_status_count/200"], stats["downloader/response_status_count/404"]) == (3, 1)


def asking(*requests):
    """A spider that makes these requests on its seed's page."""
    return spider_with(rules=[], parse_start_url=lambda self, response: [request.copy() for request in requests])


def seen(response):
    return {"saw": response.url, "status": response.status, "meta": response.meta.get("note")}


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
    assert [item["status"] for item in own_items(crawl)] == [302] and HOME + "a" not in crawl.pages()


def test_scrapys_optional_middlewares_can_be_switched_on(simulate):
    assert not any("referer" in hit.headers for hit in simulate(WEB).hits)
    assert simulate(WEB, settings={"REFERER_ENABLED": True}).hits[-1].headers["referer"] == HOME + "a"

    def first(response):
        return Request(HOME + "b", seen)

    spider = asking(Request(HOME + "a", first, meta={"note": 1}))
    assert own_items(simulate(WEB, spider=spider, settings={"STICKY_META_KEYS": "note"}))[0]["meta"] == 1


def test_the_files_pipeline_gets_any_kind_of_file(simulate, tmp_path):
    spider = spider_with(parse_start_url=lambda self, response: {"file_urls": [HOME + "x.png"]})
    settings = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}, "FILES_STORE": str(tmp_path / "files")}
    simulate(WEB | {"start.test/x.png": Reply(b"\x89PNG\0", type="image/png")}, spider=spider, settings=settings)
    assert [path.read_bytes() for path in tmp_path.glob("files/*/*.png")] == [b"\x89PNG\0"]


def test_warc_files_hold_what_was_fetched_in_every_run(simulate, tmp_path):
    for _ in range(2):
        simulate(WEB, db=str(tmp_path / "db"), settings={"SQUICRAWL_WARC": str(tmp_path / "warc")}, max_pages=2)
    urls = []
    for path in (tmp_path / "warc").iterdir():
        with path.open("rb") as file:
            urls += [r.rec_headers["WARC-Target-URI"] for r in ArchiveIterator(file) if r.rec_type == "response"]
    assert sorted(urls) == [HOME, HOME + "a", HOME + "b", HOME + "robots.txt"]


def chain(hit):
    return hit.path != "/robots.txt" and int(hit.path[1:] or 0) < 40 and page(f"/{int(hit.path[1:] or 0) + 1}")


def test_items_are_in_the_file_before_their_pages_are_committed(simulate, tmp_path):
    path, short_of = tmp_path / "items.jsonl", []

    def compare(self, response):
        def check():
            short_of.append(self._run.frontier.sync.counts["pages"] - len(list(map(json.loads, path.open()))))

        self._run.after_commit.append(check)

    settings = {"FEEDS": {str(path): {"format": "jsonl", "mode": "append"}}, "DOWNLOAD_DELAY": 0.1}
    crawl = simulate(chain, spider=spider_with(parse_start_url=compare), settings=settings)
    assert len(short_of) > 5 and max(short_of) == 0 and len(path.read_text().splitlines()) == len(crawl.pages())


def test_the_items_that_a_full_disk_lost_come_with_the_next_run(simulate, db, caplog):
    routes = {"start.test": page(*(f"/{n}" for n in range(60))), "start.test/0": page(wait=0.9)}
    seeds = f"{HOME} {HOME}0"
    first = simulate(
        routes,
        db=db,
        settings={"FEEDS": {"/dev/full": {"format": "jsonl", "mode": "append"}}, "CONCURRENT_REQUESTS_PER_DOMAIN": 4},
        seed=seeds,
    )
    assert str(first.failure) == "cannot write /dev/full: No space left on device"
    assert not any(record.exc_info for record in caplog.records)
    assert first.query("select state from runs") == [(RunState.FAILED,)]
    assert len(simulate(routes, db=db, seed=seeds).items) == 61


# What is refused


@pytest.mark.parametrize(
    "settings",
    [
        {"AUTOTHROTTLE_ENABLED": "1"},
        {"RANDOMIZE_DOWNLOAD_DELAY": True},
        {"DOWNLOAD_TLS_MIN_VERSION": "TLSv1.3"},
        {"SCHEDULER": "scrapy.core.scheduler.Scheduler"},
        {"DOWNLOAD_SLOTS": {"a.test": {"jitter": 0.5}}},
        {"DOWNLOAD_SLOTS": {"a.test": {"delay": "slow"}}},
        {"DOWNLOAD_SLOTS": {"a.test": {"concurrency": 0}}},
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(simulate, settings):
    with pytest.raises(BadArgument, match=next(iter(settings))):
        simulate(WEB, settings=settings)


def test_a_setting_that_asks_for_what_is_done_anyway_passes(simulate):
    settings = {"AUTOTHROTTLE_ENABLED": "False", "RANDOMIZE_DOWNLOAD_DELAY": "0", "DEPTH_PRIORITY": 0}
    assert len(simulate(WEB, settings=settings).items) == 3


@pytest.mark.parametrize("key", ["dont_obey_robotstxt", "max_retry_times", "playwright_page_methods"])
def test_a_meta_key_that_cannot_be_honoured_ends_the_run_and_loses_nothing(simulate, db, key):
    crawl = simulate(WEB, db=db, spider=asking(Request(HOME + "a", meta={key: 1})))
    assert isinstance(crawl.failure, BadArgument) and key in str(crawl.failure) and crawl.pages() == [HOME]
    assert simulate(WEB, db=db, spider=asking(Request(HOME + "a"))).pages() == [HOME, HOME + "a"]


@pytest.mark.parametrize("key", ["download_slot", "playwright"])
def test_an_awaited_request_is_checked_too(simulate, key):
    async def awaits(self, response):
        await self.crawler.engine.download_async(Request(HOME + "a", meta={key: 1}))

    assert key in str(simulate(WEB, spider=spider_with(parse_start_url=awaits, rules=[])).failure)


# Scrapy's modules whose job our spiders do another way, and others that only name their settings.
REPLACED = re.compile(
    r"core/(scheduler|_http2|downloader/(?!middleware|handlers/__init__))|dupefilters|pqueues|resolver|utils/_(ssl|down)"
    r"|downloadermiddlewares/(default|downloadt|httpcomp|httpproxy|offsite|redirect|retry|robots|stats|useragent)"
    r"|spidermiddlewares/(depth|httperror|urllength)|extensions/(throttle|logstats)|spiders/|commands/|utils/test"
)
# Those that only Scrapy sets, or that have no effect without something that is refused.
WITHOUT_EFFECT = re.compile(
    r"_.*|ftp_.*|is_secure|site|delayed|retry_times|redirect_(times|urls|reasons)|autothrottle_.*"
    r"|is_start_request|EDITOR|TEMPLATES_DIR|SPIDER_CONTRACTS|NEWSPIDER_MODULE"
)


def test_every_setting_and_meta_key_of_scrapys_is_read_or_refused():
    folder, live, replaced = Path(scrapy.__file__).parent, "", ""
    for path in folder.rglob("*.py"):
        if REPLACED.match(str(path.relative_to(folder))):
            replaced += path.read_text()
        elif path.name != "default_settings.py":
            live += path.read_text()
    live += "".join(path.read_text() for path in (ROOT / "squicrawl").rglob("*.py"))
    names = {*filter(str.isupper, vars(default_settings)), *re.findall(r'meta(?:\.get\(|\[)\s*"(\w+)"', replaced)}
    unread = {name for name in names if f'"{name}"' in replaced and f'"{name}"' not in live}
    unread -= {*unsupported.SETTINGS, *unsupported.META}
    assert not {name for name in unread if not WITHOUT_EFFECT.fullmatch(name)}

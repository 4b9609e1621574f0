"""A user's own spider, rules and pipeline, in a project of their own."""

import csv
import json
import os
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.cli import only_on, until
from tests.extensions.test_warc import archived
from tests.loopback import Reply, page, redirect, robots

PROJECT = """
import asyncio
import scrapy
from scrapy.exceptions import DropItem
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from squicrawl.spiders.links import LinksSpider


class Slow:
    async def process_item(self, item):
        await asyncio.sleep(0.6)
        if item.get("title") == "Dropped":
            raise DropItem("unwanted", log_level="DEBUG")
        return {**item, "title": item["title"].upper()} if item.get("title") else item


class Shop(LinksSpider):
    name = "shop"
    custom_settings = {"ITEM_PIPELINES": {Slow: 300}}
    rules = (
        Rule(LinkExtractor(allow="/product/"), callback="product", errback="missing", cb_kwargs={"kind": "thing"}),
        Rule(LinkExtractor(restrict_css="body", deny="/cart")),
    )

    async def product(self, response, kind):
        stock = await scrapy.Request(response.urljoin("/stock"))
        yield {"product": response.css("title::text").get(), "kind": kind, "stock": stock.text}
        yield response.follow("/price", self.price, cb_kwargs={"of": response.url[-1]}, meta={"note": self.note})

    def price(self, response, of):
        yield {"price": response.json(), "of": of, "note": response.meta["note"]}

    def missing(self, failure):
        yield {"missing": failure.value.response.status}


class Recipes(LinksSpider):
    name = "recipes"
    rules = (Rule(LinkExtractor(allow="/recipe/"), callback="recipe"), Rule(LinkExtractor()))

    def recipe(self, response):
        yield {"dish": response.css("h1::text").get()}


class Scripted(LinksSpider):
    name = "scripted"

    async def start(self):
        yield scrapy.Request(self.page, self.read, meta={"playwright": True})

    def read(self, response):
        yield {"heading": response.css("h1::text").get()}


class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        yield scrapy.Request("data:,hello")

    def parse(self, response):
        yield {"said": response.text}
"""


WITH_PLUGINS = """
from scrapy.spiders import Rule
from spidermon import MonitorSuite
from spidermon.contrib.scrapy.monitors import UnwantedHTTPCodesMonitor
from squicrawl.linkextractor import LinkExtractor
from squicrawl.spiders.links import LinksSpider
from web_poet import WebPage


class Suite(MonitorSuite):
    monitors = [UnwantedHTTPCodesMonitor]


class Dish(WebPage):
    def to_item(self):
        return {"dish": self.css("h1::text").get()}


class Watched(LinksSpider):
    name = "watched"
    custom_settings = {
        "ADDONS": {"scrapy_poet.Addon": 300},
        "EXTENSIONS": {"spidermon.contrib.scrapy.extensions.Spidermon": 500},
        "SPIDERMON_ENABLED": True,
        "SPIDERMON_SPIDER_CLOSE_MONITORS": ["mine.Suite"],
        "SPIDERMON_UNWANTED_HTTP_CODES": [403],
    }
    rules = (Rule(LinkExtractor(allow="/recipe/"), callback="recipe"), Rule(LinkExtractor()))

    def recipe(self, response, dish: Dish):
        yield dish.to_item()
"""
KITCHEN = {"a.test/": page("/recipe/1"), "a.test/recipe/1": Reply("<h1>Soup</h1>")}


@pytest.fixture(autouse=True)
def project(cli):
    (cli.folder / "mine.py").write_text(PROJECT)
    (cli.folder / "my_settings.py").write_text("from squicrawl.settings import *\nSPIDER_MODULES += ['mine']\n")
    cli.env["SCRAPY_SETTINGS_MODULE"] = "my_settings"


def test_a_subclass_works_and_survives_a_resume(cli, web):
    web.routes = {
        "a.test/robots.txt": robots(""),
        "a.test/": page("/product/0", "/product/gone", "/about", "/cart", title="Shop"),
        "a.test/about": page(title="Dropped"),
        "a.test/product/0": redirect("/product/1"),
        "a.test/product/1": page("/not-followed", title="Lamp"),
        "a.test/stock": Reply("3", type="text/plain"),
        "a.test/price": Reply("12", type="application/json"),
    }
    items = [item for _ in range(3) for item in cli.crawl("shop", seed="http://a.test/", note="hi", max_pages=2).items]
    own = [item for item in items if "url" not in item]
    assert sorted(own, key=str) == [
        {"missing": 404},
        {"price": 12, "of": "1", "note": "hi"},
        {"product": "Lamp", "kind": "thing", "stock": "3"},
    ]
    assert len(web.pages()) == len(set(web.pages())) == 7
    assert {record["title"] for record in cli.table("pages")} == {"SHOP", "LAMP", None}


@only_on("sqlite")
def test_a_plain_scrapy_spider_still_runs_in_the_project(cli):
    assert cli.crawl("plain").items == [{"said": "hello"}]


@only_on("sqlite")
def test_a_csv_file_holds_the_spiders_own_items_too(cli, web):
    web.routes = KITCHEN
    cli.run("crawl", "recipes", "-a", "seed=http://a.test/", "-s", "DOWNLOAD_DELAY=0", "-O", "dishes.csv")
    rows = list(csv.DictReader((cli.folder / "dishes.csv").read_text().splitlines()))
    assert [(row["status"], row["dish"]) for row in rows] == [("200", ""), ("200", ""), ("", "Soup")]


@only_on("sqlite")
def test_after_a_kill_the_file_gets_every_item_in_whole_lines(cli, web):
    web.routes = {"a.test": lambda hit: page(*(f"/{n}" for n in range(30)), title=hit.path)}
    words = ("crawl", "recipes", "-a", "seed=http://a.test/", "-o", "items.jsonl", "-s")
    killed = cli.launch(*words, "DOWNLOAD_DELAY=0.05")
    until(lambda: len(web.hits) > 18)
    killed.kill()
    killed.wait()
    cli.run(*words, "DOWNLOAD_DELAY=0")
    assert len({json.loads(line)["url"] for line in (cli.folder / "items.jsonl").read_text().splitlines()}) == 31


@only_on("sqlite")
def test_a_request_can_ask_for_the_browser(cli, web, chromium):
    web.routes = {"a.test/": page(head="<script>onload = () => document.body.innerHTML += '<h1>Made</h1>'</script>")}
    assert {"heading": "Made"} in cli.crawl("scripted", page="http://a.test/").items


@only_on("sqlite")
def test_spidermon_and_scrapy_poet(cli, web):
    plugins = sysconfig.get_path("purelib", vars={"base": f"{sys.prefix}/plugins"})
    if not Path(plugins).exists() and not os.environ.get("CI"):
        pytest.skip("`make test` installs the plugins")
    cli.env["PYTHONPATH"] += os.pathsep + plugins
    (cli.folder / "mine.py").write_text(WITH_PLUGINS)
    shut = {f"s{n}.test/": Reply(status=403) for n in range(30)}
    web.routes = KITCHEN | shut | {"a.test/": page("/recipe/1", *(f"http://{url}" for url in shut))}
    log = cli.launch("crawl", "watched", "-a", "seed=http://a.test/", "-s", "DOWNLOAD_DELAY=0", "-O", "-:jsonl")
    items, log = log.communicate()
    assert '{"dish": "Soup"}' in items
    assert "Found 30 Responses with status code=403" in log


@only_on("sqlite")
def test_fetch_and_shell_have_our_manners_and_store_nothing(cli, web):
    web.routes = KITCHEN | {"a.test/robots.txt": robots("Disallow: /no"), "a.test/old": redirect("/recipe/1")}
    del cli.env["SQUICRAWL_ALLOW_NETWORKS"]
    quick = ("-s", "DOWNLOAD_DELAY=0", "--spider")
    assert cli.run("fetch", *quick, "links", "http://a.test/old").out == "<h1>Soup</h1>\n"
    assert "Location" in cli.run("fetch", *quick, "feeds", "--no-redirect", "--headers", "http://a.test/old").out
    assert "forbidden by robots.txt" in cli.run("fetch", *quick, "hunt", "http://a.test/no", code=1).log
    code = "response.css('h1::text').get()"
    assert cli.run("shell", *quick, "links", "http://a.test/old", "-c", code).out == "Soup\n"
    parsed = cli.run("parse", *quick, "recipes", "-c", "recipe", "http://a.test/recipe/1")
    assert "Soup" in parsed.out
    assert "resume" not in parsed.log
    assert ":memory:" not in parsed.log
    assert cli.run("shell", "./mine.py", "-c", "'Recipes' in response.text").out == "True\n"
    assert all(hit.headers["user-agent"].startswith("squicrawl/") for hit in web.hits)
    assert not list(cli.folder.glob("sites.db*"))


@only_on("sqlite")
def test_scrapys_own_handler_and_a_warc_file_on_the_wire(cli, web):
    packed = Reply("<title>Packed</title>", packed=True, headers={"Content-Encoding": "gzip", "Set-Cookie": "a=hush"})
    web.routes = {"localhost/robots.txt": robots("Disallow: /no"), "localhost/": page("/a", "/no"), "localhost": packed}
    seed, stock = f"http://localhost:{web.port}/", "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
    del cli.env["SQUICRAWL_DNS_SERVERS"]
    for number, handlers in enumerate(({}, {"http": stock})):
        settings = {"SQUICRAWL_DB": f"{number}.db", "SQUICRAWL_WARC": "warc", "DOWNLOAD_HANDLERS": json.dumps(handlers)}
        items = cli.crawl(seed=seed, settings=settings).items
        assert [item["title"] for item in items] == ["Page", "Packed"]
    assert b"<title>Packed</title>" in archived(cli.folder / "warc")

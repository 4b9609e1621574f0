"""A user's own spider, rules and pipeline, in a project of their own."""

import pytest

from tests.web import Reply, page, redirect, robots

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


class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        yield scrapy.Request("data:,hello")

    def parse(self, response):
        yield {"said": response.text}
"""


@pytest.fixture(autouse=True)
def project(cli):
    (cli.folder / "mine.py").write_text(PROJECT)
    (cli.folder / "my_settings.py").write_text("from squicrawl.settings import *\nSPIDER_MODULES = ['mine']\n")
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


def test_a_plain_scrapy_spider_still_runs_in_the_project(cli):
    assert cli.crawl("plain").items == [{"said": "hello"}]

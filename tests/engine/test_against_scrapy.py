"""Small spiders of the usual kinds give the same items as CrawlSpiders on stock Scrapy, and as our subclasses."""

import asyncio
import dataclasses
import json
from collections import Counter
from typing import ClassVar

import pytest
from itemadapter import ItemAdapter
from itemloaders.processors import MapCompose, TakeFirst
from scrapy import Field, Item, Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import CannotResolveHostError, DropItem
from scrapy.http import Headers, JsonRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader
from scrapy.responsetypes import responsetypes
from scrapy.spiders import CrawlSpider, Rule

from squicrawl.model.urls import host_of, path_of
from squicrawl.spiders.links import LinksSpider
from tests.engine.parts import HOME, own_items
from tests.graph import SETTINGS, _Loop
from tests.loopback import Hit, Reply, address_of, answer, in_turn, page, redirect, robots


def shop():
    """A new one for each crawl, since some of its pages count their visits."""
    products = {f"start.test/product/{n}": Reply(f"<h1> Thing {n} </h1><b>{n}0</b>") for n in range(1, 5)}
    return products | {
        "start.test/robots.txt": robots("Disallow: /private"),
        "start.test/": page("/list/1", "/old", "/flaky", "/manual.pdf", "http://other.test/product/9"),
        "start.test/list/1": page("/product/1", "/product/2", ("/list/2", "Next")),
        "start.test/list/2": page("/product/2", "/product/3"),
        "start.test/old": redirect("/older", 301),
        "start.test/older": redirect("/product/4"),
        "start.test/flaky": in_turn(Reply("<h1>Busy</h1>"), Reply("<h1>Busy</h1>"), Reply("<h1>Ready</h1>")),
        "start.test/manual.pdf": Reply(b"%PDF-1.4 \0", type="application/pdf"),
        "start.test/login": log_in,
        "start.test/account": lambda hit: Reply(f"<h1>{hit.headers.get('cookie')}</h1>"),
        "start.test/echo": echo,
        "start.test/echo?utm_source=us": echo,
        "other.test/product/9": Reply("<h1>Elsewhere</h1>"),
    }


def echo(hit):
    said = {"method": hit.method, "path": hit.path, "body": hit.body.decode(), "mark": hit.headers.get("x-mark")}
    return Reply(json.dumps(said), type="application/json")


def log_in(hit):
    return Reply(status=302, headers={"Location": "/account", "Set-Cookie": hit.body.decode()})


class Shopper:
    """What the spiders below share. Each is mixed with CrawlSpider, and with LinksSpider."""

    name = "shopper"
    rules = ()
    start_urls = (HOME,)

    def heading(self, response, **more):
        yield {"heading": response.css("h1::text").get(), **more}

    def said(self, response, **more):
        yield response.json() | more


class Pagination(Shopper):
    start_urls = (HOME + "list/1",)

    def parse_start_url(self, response):
        yield from response.follow_all(css="a[href*=product]", callback=self.heading)
        yield from response.follow_all(xpath="//a[.='Next']", callback=self.parse_start_url)


class Rules(Shopper):
    allowed_domains = ("start.test",)
    rules = (
        Rule(LinkExtractor(allow="/product/"), "heading", cb_kwargs={"kind": "product"}),
        Rule(LinkExtractor(allow="/list/"), "listing", follow=True),
        Rule(LinkExtractor(allow=r"\.pdf", deny_extensions=[]), "manual"),
    )

    def listing(self, response):
        yield {"list": response.url, "link": response.meta["link_text"], "depth": response.meta["depth"]}

    def manual(self, response):
        yield {"bytes": len(response.body)}


@dataclasses.dataclass
class Product:
    number: int
    sizes: tuple[int, ...]


class CallbackArguments(Shopper):
    def parse_start_url(self, response):
        for number in (1, 2):
            arguments = {"product": Product(number, (1, 2))}
            yield response.follow(f"/product/{number}", self.priced, cb_kwargs=arguments, meta={"tags": {"new"}})

    def priced(self, response, product):
        yield {"product": repr(product), "price": response.css("b::text").get(), "tags": repr(response.meta["tags"])}


class Errbacks(Shopper):
    def parse_start_url(self, response):
        for url in ("/missing", "/private", "http://dead.test/", "/product/1"):
            yield response.follow(url, self.heading, errback=self.failed, cb_kwargs={"asked": url})

    def failed(self, failure):
        yield {"error": failure.type.__name__, **failure.request.cb_kwargs}
        if failure.check(CannotResolveHostError):
            yield Request(HOME + "product/2", self.heading)


class Forms(Shopper):
    custom_settings: ClassVar = {"COOKIES_ENABLED": True}

    def parse_start_url(self, response):
        yield Request(HOME + "login", self.heading, method="POST", body="user=ann")
        for word in ("lamp", "desk", "lamp"):
            yield JsonRequest(HOME + "echo", callback=self.said, data={"q": word})


class Thing(Item):
    name = Field(input_processor=MapCompose(str.strip), output_processor=TakeFirst())
    price = Field(input_processor=MapCompose(int), output_processor=TakeFirst())


class Loaders(Shopper):
    rules = (Rule(LinkExtractor(allow="/product/"), "thing"), Rule(LinkExtractor(allow="/list/")))

    def thing(self, response):
        loader = ItemLoader(Thing(), response=response)
        loader.add_css("name", "h1::text")
        loader.add_css("price", "b::text")
        return loader.load_item()


class Files(Shopper):
    custom_settings: ClassVar = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}}

    def parse_start_url(self, response):
        yield {"file_urls": [HOME + "manual.pdf", HOME + "missing.pdf"]}


class RetryWhenBusy:
    @classmethod
    def from_crawler(cls, crawler):
        middleware = cls()
        middleware.crawler = crawler
        return middleware

    def process_response(self, request, response):
        retry = b"Busy" in response.body and get_retry_request(request, spider=self.crawler.spider)
        return retry or response


class Retrying(Shopper):
    custom_settings: ClassVar = {"DOWNLOADER_MIDDLEWARES": {RetryWhenBusy: 500}}
    rules = (Rule(LinkExtractor(allow="/flaky"), "counted"),)

    def counted(self, response):
        yield from self.heading(response, retries=response.meta["retry_times"], depth=response.meta["depth"])


class OnlyOddProducts:
    async def process_spider_output(self, response, result):
        async for output in result:
            if not isinstance(output, Request) or not output.url.endswith(("product/2", "older")):
                yield output


class DropTheFirst:
    def process_item(self, item):
        if item.get("heading") == " Thing 1 ":
            raise DropItem("unwanted")
        return item


class Filtering(Shopper):
    custom_settings: ClassVar = {"SPIDER_MIDDLEWARES": {OnlyOddProducts: 500}, "ITEM_PIPELINES": {DropTheFirst: 1}}
    rules = (Rule(LinkExtractor(allow=("/product/", "/old")), "heading"), Rule(LinkExtractor(allow="/list/")))


class Redirected(Shopper):
    def parse_start_url(self, response):
        yield response.follow("/old", self.arrived, meta={"note": 1})

    def arrived(self, response):
        yield {name: response.meta[name] for name in ("redirect_urls", "redirect_reasons", "redirect_times", "note")}


class OwnStart(Shopper):
    start_urls = (HOME + "echo", HOME + "echo?utm_source=us")

    async def start(self):
        for url in self.start_urls:
            for turn in (1, 2):
                yield Request(url, self.said, headers={"X-Mark": "m"}, cb_kwargs={"turn": turn}, dont_filter=True)


class AskingAgain(Shopper):
    rules = (Rule(LinkExtractor(allow="/flaky"), "once_ready"),)

    def once_ready(self, response):
        yield from self.heading(response)
        if "Busy" in response.text:
            yield response.request.replace(dont_filter=True)


def on_stock_scrapy(spider, settings, clock):
    routes = shop()

    class Handler:
        lazy = True

        async def download_request(self, request):
            if not address_of(host_of(request.url)):
                raise CannotResolveHostError(request.url)
            sent = {name.lower(): value for name, value in request.headers.to_tuple_list()}
            reply = answer(
                routes, Hit(0, host_of(request.url), path_of(request.url), sent, request.method, request.body)
            )
            headers = Headers({"Content-Type": reply.type} | reply.headers)
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            return responsetypes.from_args(headers=headers)(request.url, reply.status, headers, body)

        async def close(self):
            pass

    stock = {"DOWNLOAD_HANDLERS": {"http": Handler}, "ROBOTSTXT_OBEY": True, "REMOTE_CONTROL_ENABLED": False}
    crawler = Crawler(spider, SETTINGS | stock | settings)
    items = []
    crawler.signals.connect(lambda item: items.append(item), signals.item_scraped, weak=False)
    with asyncio.Runner(loop_factory=lambda: _Loop(clock)) as runner:
        runner.run(crawler.crawl_async())
    return items


def tally(items):
    return Counter(json.dumps(ItemAdapter(item).asdict(), sort_keys=True) for item in items)


@pytest.mark.parametrize("kind", Shopper.__subclasses__())
def test_the_items_are_those_of_stock_scrapy(kind, simulate, clock, tmp_path):
    expected = on_stock_scrapy(type("Stock", (kind, CrawlSpider), {}), {"FILES_STORE": str(tmp_path / "stock")}, clock)
    ours = type("Ours", (kind, LinksSpider), {})
    crawl = simulate(shop(), spider=ours, seed=None, settings={"FILES_STORE": str(tmp_path / "ours")})
    assert expected
    assert tally(own_items(crawl)) == tally(expected)

"""Small spiders, middlewares and pipelines, as a user would write them, and the web that most tests run them on."""

from squicrawl.items import EntryItem, PageItem
from squicrawl.spiders.links import LinksSpider
from tests.loopback import page

HOME = "http://start.test/"
WEB = {"start.test/": page(("/a", "To A"), title="Home"), "start.test/a": page("/b", title="A"), "start.test/b": page()}


def spider_with(base=LinksSpider, **attributes):
    return type("Mine", (base,), {"name": "mine", **attributes})


def asking(*requests):
    """A spider that makes these requests on its seed's page."""

    def parse_start_url(self, response):
        return [request.copy() for request in requests] if response.url == HOME else []

    return spider_with(rules=[], parse_start_url=parse_start_url)


def seen(response):
    return {"saw": response.url, "status": response.status, "meta": response.meta.get("note")}


def own_items(crawl):
    return [item for item in crawl.items if not isinstance(item, PageItem | EntryItem)]


def piped(process_item):
    """The settings for a pipeline."""
    return {"ITEM_PIPELINES": {type("Pipeline", (), {"process_item": staticmethod(process_item)}): 100}}


def mapping_output(change, order=500):
    """The settings for a spider middleware that yields `change(output)` for each output, unless that is None."""

    class Middleware:
        async def process_spider_output(self, response, result):
            async for output in result:
                if (changed := change(output)) is not None:
                    yield changed

    return {"SPIDER_MIDDLEWARES": {Middleware: order}}


def downloading_with(**methods):
    """The settings for a downloader middleware."""
    methods = {name: staticmethod(method) for name, method in methods.items()}
    return {"DOWNLOADER_MIDDLEWARES": {type("Middleware", (), methods): 560}}

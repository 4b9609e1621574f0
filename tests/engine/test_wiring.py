"""Which of Scrapy's components run."""

from scrapy import Request

from tests.engine.parts import HOME, WEB, asking, own_items, seen


def test_scrapys_optional_middlewares_can_be_switched_on(simulate):
    assert not any("referer" in hit.headers for hit in simulate(WEB).hits)
    assert simulate(WEB, settings={"REFERER_ENABLED": True}).hits[-1].headers["referer"] == HOME + "a"

    def first(response):
        return Request(HOME + "b", seen)

    spider = asking(Request(HOME + "a", first, meta={"note": 1}))
    assert own_items(simulate(WEB, spider=spider, settings={"STICKY_META_KEYS": "note"}))[0]["meta"] == 1


def test_the_setting_that_turned_off_the_handover_middleware_does_no_harm(simulate):
    settings = {"SPIDER_MIDDLEWARES": {"squicrawl.middlewares.handover.HandoverMiddleware": None}}
    assert len(simulate(WEB, settings=settings).items) == 3

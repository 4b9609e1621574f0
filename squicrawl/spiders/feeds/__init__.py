"""All that is particular to feeds, lists and sitemaps."""

from squicrawl.spiders.feeds.spider import FeedsSpider

__all__ = ["FeedsSpider"]

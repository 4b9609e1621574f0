"""The `feeds` spider, with all that is particular to feeds, lists and sitemaps.

`rounds.py` queues the listed URLs at the start of a run. `spider.py` hands each answer on by its purpose
(`purposes.py`): a poll to `polls.py`, a page of a feed to `changes.py`, and a sitemap to `sitemaps.py` and
`unlisted.py`.

A subscription is a URL on the crawl's list, and a poll is one run's request for it.
"""

from squicrawl.spiders.feeds.spider import FeedsSpider

__all__ = ["FeedsSpider"]

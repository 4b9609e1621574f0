"""Scrapy's `view`, which is `fetch` into a browser."""

from scrapy.commands import view

from squicrawl.commands import fetch


class Command(fetch.Command, view.Command):
    """Fetches as our `fetch` does, and shows the response as Scrapy's `view` does."""

"""Scrapy's `crawl`, with our spiders' arguments in its help, one-line errors and an exit status that shows failure."""

import argparse
import asyncio
import gc
import os
from contextlib import suppress
from pathlib import Path
from typing import cast

from scrapy.commands import crawl
from scrapy.crawler import Crawler

from squicrawl.cli import OneLineErrors, check_spider_name
from squicrawl.model.allocator import tune_allocator
from squicrawl.model.errors import AlreadyRunning, BadArgument, Problem, StoreError
from squicrawl.model.progress import CLEAR_LINE
from squicrawl.model.runs import RunState

_SPIDERS_HELP = """\
Spiders
=======
  links                 find the most sites, or every page of some sites
  feeds                 read feeds, OPML lists and sitemaps
  hunt                  follow links only through pages that match keywords

Spider Arguments (-a NAME=VALUE)
================================
  seed=URL              where to start; may be repeated (the latest crawl's)
  seed_file=FILE        a list, CSV, OPML, feed, sitemap or bookmarks file
  crawl=NAME            a name, under which the crawl can be edited later
  scope=web|site|path   how far from the seeds to go (web)
  depth=N               most links from a seed
  allow=REGEX           follow only URLs that match
  deny=REGEX            follow no URL that matches
  max_pages=N           stop this run after so many pages
  text=1|0              keep the text, for search (1)
  render=auto|never|always
                        when to run a page's JavaScript (auto)

  For links and hunt:
  site_pages=N          read each site to so many pages
  language=en,de        follow links only on sites in these languages
  refresh=7d|never      how long before a page is due again (7d)

  For one spider:
  order=new|near        links: the most sites, or those like the seeds (new)
  full_text=0|1         feeds: also read each new entry's page (0)
  keywords=WORDS        hunt: words or phrases between commas, or a query
"""


class Command(OneLineErrors, crawl.Command):
    """Runs one spider. A run that fails ends with its cause and a status other than 0, which Scrapy's does not."""

    def syntax(self) -> str:
        return "SPIDER [-a NAME=VALUE]... [options]"

    def short_desc(self) -> str:
        return "Start, resume or refresh a crawl with the spider links, feeds or hunt"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        options_help = parser.format_help
        parser.format_help = lambda: f"{options_help()}\n{_SPIDERS_HELP}"  # type: ignore[method-assign]

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        # A crawl makes millions of small objects and few cycles, as do its imports, which begin here.
        gc.set_threshold(50_000, 20, 20)
        from squicrawl.extensions.progress import is_watched

        self._typed_arguments: list[str] = opts.spargs  # Scrapy makes a dict of them, which keeps only the last
        super().process_options(args, opts)
        if is_watched(self.settings):
            self.settings.set("LOG_FORMAT", f"{CLEAR_LINE}%(message)s", "project")
            self.settings.set("LOG_COLOR", False, "project")
        if str(self.settings["LOG_LEVEL"]).upper() == "DEBUG":
            self.settings["LOG_LEVELS"].pop("scrapy", None)

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        (name,) = self.expect_arguments(1, args)
        try:
            crawler = self._crawl(name, spider_arguments(self._typed_arguments))
        except Problem as problem:
            job = opts.spargs.get("_job")
            if job or name in self._spiders():  # a name that is mistyped at a terminal is not worth recording
                self._record_failed_start(name, job, problem)
            raise
        run = getattr(crawler.spider, "_run", None)  # a plain Scrapy spider has none
        if failure := getattr(run, "failure", None):
            raise failure
        self.exitcode = int(bool(crawler.stats.get_value("finish_reason_error")))

    def _spiders(self) -> list[str]:
        assert self.crawler_process
        return self.crawler_process.spider_loader.list()

    def _crawl(self, name: str, arguments: dict[str, str]) -> Crawler:
        assert self.crawler_process
        process = self.crawler_process
        check_spider_name(name, self._spiders())
        for feed in self.settings.getdict("FEEDS"):
            _check_writable(str(feed))
        crawler = process.create_crawler(name)
        crawling = cast(asyncio.Task[None], process.crawl(crawler, **arguments))
        tune_allocator()
        process.start()
        gc.freeze()  # or the process would search all that the crawl has left for cycles, as it exits
        if crawling.done() and not crawling.cancelled():
            crawling.result()  # raises what kept the spider from starting
        return crawler

    def _record_failed_start(self, spider: str, job: str | None, problem: Problem) -> None:
        """Record a run that never began, for `status`. Only a scheduled run, unwatched, creates a database for it."""
        from squicrawl.store import open_database
        from squicrawl.store.crawl import runs

        if isinstance(problem, StoreError):  # the database itself is the trouble
            return
        state = RunState.REFUSED if isinstance(problem, AlreadyRunning) else RunState.FAILED
        location = self.settings["SQUICRAWL_DB"]
        with suppress(Problem), open_database(location, "crawl" if job else "edit") as database:
            runs.record_failed_start(database, spider, job, state, str(problem))


def spider_arguments(typed: list[str]) -> dict[str, str]:
    """The values of each `-a NAME=VALUE`. Seeds add up, and no other argument of ours may have two values."""
    from squicrawl.seeds.arguments import ARGUMENTS

    arguments: dict[str, str] = {}
    for pair in typed:
        name, _, value = pair.partition("=")
        if name == "seed" and name in arguments:
            value = f"{arguments[name]} {value}"
        elif name in ARGUMENTS and arguments.get(name, value) != value:
            raise BadArgument(f"{name} is given twice, as {arguments[name]!r} and {value!r}; only seed may be repeated")
        arguments[name] = value
    return arguments


def _check_writable(feed: str) -> None:
    """Scrapy would find out at the first item, and crawl on with a traceback for each."""
    is_plain_path = ":" not in feed and "%" not in feed
    if not is_plain_path:
        return
    path = Path(feed).absolute()
    existing = next(place for place in (path, *path.parents) if place.exists())
    is_right_kind = not path.is_dir() if existing == path else existing.is_dir()
    if not is_right_kind or not os.access(existing, os.W_OK):
        raise BadArgument(f"cannot write to {feed}")

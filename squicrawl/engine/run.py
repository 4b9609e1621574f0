"""One run of a crawl. It builds the parts, owns them, and hands Scrapy's components the ones that they need."""

import asyncio
import logging
from contextlib import ExitStack

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.spiders import CrawlSpider

from squicrawl.engine import options, wiring
from squicrawl.engine.crashes import NO_PAGE, CrashGuard
from squicrawl.engine.intake import Intake
from squicrawl.engine.logins import Logins
from squicrawl.engine.redirects import Redirects
from squicrawl.engine.requests import RequestFactory
from squicrawl.engine.signals import QuickSignalManager
from squicrawl.extract.html import Extras
from squicrawl.extract.reader import Reader
from squicrawl.frontier.frontier import Frontier
from squicrawl.frontier.opening import open_run
from squicrawl.model.errors import FAILURE_LOGGER, Problem
from squicrawl.model.plan import Plan
from squicrawl.model.runs import RunState
from squicrawl.net.network import Network
from squicrawl.policy.scope import Scope
from squicrawl.store import open_database
from squicrawl.store.crawl import runs

# Our commands print a failure by themselves, and so keep this logger quiet.
failure_logger = logging.getLogger(FAILURE_LOGGER)

# Reasons to close the spider
FINISHED = "finished"
MAX_PAGES = "max_pages"
MAX_SIZE = "max_size"
FAILED = "failed"


class Run:
    """Our spiders make one as they are made, and Scrapy's components find it with `run_of`."""

    def __init__(self, crawler: Crawler, spider: CrawlSpider, plan: Plan) -> None:
        settings = crawler.settings
        options.check(settings)
        wiring.set_feed_modes(settings)
        crawler.signals = QuickSignalManager(crawler)
        self._crawler = crawler
        self.plan = plan
        self.has_fetched = False  # any page, even if a pipeline dropped its item
        self.failure: Problem | None = None
        self._closing: asyncio.Task[None] | None = None
        self.user_agent = options.user_agent(settings)
        self.network = Network(crawler, self.user_agent, self.fail)
        self.manners = options.manners(settings, self.network.concurrency)
        domains = getattr(spider, "allowed_domains", None) or ()
        scope = Scope(plan, settings.getint("URLLENGTH_LIMIT"), settings.getint("REDIRECT_MAX_TIMES"), domains)
        self.redirects = Redirects()
        self.logins = Logins(settings)
        with ExitStack() as stack:
            self.database = stack.enter_context(open_database(settings["SQUICRAWL_DB"], "crawl"))
            self.context = open_run(self.database, plan, scope, self.manners, getattr(spider, "_job", None))
            self.requests = RequestFactory(spider, self.context, self.redirects, self.logins)
            self.frontier = Frontier(self.context, self.requests.has_errback)
            self.intake = Intake(crawler, self.context, self.frontier, self.network, self.requests, self.fail)
            self.intake.begin(spider)
            self.crash_guard = CrashGuard(self.context, self.frontier)
            stack.callback(self.crash_guard.close)
            self.frontier.start()
            self._resources = stack.pop_all()
        self.before_commit = self.frontier.sync.before_commit  # one that raises a Problem ends the run, with no commit
        self.after_commit = self.frontier.sync.after_commit
        self.reader = Reader(_extras_for(plan), on_handover=lambda: self.crash_guard.note_page(NO_PAGE))
        self._resources.callback(self.reader.close)
        crawler.signals.connect(self.close, signals.engine_stopped)

    def stop(self, reason: str) -> None:
        if self._closing is None:
            self._closing = asyncio.create_task(self._crawler.engine.close_spider_async(reason=reason))

    def fail(self, problem: Problem) -> None:
        """Stop the run. The first problem is the one that it reports."""
        self.failure = self.failure or problem
        self.stop(FAILED)

    def end(self, reason: str) -> None:
        """Commit the last work, and then how the run ended."""
        sync = self.frontier.sync
        seed_trouble = None if self.has_fetched else self.frontier.seed_trouble
        try:
            if not self.failure:
                sync.sync()
                is_over = reason in (FINISHED, MAX_PAGES) and sync.is_drained
                if is_over and seed_trouble and not runs.has_indexed(self.database, self.context.run):
                    self.failure = Problem(f"no seed could be fetched: {seed_trouble}")
        except Problem as problem:
            self.failure = problem
        try:
            if self.failure:
                sync.sync((RunState.FAILED, str(self.failure)))
            elif reason == FINISHED:
                sync.sync((RunState.FINISHED, None))
            else:
                sync.sync((RunState.STOPPED, reason))
        except Problem as problem:
            self.failure = self.failure or problem

    def close(self) -> None:
        self._resources.close()
        if self.failure:
            failure_logger.error("%s", self.failure)
            self._crawler.stats.set_value("finish_reason_error", True)  # Scrapy's commands then exit with status 1


def _extras_for(plan: Plan) -> Extras:
    extras = Extras.MAIN_TEXT if plan.text else Extras.NONE
    if plan.keywords:
        extras |= Extras.VISIBLE_TEXT
    return extras


def run_of(crawler: Crawler) -> Run:
    """The crawler's run. For a plain Scrapy spider it raises NotConfigured, which turns the calling component off."""
    run = getattr(crawler.spider, "_run", None)
    if not isinstance(run, Run):
        raise NotConfigured
    return run

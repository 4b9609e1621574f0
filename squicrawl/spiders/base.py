"""A CrawlSpider whose crawl lives in the store: its arguments, its run, and its requests."""

import asyncio
import difflib
import time
from abc import abstractmethod
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, ClassVar, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Request, Response
from scrapy.settings import BaseSettings
from scrapy.spiders import CrawlSpider, Rule

from squicrawl.engine import settings as wiring
from squicrawl.engine.private import compiled_rules
from squicrawl.engine.requests import RequestCodec
from squicrawl.frontier.frontier import Frontier
from squicrawl.frontier.records import Lead, Visit
from squicrawl.model.errors import BadArgument, NoDatabase, Problem, StoreError
from squicrawl.model.urls import host_of, id_within
from squicrawl.net.failures import LOST
from squicrawl.net.network import Network
from squicrawl.plan import ARGUMENTS, Plan, make_plan
from squicrawl.policy.scope import Scope
from squicrawl.store import open_database, runs


class Crawl(CrawlSpider):
    wants_feeds: ClassVar[bool] = False  # whether a list of feeds stands for them, or for their sites
    default_depth: ClassVar[int | None] = None

    clock = staticmethod(time.monotonic)

    frontier: Frontier
    failure: Problem | None = None

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        wiring.wire(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider._refuse_unknown(kwargs)
        spider._begin_run()
        return spider

    def _refuse_unknown(self, given: dict[str, Any]) -> None:
        """A user's own spider may take any argument, as in Scrapy."""
        known = [name for name in ARGUMENTS if name != "keywords" or self.name == "hunt"]
        for name in given if self.name in ("links", "feeds", "hunt") else ():
            if name not in known and not name.startswith("_"):
                likely = difflib.get_close_matches(name, known, 1) or known
                raise BadArgument(f"unknown argument {name!r} for {self.name}; try {', '.join(likely)}")

    def _begin_run(self) -> None:
        settings = self.settings
        wiring.check_numbers(settings)
        self.identity = wiring.user_agent(settings)
        self.network = Network(self.crawler, self.identity, self.fail)
        self.plan = self._make_plan()
        for seed in self.plan.seeds:
            self.network.trust(host_of(seed.target.url))
        limits = settings.getint("URLLENGTH_LIMIT"), settings.getint("REDIRECT_MAX_TIMES")
        scope = Scope(self.plan, *limits, getattr(self, "allowed_domains", None) or ())
        self._codec = RequestCodec(self)
        self._background: set[asyncio.Task[None]] = set()
        self.database = open_database(settings["SQUICRAWL_DB"], "crawl")
        try:
            self.frontier = Frontier(
                self.database, self.plan, scope, wiring.manners(settings), getattr(self, "_job", None), self.clock
            )
        except BaseException:
            self.database.close()
            raise

    def _make_plan(self) -> Plan:
        arguments = {name: getattr(self, name) for name in ARGUMENTS if getattr(self, name, None) is not None}
        if self.start_urls:
            arguments.setdefault("seed", list(self.start_urls))
        plan = make_plan(self.name, arguments, self.wants_feeds)
        if not plan.seeds and type(self).start.__module__ in (__name__, "squicrawl.spiders.hunt"):
            plan = make_plan(self.name, self._latest_arguments() | arguments, self.wants_feeds)
        if plan.depth is None:
            plan.depth = self.settings.getint("DEPTH_LIMIT") or self.default_depth
        self.check_plan(plan)
        return plan

    def _latest_arguments(self) -> dict[str, Any]:
        with suppress(NoDatabase), open_database(self.settings["SQUICRAWL_DB"]) as database:
            if arguments := runs.latest_arguments(database, self.name):
                return arguments
        raise BadArgument(f"there is no {self.name} crawl to resume; start one with -a seed=https://example.org/")

    def check_plan(self, plan: Plan) -> None:
        """A hook for a spider's own arguments, before the database is touched."""

    async def start(self) -> AsyncIterator[Any]:
        """The seeds are in the frontier already."""
        return
        yield

    def offer(self, request: Request) -> bool:
        lead = self._codec.lead_for(request)
        if lead is None:
            return False
        visit: Visit | None = request.meta.get("found_by")
        if visit and lead.id in request.meta.get("twins", ()):
            lead.id = id_within(lead.site, lead.url)  # a redirect to a twin, which must be fetched all the same
        if visit is None and "visit" not in request.meta:
            self.network.trust(host_of(lead.url))
        self.frontier.offer(lead, visit, request.meta.get("refusal"))
        return True

    def rule_for(self, lead: Lead) -> Rule | None:
        rules, index = compiled_rules(self), lead.notes.get("rule", 0)
        return rules[index] if 0 <= index < len(rules) else None

    def request_for(self, visit: Visit) -> Request:
        lead, rule = visit.lead, self.rule_for(visit.lead)
        meta = {"verbatim_url": True, "visit": visit, "depth": lead.depth}
        if rule:
            meta |= {"rule": lead.notes.get("rule", 0), "rule_name": rule.name}
        own = self.particulars(lead)
        if own is None:
            visit.failure = LOST
        if "request" in lead.notes or (rule and rule.callback) or self._reads_seeds(lead):
            # The user's code needs the body, whatever its type, and on every pass.
            own = {key: value for key, value in (own or {}).items() if key not in ("callback", "errback", "cb_kwargs")}
            meta = {**own.pop("meta", {}), **meta, "any_body": "request" in lead.notes}
            return Request(lead.url, self.parse_visit, errback=self.parse_failure, meta=meta, **own)
        headers = {}
        if (memo := lead.memo) and memo.get("kept") == self.plan.keeping:
            validators = {"If-None-Match": memo.get("etag"), "If-Modified-Since": memo.get("modified")}
            headers = {name: value.encode("latin-1") for name, value in validators.items() if value}
        return Request(lead.url, self.parse_visit, errback=self.parse_failure, meta=meta, headers=headers)

    def particulars(self, lead: Lead) -> dict[str, Any] | None:
        return self._codec.particulars(lead)

    def _reads_seeds(self, lead: Lead) -> bool:
        return self.rule_for(lead) is None and type(self).parse_start_url is not CrawlSpider.parse_start_url

    @abstractmethod
    def parse_visit(self, response: Response) -> AsyncIterator[Any]: ...

    @abstractmethod
    def parse_failure(self, failure: Any) -> AsyncIterator[Any]: ...

    def stop(self, reason: str) -> None:
        self._background.add(asyncio.create_task(self.crawler.engine.close_spider_async(reason=reason)))

    def fail(self, problem: Problem) -> None:
        if not self.failure:
            self.failure = problem
            self.stop("failed")

    def end_run(self, reason: str) -> None:
        journal, trouble = self.frontier.journal, self.frontier.seed_trouble
        try:
            if reason in ("finished", "max_pages") and trouble and not self.failure:
                journal.sync()
                if journal.is_drained and not runs.has_indexed(self.database, journal.run):
                    self.failure = Problem(f"no seed could be fetched: {trouble}")
            if self.failure:
                journal.sync((runs.FAILED, str(self.failure)))
            else:
                journal.sync((runs.FINISHED, None) if reason == "finished" else (runs.STOPPED, reason))
        except StoreError as error:
            self.failure = self.failure or error
        if self.failure:
            self.crawler.stats.set_value("squicrawl/failure", str(self.failure))
        self.crawler.signals.connect(self.database.close, signals.engine_stopped)


def crawl_of(crawler: Crawler) -> Crawl:
    """The crawler's spider, for components that serve only ours."""
    if not isinstance(crawler.spider, Crawl):
        raise NotConfigured
    return crawler.spider

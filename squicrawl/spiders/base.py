"""A CrawlSpider whose crawl lives in the store. It gives each page its item, and subclasses say what to follow."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, ClassVar, Self

from msgspec import Struct, structs
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Request, Response
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.spiders import CrawlSpider
from twisted.python.failure import Failure

from squicrawl.engine import planning, wiring
from squicrawl.engine.attempt import ATTEMPT, Attempt, Draft
from squicrawl.engine.origins import FoundLink
from squicrawl.engine.run import Run, failure_logger
from squicrawl.engine.users_spider import rules_digest
from squicrawl.items import PageItem, page_item
from squicrawl.middlewares.priority import DomainRootPriorityMiddleware
from squicrawl.model.batching import batches
from squicrawl.model.errors import BadArgument, Problem, StoreUnreachable
from squicrawl.model.outcome import Ending, Outcome, StoredItem
from squicrawl.model.pages import PageText
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.policy.ranking import Rank
from squicrawl.seeds.arguments import COMMON, make_plan, seed_path
from squicrawl.seeds.file import SeedFile, read_seed_file
from squicrawl.spiders.reading import Page, content_of, read_failure, read_response, with_change_detected

_LINKS_PER_TURN = 300  # of the event loop, so that a huge sitemap holds up no other site


class Parsed(Struct, frozen=True):
    """What a spider makes of a page."""

    outcome: Outcome
    text: PageText | None = None
    fields: Mapping[str, Any] = MappingProxyType({})  # more for the page's item
    drafts: Sequence[Draft] = ()  # further items, with their rows
    links: Iterable[FoundLink] = ()
    redirect: FoundLink | None = None


class BaseSpider(CrawlSpider):
    """What `links`, `hunt` and `feeds` share.

    Its own names begin with an underscore, so that a user's subclass may take any other.
    """

    _arguments: ClassVar[tuple[str, ...]] = COMMON
    _wants_feeds: ClassVar[bool] = False  # whether an OPML seed file gives its feeds as seeds, or their sites
    _default_depth: ClassVar[int | None] = None

    _run: Run
    _seed_file: SeedFile | None = None

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        wiring.wire(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        try:
            planning.refuse_clashing_names(spider)
            planning.refuse_unknown_arguments(spider, kwargs, cls._arguments)
            user_arguments_digest = planning.digest_of(args, planning.own_arguments(kwargs, cls._arguments))
            plan = spider._checked(spider._make_plan(user_arguments_digest))
            spider._run = Run(crawler, spider, plan)
        except Problem as problem:
            failure_logger.error("%s", problem)
            raise
        return spider

    def _make_plan(self, user_arguments_digest: str) -> Plan:
        given = planning.our_arguments(self, self._arguments)
        if path := seed_path(given):
            self._seed_file = read_seed_file(path, self._wants_feeds)
        needs_seeds = type(self).start is BaseSpider.start
        location = self.settings["SQUICRAWL_DB"]
        arguments = planning.with_stored_arguments(location, self.name, given, user_arguments_digest, needs_seeds)
        plan = make_plan(self.name, arguments, self._seed_file.seeds if self._seed_file else ())
        if "seed" in given and not plan.seeds:
            raise BadArgument("seed is empty")
        if plan.depth is None:
            plan = replace(plan, depth=self.settings.getint("DEPTH_LIMIT") or self._default_depth)
        return replace(plan, user_arguments_digest=user_arguments_digest, rules_digest=rules_digest(self))

    # Hooks for our three spiders

    def _checked(self, plan: Plan) -> Plan:
        """A hook for a spider's own arguments. It may raise BadArgument or change the plan. The run has not begun."""
        return plan

    def _first_items(self) -> Iterable[Any]:
        """A hook at the start of a run, before any request."""
        return ()

    def _examine(self, page: Page) -> Parsed:
        """A hook for each request that is not to be tried again. By default it keeps text and follows redirects."""
        if page.redirect:
            return Parsed(page.outcome, redirect=self._redirect(page))
        return Parsed(page.outcome, page.text)

    def _redirect(self, page: Page) -> FoundLink:
        """The link for a redirect, with the rank of the URL that gave it. A seed's redirect also moves its scope."""
        assert page.redirect
        record = page.task.record
        target, notes = page.redirect
        if not record.depth:
            self._run.frontier.transaction.follow_seeds({record.url: target.url})
        priority = record.priority if record.hint is None else 0
        return FoundLink(target, notes, record.hint, priority=priority)

    def _follow_redirect(self, redirect: FoundLink, attempt: Attempt) -> None:
        ranker = self.crawler.get_spider_middleware(DomainRootPriorityMiddleware)
        rank = ranker.assign_rank(redirect, attempt, {}) if ranker else Rank(redirect.priority)
        self._run.intake.add_redirect(redirect, attempt, rank)

    # Scrapy's side

    async def start(self) -> AsyncIterator[Any]:
        for item in self._first_items():
            yield item
        for url in self._run.intake.start_urls:
            yield Request(url, dont_filter=True)

    async def _on_response(self, response: Response, **cb_kwargs: Any) -> AsyncIterator[Any]:
        """The callback of every scheduled request."""
        attempt: Attempt = response.meta[ATTEMPT]
        self._run.crash_guard.note_page(attempt.task.record.id)
        try:
            page = await read_response(self._run, attempt.task, response)
        except Exception:
            attempt.fail_callback()
            raise
        return self._outputs(attempt, page, self._user_outputs(page, response, cb_kwargs))

    def _on_failure(self, failure: Any) -> AsyncIterator[Any]:
        """The errback of every scheduled request."""
        attempt: Attempt = failure.request.meta[ATTEMPT]
        page = read_failure(self._run, attempt.task, failure.value)
        error = type(failure.value).__name__ if page.outcome.reason is Reason.DOWNLOAD_ERROR else None
        return self._outputs(attempt, page, self._errback_outputs(page, failure), error)

    async def _outputs(
        self, attempt: Attempt, page: Page, from_user: AsyncIterator[Any] | None, error: str | None = None
    ) -> AsyncIterator[Any]:
        """The page's item, then what the user's callback gives, then the spider's own items and links."""
        attempt.set_outcome(page.outcome)
        if page.outcome.ending in (Ending.RETRY, Ending.POSTPONED):
            return
        try:
            parsed = self._examine(page)
            if item := self._finish_page(attempt, page, parsed, error):
                yield item
            try:
                if from_user:
                    async for output in from_user:
                        yield output
            finally:  # as in a CrawlSpider, the links are followed even if the callback raises
                if parsed.redirect:
                    self._follow_redirect(parsed.redirect, attempt)
                for draft in parsed.drafts:
                    attempt.expect(draft)
                    yield draft.item
                for links in batches(parsed.links, _LINKS_PER_TURN):
                    for output in self._run.intake.offer(links, attempt, page.response):
                        yield output
                    if len(links) == _LINKS_PER_TURN:
                        await asyncio.sleep(0)
        except StoreUnreachable:
            attempt.set_outcome(Outcome(page.task.record, Ending.POSTPONED))
        except CloseSpider:
            raise
        except Exception:
            attempt.fail_callback()
            raise

    def _finish_page(self, attempt: Attempt, page: Page, parsed: Parsed, error: str | None) -> dict[str, Any] | None:
        """Give the attempt its final outcome. Returns the page's item, unless the page was never requested."""
        task = page.task
        outcome = with_change_detected(page, parsed.outcome, parsed.text and parsed.text.main)
        if not outcome.is_page:
            attempt.set_outcome(outcome)
            return None
        status = page.response.status if page.response is not None else None
        fields = page_item(outcome, task.site.root, task.found_on, status, page.title, error)
        fields.update(parsed.fields)
        draft = Draft(PageItem(fields), StoredItem(fields))
        attempt.set_outcome(structs.replace(outcome, content=content_of(page, outcome, parsed.text)), draft)
        return draft.item

    def _user_outputs(self, page: Page, response: Response, cb_kwargs: dict[str, Any]) -> AsyncIterator[Any] | None:
        """From the user's callback, or for a status that it does not handle from the errback, as in Scrapy."""
        code = self._run.requests.user_code(page.task.record)
        if not code.callback and not code.errback:
            return None
        allowed = response.meta.get("handle_httpstatus_list", getattr(self, "handle_httpstatus_list", ()))
        if 200 <= response.status < 300 or response.status in allowed or response.meta.get("handle_httpstatus_all"):
            return self.parse_with_rules(response, code.callback, cb_kwargs, follow=False)
        if page.outcome.ending is not Ending.FAILED:
            return None
        failure = Failure(HttpError(response, "Ignoring non-200 response"))  # type: ignore[no-untyped-call]
        failure.request = response.request  # type: ignore[attr-defined]
        return self._errback_outputs(page, failure)

    def _errback_outputs(self, page: Page, failure: Any) -> AsyncIterator[Any] | None:
        errback = self._run.requests.user_code(page.task.record).errback
        return self.parse_with_rules(failure, errback, {}, follow=False) if errback else None

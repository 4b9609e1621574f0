"""A CrawlSpider whose crawl lives in the store. It gives each page its item, and subclasses say what to follow."""

import asyncio
import difflib
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Request, Response
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.spiders import CrawlSpider
from twisted.python.failure import Failure

from squicrawl.engine import wiring
from squicrawl.engine.attempt import ATTEMPT, Attempt, Draft, current_attempt
from squicrawl.engine.origins import FoundLink
from squicrawl.engine.planning import with_stored_arguments
from squicrawl.engine.requests import FOUND, Found, link_request
from squicrawl.engine.run import Run
from squicrawl.extract.html import PageText
from squicrawl.items import PageItem, page_item
from squicrawl.model.errors import BadArgument, StoreUnreachable
from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.seeds.arguments import ARGUMENTS, COMMON, make_plan, seed_path
from squicrawl.seeds.file import SeedFile, read_seed_file
from squicrawl.spiders.reading import Page, read_failure, read_response, with_change
from squicrawl.store.pages import PageRow

OUR_SPIDERS = ("links", "feeds", "hunt")
_OUTPUTS_PER_TURN = 300  # of the event loop, so that a huge sitemap holds up no other site


class Parsed(NamedTuple):
    """What a spider makes of a page."""

    outcome: Outcome
    text: PageText | None = None
    fields: Mapping[str, Any] = MappingProxyType({})  # more for the page's item
    drafts: Sequence[Draft] = ()  # further items, with their rows
    links: Iterable[FoundLink] = ()


class BaseSpider(CrawlSpider):
    _arguments: ClassVar[tuple[str, ...]] = COMMON
    _wants_feeds: ClassVar[bool] = False  # whether a list of feeds stands for them, or for their sites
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
        spider._refuse_unknown(kwargs)
        spider._run = Run(crawler, spider, spider._checked(spider._plan()))
        return spider

    def _refuse_unknown(self, given: dict[str, Any]) -> None:
        """A user's own spider may take any argument, as in Scrapy."""
        for name in given if self.name in OUR_SPIDERS else ():
            if name not in self._arguments and not name.startswith("_"):
                near = [] if name in ARGUMENTS else difflib.get_close_matches(name, self._arguments, 1)
                raise BadArgument(
                    f"unknown argument {name!r} for {self.name}; try {', '.join(near or self._arguments)}"
                )

    def _plan(self) -> Plan:
        values = {name: getattr(self, name, None) for name in ARGUMENTS}
        given = {name: value for name, value in values.items() if value is not None and not callable(value)}
        if self.start_urls:
            given.setdefault("seed", list(self.start_urls))
        if path := seed_path(given):
            self._seed_file = read_seed_file(path, self._wants_feeds)
        needs_seeds = type(self).start is BaseSpider.start
        arguments = with_stored_arguments(self.settings["SQUICRAWL_DB"], self.name, given, needs_seeds)
        plan = make_plan(self.name, arguments, self._seed_file.seeds if self._seed_file else ())
        if "seed" in given and not plan.seeds:
            raise BadArgument("seed is empty")
        default_depth = self.settings.getint("DEPTH_LIMIT") or self._default_depth
        return plan if plan.depth is not None else replace(plan, depth=default_depth)

    # For subclasses

    def _checked(self, plan: Plan) -> Plan:
        """A hook for a spider's own arguments, before the database is touched."""
        return plan

    def _first_items(self) -> Iterable[Any]:
        """A hook at the start of a run, before any request. The seeds are in the frontier already."""
        return ()

    def _examine(self, page: Page) -> Parsed:
        """For every request that is not to be tried again. Here a page keeps its text, and a redirect is followed."""
        if page.hop:
            return Parsed(page.outcome, links=[self._redirect(page)])
        return Parsed(page.outcome, page.text)

    def _redirect(self, page: Page) -> FoundLink:
        assert page.hop
        record, (target, notes) = page.task.record, page.hop
        if not record.depth:
            self._run.frontier.sync.follow_seeds({record.url: target.url})
        if "request" in notes:
            notes = {**notes, "request": self._run.requests.after_redirect(record)}
        return FoundLink(target, notes, record.hint, priority=record.priority if record.hint is None else 0)

    def _requests_for(self, attempt: Attempt, page: Page, links: Iterable[FoundLink]) -> Iterable[Request]:
        for link in links:
            found = Found(attempt, link.target, link.notes, link.hint, link.refusal)
            request = link_request(link.target, found, link.priority)
            if link.rule is None:
                yield request
                continue
            request.meta.update(rule=link.notes.get("rule", 0), link_text=link.text)
            if processed := link.rule.process_request(request, page.response):  # type: ignore[operator, arg-type]
                processed.meta.setdefault(FOUND, found)
                yield processed

    # Scrapy's side

    async def start(self) -> AsyncIterator[Any]:
        for item in self._first_items():
            yield item

    async def _on_response(self, response: Response, **cb_kwargs: Any) -> AsyncIterator[Any]:
        attempt: Attempt = response.meta[ATTEMPT]
        self._run.crash_guard.hold(attempt.task.record.id)
        try:
            page = await read_response(self._run, attempt.task, response)
        except Exception:
            attempt.fail_callback()
            raise
        async for output in self._outputs(attempt, page, self._user_outputs(page, response, cb_kwargs)):
            yield output

    def _on_failure(self, failure: Any) -> AsyncIterator[Any]:
        attempt: Attempt = failure.request.meta[ATTEMPT]
        page = read_failure(self._run, attempt.task, failure.value)
        error = type(failure.value).__name__ if page.outcome.reason is Reason.DOWNLOAD_ERROR else None
        return self._outputs(attempt, page, self._errback_outputs(page, failure), error)

    async def _outputs(
        self, attempt: Attempt, page: Page, from_user: AsyncIterator[Any] | None, error: str | None = None
    ) -> AsyncIterator[Any]:
        """The page's item, then what the user's callback gives, then the spider's own items and links."""
        attempt.settle(page.outcome)
        if page.outcome.ending in (Ending.RETRY, Ending.POSTPONED):
            return
        current_attempt.set(attempt)
        try:
            parsed = self._examine(page)
            if item := self._settle(attempt, page, parsed, error):
                yield item
            try:
                if from_user:
                    async for output in from_user:
                        yield _adopted(output, attempt)
            finally:
                for draft in parsed.drafts:
                    attempt.expect(draft)
                requests = self._requests_for(attempt, page, parsed.links)
                for count, output in enumerate(chain((draft.item for draft in parsed.drafts), requests), 1):
                    yield output
                    if count % _OUTPUTS_PER_TURN == 0:
                        await asyncio.sleep(0)
        except StoreUnreachable:
            attempt.settle(Outcome(page.task.record, Ending.POSTPONED))
        except CloseSpider:
            raise
        except Exception:
            attempt.fail_callback()
            raise

    def _settle(self, attempt: Attempt, page: Page, parsed: Parsed, error: str | None) -> dict[str, Any] | None:
        """Returns the page's item, unless it was never requested."""
        outcome, task = with_change(page, parsed.outcome, parsed.text and parsed.text.main), page.task
        if not outcome.is_page:
            attempt.settle(outcome)
            return None
        status = page.response.status if page.response is not None else None
        fields = page_item(outcome, task.site.root, task.found_on, status, page.title, error)
        fields.update(parsed.fields)
        row = PageRow(task.record.id, task.site.id, fields, parsed.text, page.hides_text)
        attempt.settle(outcome, draft := Draft(PageItem(fields), row))
        return draft.item

    def _user_outputs(self, page: Page, response: Response, cb_kwargs: dict[str, Any]) -> AsyncIterator[Any] | None:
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


def _adopted(output: Any, attempt: Attempt) -> Any:
    """A request that the user's code made is a link of this page like any other."""
    if isinstance(output, Request):
        for copied in (ATTEMPT, "rule", "rule_name"):
            output.meta.pop(copied, None)
        output.meta[FOUND] = Found(attempt)
    return output

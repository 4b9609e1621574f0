"""The one way into the frontier. Each request is classified here, as a seed, a link, a redirect or a retry."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Request, Response
from scrapy.utils.url import url_has_any_extension

from squicrawl.engine.attempt import ATTEMPT, Attempt
from squicrawl.engine.origins import LINK, ORIGIN, RANK, FoundLink, LinkBatch, RequestKind
from squicrawl.engine.redirects import hop_to
from squicrawl.engine.request_data import after_redirect, is_plain
from squicrawl.engine.request_ids import RequestIds, exact_target
from squicrawl.engine.requests import RequestFactory
from squicrawl.engine.unsupported import refusal_of_meta
from squicrawl.engine.users_spider import processes_requests
from squicrawl.frontier.context import Context
from squicrawl.frontier.frontier import Frontier
from squicrawl.model.errors import Problem
from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.plan import Seed
from squicrawl.model.reasons import Reason
from squicrawl.model.records import NO_RULE, Notes, UrlRecord
from squicrawl.model.urls import Target, host_of, id_within, resolve, target_of
from squicrawl.net.listeners import has_listeners
from squicrawl.net.network import Network
from squicrawl.policy.ranking import SEED_RANK, Rank, given_priority
from squicrawl.policy.scope import START_REQUEST_PREFIX, looks_like_a_file

logger = logging.getLogger(__name__)

_VALIDATORS = ("If-None-Match", "If-Modified-Since")


class Origin(NamedTuple):
    """A request's kind, and the page or the download that gave it."""

    kind: RequestKind = RequestKind.LINK
    attempt: Attempt | None = None


class Intake:
    """Turns links and Requests into the frontier's records.

    A request gets its Origin where it leaves the user's code: after the last spider middleware, or the last downloader
    middleware. So no middleware can change its kind, whatever it does to the request. It then goes to the scheduler,
    which calls `enqueue`.
    """

    def __init__(
        self,
        crawler: Crawler,
        context: Context,
        frontier: Frontier,
        network: Network,
        requests: RequestFactory,
        fail: Callable[[Problem], None],
    ) -> None:
        self._crawler = crawler
        self._plan = context.plan
        self._scope = context.scope
        self._frontier = frontier
        self._network = network
        self._requests = requests
        self._fail = fail
        self._follows_redirects = crawler.settings.getbool("REDIRECT_ENABLED")
        self._attempts_of_items: dict[int, Attempt] = {}  # by the id of an item, until it enters the pipelines
        self._ids = RequestIds()
        self._waiting_seeds: list[Seed] = []
        self.start_urls: list[str] = []  # those that are left to `start()` to yield

    # Seeds

    def begin(self, spider: Spider) -> None:
        """Queue the seeds of the arguments. If the user's code may change what `start()` yields, that goes first."""
        seeds = self._plan.seeds
        for seed in seeds:
            self._network.trust(host_of(seed.target.url))
        customizations = self._requests.customizations
        polls_seeds = getattr(spider, "_wants_feeds", False)
        if polls_seeds or not (customizations.has_own_start or customizations.has_middleware):
            self._add_seeds(seeds)
            return
        if getattr(spider, "seed", None) is None:
            self.start_urls = [url for url in spider.start_urls if target_of(url)]
        left_to_start = set(map(target_of, self.start_urls))
        self._waiting_seeds = [seed for seed in seeds if seed.target not in left_to_start]

    def _add_seeds(self, seeds: Iterable[Seed]) -> None:
        for seed in seeds:
            target = seed.target
            notes = Notes(rule=NO_RULE)
            if seed.has_no_scheme:
                notes["twin"] = target.url.replace("https", "http", 1)
            record = UrlRecord(target.id, target.site, target.url, notes=notes)
            if self._frontier.transaction.blocklist.covers(target.site, target.url):
                self._frontier.note_trouble(record, Reason.BLOCKED)
            self._add(record, target, SEED_RANK, None)

    # Classifying

    async def from_start(self, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """What `start()` yields, as the spider middlewares have left it."""
        async for output in outputs:
            if isinstance(output, Request):
                output.meta[ORIGIN] = Origin(RequestKind.SEED)
            yield output
        self._add_seeds(self._waiting_seeds)

    async def from_page(self, outputs: AsyncIterator[Any], attempt: Attempt) -> AsyncIterator[Any]:
        """What a page's callback or errback yields, as the spider middlewares have left it."""
        origin = Origin(RequestKind.LINK, attempt)
        # Scrapy would spend a task on each request. The engine adds only these two signals to the scheduler's work.
        engine = self._crawler.engine
        assert engine.scheduler is not None
        schedule = engine.crawl if self._is_scheduling_watched() else engine.scheduler.enqueue_request
        try:
            async for output in outputs:
                if isinstance(output, Request):
                    output.meta[ORIGIN] = origin
                    schedule(output)
                elif isinstance(output, LinkBatch):
                    self._add_batch(output, attempt)
                elif output is not None:
                    self._attempts_of_items[id(output)] = attempt
                    yield output
        except CloseSpider:
            raise
        except (Exception, asyncio.CancelledError):
            attempt.fail_callback()
            raise

    def _is_scheduling_watched(self) -> bool:
        return has_listeners(self._crawler, signals.request_scheduled, signals.request_dropped)

    def from_downloader(self, request: Request, attempt: Attempt) -> None:
        """A request that a downloader middleware has returned in place of a response."""
        is_same_url = resolve(request.url) == attempt.task.record.url
        kind = RequestKind.RETRY if is_same_url else RequestKind.REDIRECT
        request.meta[ORIGIN] = Origin(kind, attempt)

    def take_attempt_of(self, item: Any) -> Attempt | None:
        return self._attempts_of_items.pop(id(item), None)

    # The links that our spiders find

    def offer(
        self, links: Iterable[FoundLink], attempt: Attempt, response: Response | None
    ) -> Iterator[LinkBatch | Request]:
        """Record the links that the crawl will not follow. Yields the spider's output for the others."""
        followed = [link for link in map(_with_file_request, links) if not self._record_if_refused(link, attempt)]
        if self._requests.customizations.sees_requests or self._is_scheduling_watched():
            yield from filter(None, (_request_for(link, attempt, response) for link in followed))
        elif followed:
            yield LinkBatch(followed)

    def _record_if_refused(self, link: FoundLink, attempt: Attempt) -> bool:
        """Returns whether the spider or the scope has refused the link."""
        record = _record_of_link(attempt.task.record, link.target, link.notes)
        refusal = link.refusal or self._scope.refusal(record)
        if not refusal:
            return False
        if not link.refusal and link.rule and processes_requests(link.rule):  # that code may change the URL
            return False
        priority = link.priority if link.hint is None else given_priority(link.priority)
        hint = None if link.priority else link.hint
        self._add(record, link.target, Rank(priority, hint), attempt, refusal)
        return True

    def _add_batch(self, batch: LinkBatch, attempt: Attempt) -> None:
        """`offer` has asked the scope about these links."""
        page = attempt.task.record
        for link, rank in zip(batch.links, batch.ranks, strict=True):
            record = self._requests.with_code_version(_record_of_link(page, link.target, link.notes))
            attempt.add_link(self._frontier.admit(record, link.target.root, rank))

    def add_redirect(self, link: FoundLink, attempt: Attempt, rank: Rank) -> None:
        """As in Scrapy, a redirect is no output of the spider, so spider middlewares never see it."""
        record = attempt.task.record
        target = link.target
        notes = link.notes
        data = self._requests.data(record) or {}
        if "request" in notes:
            if "method" in data:  # what a form leads to may be a known page, which shows something new now
                target = target._replace(id=id_within(target.site, f"{target.id} after {record.id}"))
            key = id_within(record.site, f"from {record.id}")
            notes = {**notes, "request": self._requests.data_store.save(key, target.url, after_redirect(data))}
        is_followed = self._follows_redirects and not data.get("meta", {}).get("dont_redirect")
        refusal = link.refusal if is_followed else Reason.NOFOLLOW
        self._add(_record_of_redirect(record, target, notes), target, rank, attempt, refusal)

    # The scheduler's side

    def enqueue(self, request: Request) -> bool:
        """Returns whether the request was taken. The frontier may still know its URL, or skip it."""
        # An unclassified request comes from `engine.crawl`. It may have the `meta` of the page that gave it.
        origin = request.meta.pop(ORIGIN, None) or Origin(attempt=request.meta.get(ATTEMPT))
        kind, attempt = origin
        if problem := refusal_of_meta(request.meta, self._crawler.settings):
            if attempt:
                attempt.fail_callback()
            self._fail(problem)
            return False
        link = attempt.link_behind(request) if attempt and kind is RequestKind.LINK else None
        target = link.target if link and link.target.url == request.url else exact_target(request.url)
        if target is None:
            logger.warning("Only http and https URLs are crawled: %s", request)
            return False
        if attempt and kind is RequestKind.RETRY:
            self._retry(request, attempt)
        elif attempt and kind is RequestKind.REDIRECT:
            self._add_rewritten(request, target, attempt)
        else:
            self._add_request(request, target, origin, link)
        return True

    def _add_request(self, request: Request, target: Target, origin: Origin, link: FoundLink | None) -> None:
        is_seed = origin.kind is RequestKind.SEED
        target = self._ids.assign(request, target, is_seed)
        notes = link.notes if link and is_plain(request) else self._keep_request(request, target, link)
        if is_seed:
            self._network.trust(host_of(target.url))
            if not self._scope.is_whole_web and not self._scope.is_inside(target.url, target.site):
                self._frontier.transaction.follow_seeds({START_REQUEST_PREFIX + target.url: target.url})
            record = UrlRecord(target.id, target.site, target.url, notes=notes)
        elif origin.attempt:
            record = _record_of_link(origin.attempt.task.record, target, notes)
        else:
            record = UrlRecord(target.id, target.site, target.url, depth=1, notes=notes)
        self._add(record, target, _rank_of(request), origin.attempt)

    def _keep_request(self, request: Request, target: Target, link: FoundLink | None) -> Notes:
        """Keep the data of a request that the user's code has made or added to, and return its record's notes."""
        original = self._requests.copied_from(request)
        if link:
            notes = link.notes.copy()
        elif original:
            notes = Notes(rule=original.notes.get("rule", 0), link_text=original.notes.get("link_text", ""))
        else:
            notes = Notes(rule=NO_RULE)
        data = self._requests.data_in(request, original)
        notes["request"] = self._requests.data_store.save(target.id, target.url, data)
        return notes

    def _retry(self, request: Request, attempt: Attempt) -> None:
        """The record stays in the queue, and its next request is made like this one, even by a later run."""
        record = attempt.task.record
        key = id_within(record.site, f"retry {request.id}")
        note = self._requests.data_store.save(key, record.url, self._requests.data_in(request, record))
        attempt.set_outcome(Outcome(record.noting(retry=note), Ending.POSTPONED))

    def _add_rewritten(self, request: Request, target: Target, attempt: Attempt) -> None:
        """A downloader middleware has sent a request on to another URL."""
        record = attempt.task.record
        hop = hop_to(record, target, target.url)
        if isinstance(hop, Reason):
            attempt.set_outcome(Outcome(record, Ending.SKIPPED, hop))
            return
        for name in _VALIDATORS:  # they were for the first URL
            request.headers.pop(name, None)
        notes = hop.notes.copy()
        if data := self._requests.data_in(request, record):
            notes["request"] = self._requests.data_store.save(hop.target.id, target.url, data)
        rank = Rank(record.priority, record.hint)
        self._add(_record_of_redirect(record, hop.target, notes), target, rank, attempt)

    def _add(
        self, record: UrlRecord, target: Target, rank: Rank, attempt: Attempt | None, refusal: Reason | None = None
    ) -> None:
        link = self._frontier.check_and_admit(self._requests.with_code_version(record), target.root, rank, refusal)
        if attempt and not attempt.is_finished:  # a page's links are committed together with its own outcome
            attempt.add_link(link)
        else:
            self._frontier.pending.add_link(link)


def _rank_of(request: Request) -> Rank:
    return request.meta.get(RANK) or Rank(given_priority(request.priority))


def _record_of_link(page: UrlRecord, target: Target, notes: Notes) -> UrlRecord:
    return UrlRecord(
        target.id, target.site, target.url, depth=page.depth + 1, parent=page.id, notes=notes, parent_site=page.site
    )


def _record_of_redirect(redirected: UrlRecord, target: Target, notes: Notes) -> UrlRecord:
    """A redirect adds no depth."""
    return replace(_record_of_link(redirected, target, notes), depth=redirected.depth)


def _request_for(link: FoundLink, attempt: Attempt, response: Response | None) -> Request | None:
    """The link's Request, as its rule's `process_request` leaves it."""
    attempt.expect_link(link)
    request = Request(link.target.url, priority=link.priority, meta={"verbatim_url": True, LINK: link})
    if link.rule is None:
        return request
    request.meta["rule"] = link.notes.get("rule", 0)
    request.meta["link_text"] = link.text
    processed: Request | None = link.rule.process_request(request, response)  # type: ignore[operator, arg-type]
    if processed:
        processed.meta.setdefault(LINK, link)
    return processed


def _with_file_request(link: FoundLink) -> FoundLink:
    """A file that a rule's extractor lets through to a callback is fetched, as if the user's code had asked for it."""
    rule = link.rule
    if not rule or not rule.callback or not looks_like_a_file(link.target.url):
        return link
    if url_has_any_extension(link.target.url, getattr(rule.link_extractor, "deny_extensions", ())):
        return link
    return replace(link, notes={**link.notes, "request": {}})

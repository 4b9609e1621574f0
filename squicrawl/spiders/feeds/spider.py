"""`feeds`: read OPML lists, feeds with their archives, and sitemaps. No other link is followed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from msgspec import structs
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from squicrawl.engine.origins import FoundLink
from squicrawl.engine.run import FINISHED
from squicrawl.extract.feed import Feed
from squicrawl.extract.sitemap import Sitemap
from squicrawl.model.errors import BadArgument, StoreError
from squicrawl.model.feeds import Subscription, SubscriptionKind
from squicrawl.model.outcome import Ending
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, Revisit
from squicrawl.seeds.arguments import COMMON
from squicrawl.spiders.base import BaseSpider, Parsed
from squicrawl.spiders.feeds import sitemaps
from squicrawl.spiders.feeds.changes import ChangeFinder
from squicrawl.spiders.feeds.polls import PollReader, new_subscription
from squicrawl.spiders.feeds.purposes import (
    ForEntryText,
    ForHistory,
    ForListedPage,
    ForPoll,
    ForSitemap,
    NextUrl,
    purpose_of,
)
from squicrawl.spiders.feeds.rounds import Round
from squicrawl.spiders.feeds.unlisted import UnlistedPages
from squicrawl.spiders.reading import Page, failed, unless_challenge
from squicrawl.store.feeds import feeds
from squicrawl.store.feeds.entries import EntryPage
from squicrawl.store.feeds.feed_parts import FeedPart
from squicrawl.store.feeds.feeds import SubscriptionChange

ENTRY_PAGE_RUNS = 3  # so many runs try an entry's page that keeps failing
_DOWNLOAD_DELAY = 5.0  # seconds; most blogs need only a request or two, so there is no hurry
_NOT_AGAIN = Revisit.NEVER, None  # the schedule of a URL that the frontier is not to refresh by itself


class FeedsSpider(BaseSpider):
    """Polls each listed URL once a run, and yields the new and changed entries of the feeds."""

    name = "feeds"
    _arguments = (*COMMON, "full_text")
    _wants_feeds = True

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.set("DOWNLOAD_DELAY", _DOWNLOAD_DELAY, "spider")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """The round begins here, so that the run's first line counts the feeds that it will ask."""
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider._round.begin(spider._seed_subscriptions())
        crawler.signals.connect(spider._end_round, signals.spider_closed)  # a subclass may define `closed`
        return spider

    def _checked(self, plan: Plan) -> Plan:
        if plan.full_text and not plan.text:
            raise BadArgument("full_text=1 reads pages for their text, which text=0 would not keep")
        return replace(plan, render="never")

    @cached_property
    def _round(self) -> Round:
        return Round(self._run)

    @cached_property
    def _change_finder(self) -> ChangeFinder:
        return ChangeFinder(self._run, self._round.version)

    @cached_property
    def _poll_reader(self) -> PollReader:
        return PollReader(self._run, self._change_finder, self._round.version)

    @cached_property
    def _unlisted(self) -> UnlistedPages:
        return UnlistedPages(self._run)

    def _seed_subscriptions(self) -> list[Subscription]:
        outlines = self._seed_file.outlines if self._seed_file else {}
        seeds = self._run.plan.seeds
        listed = [new_subscription(seed.target, outlines.get(seed.target.id), seed.has_login) for seed in seeds]
        if self._seed_file or self.start_urls or hasattr(self, "seed"):
            return listed
        # A run that is given no seeds has only the stored URLs, so what their list said of them stays.
        stored = feeds.get(self._run.database, self._run.context.run.crawl, [each.id for each in listed])
        return [stored.get(each.id, each) for each in listed]

    def _end_round(self, reason: str) -> None:
        if reason == FINISHED:
            with suppress(StoreError):  # the run's last commit has reported that error
                self._round.end()

    def _examine(self, page: Page) -> Parsed:
        page = unless_challenge(page)
        match purpose := purpose_of(page.task.record):
            case ForPoll():
                return self._examine_poll(page, purpose)
            case ForHistory() | ForSitemap() if page.redirect:
                parts = _feed_parts([NextUrl(page.redirect.target, purpose)])
                page = structs.replace(page, outcome=structs.replace(page.outcome, rows=parts))
            case ForHistory():
                return self._examine_older_page(page, purpose)
            case ForSitemap():
                return self._examine_sitemap(page)
            case ForEntryText():
                return self._examine_entry_page(page, purpose)
            case ForListedPage():
                page = structs.replace(page, outcome=self._unlisted.with_schedule(page.outcome, purpose))
        return super()._examine(page)

    def _examine_poll(self, page: Page, purpose: ForPoll) -> Parsed:
        """The frontier never refreshes a polled URL: each run's `Round` queues it."""
        subscription = self._subscription(purpose.source, page.task.record.url)
        if not subscription.is_listed:
            return Parsed(structs.replace(page.outcome, memo={}, schedule=_NOT_AGAIN))
        result = self._poll_reader.read(page, subscription)
        rows = [SubscriptionChange(subscription, result.subscription), *result.rows]
        outcome = structs.replace(result.outcome, schedule=_NOT_AGAIN, rows=rows)
        if result.redirect:
            return super()._examine(structs.replace(page, outcome=outcome, redirect=result.redirect))
        if result.subscription.kind is SubscriptionKind.SITE and outcome.ending is Ending.FETCHED:
            # A home page with no feed keeps its text, like the pages of its sitemap.
            return self._with_listed_urls(Parsed(outcome, page.text), result.next_urls)
        return _with_links_to(Parsed(outcome, drafts=result.drafts), result.next_urls)

    def _examine_older_page(self, page: Page, purpose: ForHistory) -> Parsed:
        """One that fails is asked again in each pass, or its part of the history would be lost."""
        if not page.outcome.is_indexed:
            return Parsed(page.outcome)
        if page.outcome.ending is Ending.UNCHANGED:
            return Parsed(structs.replace(page.outcome, schedule=_NOT_AGAIN))
        feed = page.document
        if not isinstance(feed, Feed):
            return Parsed(failed(page.task, Reason.NOT_A_FEED))
        subscription = self._subscription(purpose.source, purpose.feed)._replace(feed_id=purpose.feed_id)
        changes = self._change_finder.find(page, feed, subscription, was_polled_before=False)
        reason = Reason.DAMAGED_FEED if feed.error else None
        outcome = structs.replace(page.outcome, reason=reason, schedule=_NOT_AGAIN, rows=changes.rows)
        return _with_links_to(Parsed(outcome, drafts=changes.drafts), changes.next_urls)

    def _examine_sitemap(self, page: Page) -> Parsed:
        if page.outcome.ending is not Ending.FETCHED:
            return Parsed(page.outcome)
        if not isinstance(page.document, Sitemap | Feed):
            return Parsed(failed(page.task, Reason.NOT_A_FEED))
        next_urls = list(sitemaps.listed_in(page.task.record, page.document))
        return self._with_listed_urls(Parsed(sitemaps.outcome_of_list(page)), next_urls)

    def _with_listed_urls(self, parsed: Parsed, next_urls: Sequence[NextUrl]) -> Parsed:
        """For a document that lists a site's sitemaps or pages."""
        listed = {each.target.id for each in next_urls if not each.refusal}
        self._unlisted.note_sitemap(parsed.outcome.record, listed)
        return _with_links_to(parsed, next_urls)

    def _examine_entry_page(self, page: Page, purpose: ForEntryText) -> Parsed:
        """Its text goes to the entry, so that a search finds the post once."""
        parsed = super()._examine(page)
        text = parsed.text
        rows = [EntryPage(purpose.entry, text)] if text and (text.main or text.rest) else []
        outcome = structs.replace(parsed.outcome, schedule=_NOT_AGAIN, rows=rows)
        may_work_later = outcome.ending is Ending.FAILED and outcome.reason is not Reason.NOT_A_PAGE
        failures = purpose.failures + 1
        if may_work_later and failures < ENTRY_PAGE_RUNS:
            record = page.task.record.noting(own=replace(purpose, failures=failures).as_notes())
            outcome = structs.replace(outcome, record=record, schedule=(Revisit.NEXT_RUN, None))
        return structs.replace(parsed, outcome=outcome, text=None)

    def _subscription(self, key: int, url: str) -> Subscription:
        """`url` stands in for one that is not stored, as for a URL that release 0.1.0 queued."""
        stored = feeds.get(self._run.database, self._run.context.run.crawl, [key])
        return stored.get(key) or Subscription.new(key, url)


def _with_links_to(parsed: Parsed, next_urls: Sequence[NextUrl]) -> Parsed:
    """With a link to each URL that the document leads to."""
    outcome = structs.replace(parsed.outcome, rows=[*parsed.outcome.rows, *_feed_parts(next_urls)])
    if outcome.ending is Ending.FETCHED and not outcome.targets:
        outcome = structs.replace(outcome, targets=[each.target for each in next_urls if not each.refusal])
    return structs.replace(parsed, outcome=outcome, links=map(_link, next_urls))


def _feed_parts(next_urls: Sequence[NextUrl]) -> list[FeedPart]:
    return [
        FeedPart(each.target.id, each.target.site, each.purpose.source, kind)
        for each in next_urls
        if (kind := each.purpose.part_kind) is not None
    ]


def _link(next_url: NextUrl) -> FoundLink:
    notes = Notes(is_listed=True, own=next_url.purpose.as_notes())
    if next_url.version:
        notes["version"] = next_url.version
    return FoundLink(next_url.target, notes, hint=None, refusal=next_url.refusal, priority=next_url.purpose.priority)

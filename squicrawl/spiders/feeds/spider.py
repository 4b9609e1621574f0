"""`feeds`: read OPML lists, feeds with their archives, and sitemaps. No other link is followed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from squicrawl.engine.origins import FoundLink
from squicrawl.engine.run import FINISHED
from squicrawl.extract.feed import Feed
from squicrawl.extract.sitemap import Sitemap
from squicrawl.model.errors import BadArgument, StoreError
from squicrawl.model.outcome import Ending
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, Revisit
from squicrawl.seeds.arguments import COMMON
from squicrawl.spiders.base import BaseSpider, Parsed
from squicrawl.spiders.feeds import sitemaps
from squicrawl.spiders.feeds.news import FeedReader
from squicrawl.spiders.feeds.notes import PRIORITIES, Onward, Own, Role, own_of, role_of
from squicrawl.spiders.feeds.polls import Polls, as_list, listed_source
from squicrawl.spiders.feeds.rounds import Round
from squicrawl.spiders.reading import Page, failed
from squicrawl.store import feeds
from squicrawl.store.entries import EntryPage
from squicrawl.store.feeds import Kind, Source, Update

ENTRY_PAGE_RUNS = 3  # in which an entry's page is tried, should it fail
_ONCE = Revisit.NEVER, None


class FeedsSpider(BaseSpider):
    name = "feeds"
    _arguments = (*COMMON, "full_text")
    _wants_feeds = True

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.set("DOWNLOAD_DELAY", 5.0, "spider")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """The round begins here, so that the run's first line counts the feeds that it will ask."""
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider._round.begin(spider._seed_sources())
        return spider

    def _checked(self, plan: Plan) -> Plan:
        if plan.full_text and not plan.text:
            raise BadArgument("full_text=1 reads pages for their text, which text=0 would not keep")
        return replace(plan, render="never")

    @cached_property
    def _round(self) -> Round:
        return Round(self._run)

    @cached_property
    def _reader(self) -> FeedReader:
        return FeedReader(self._run, self._round.version)

    @cached_property
    def _polls(self) -> Polls:
        return Polls(self._run, self._reader, self._round.version)

    def _seed_sources(self) -> list[Source]:
        outlines = self._seed_file.outlines if self._seed_file else {}
        sources = [
            listed_source(seed.target, outlines.get(seed.target.id), seed.has_login) for seed in self._run.plan.seeds
        ]
        if self._seed_file or self.start_urls or hasattr(self, "seed"):
            return sources
        # A run that is given no seeds has only the stored URLs, so what their list said of them stays.
        stored = feeds.get(self._run.database, self._run.context.run.crawl, [source.id for source in sources])
        return [stored.get(source.id, source) for source in sources]

    def closed(self, reason: str) -> None:
        if reason == FINISHED:
            with suppress(StoreError):  # the run's last commit has told of it
                self._round.end()

    def _examine(self, page: Page) -> Parsed:
        match role_of(page.task.record):
            case Role.SOURCE | Role.FOUND:
                return self._poll(page)
            case Role.OLDER:
                return self._older_page(page)
            case Role.SITEMAP:
                return self._sitemap(page)
            case Role.ENTRY:
                return self._entry_page(page)
            case Role.PAGE:
                return super()._examine(page)

    def _poll(self, page: Page) -> Parsed:
        """Only the round at a run's start asks for it again."""
        source = self._source_of(page)
        if not source.is_listed:
            return Parsed(page.outcome._replace(memo={}, schedule=_ONCE))
        verdict = self._polls.judge(page, source)
        rows = [*Update.between(source, verdict.source), *verdict.rows]
        outcome = verdict.outcome._replace(schedule=_ONCE, rows=rows)
        if verdict.hop:
            return super()._examine(page._replace(outcome=outcome, hop=verdict.hop))
        # A home page with no feed is a page of its sitemap.
        text = super()._examine(page).text if outcome.is_list and verdict.source.kind is Kind.SITE else None
        return _leading_on(Parsed(outcome, text, drafts=verdict.drafts), verdict.onward)

    def _older_page(self, page: Page) -> Parsed:
        """One that fails is asked again in each pass, or its part of the history would be lost."""
        if not page.outcome.is_indexed:
            return super()._examine(page)
        if page.outcome.ending is Ending.UNCHANGED:
            return Parsed(page.outcome._replace(schedule=_ONCE))
        if not isinstance(feed := page.document, Feed):
            return Parsed(failed(page.task, Reason.NOT_A_FEED))
        source = self._source_of(page)._replace(feed_id=own_of(page.task.record)["feed_id"])
        news = self._reader.read(page, feed, source, was_polled_before=False)
        reason = Reason.DAMAGED_FEED if feed.error else None
        outcome = page.outcome._replace(reason=reason, schedule=_ONCE, rows=news.rows)
        return _leading_on(Parsed(outcome, drafts=news.drafts), news.onward)

    def _sitemap(self, page: Page) -> Parsed:
        if page.outcome.ending is not Ending.FETCHED:
            return super()._examine(page)
        if not isinstance(page.document, Sitemap | Feed):
            return Parsed(failed(page.task, Reason.NOT_A_FEED))
        return _leading_on(Parsed(as_list(page)), list(sitemaps.listed_in(page.task.record, page.document)))

    def _entry_page(self, page: Page) -> Parsed:
        """Its text goes to the entry, so that a search finds the post once."""
        parsed, record = super()._examine(page), page.task.record
        own, text = own_of(record), parsed.text
        rows = [EntryPage(own["entry"], text)] if text and (text.main or text.rest) else []
        outcome, failures = parsed.outcome._replace(schedule=_ONCE, rows=rows), own.get("failures", 0) + 1
        if outcome.ending is Ending.FAILED and outcome.reason is not Reason.NOT_A_PAGE and failures < ENTRY_PAGE_RUNS:
            record = record.noting(own=own | Own(failures=failures))
            outcome = outcome._replace(record=record, schedule=(Revisit.NEXT_RUN, None))
        return parsed._replace(outcome=outcome, text=None)

    def _source_of(self, page: Page) -> Source:
        record = page.task.record
        key = own_of(record).get("source", record.id)
        stored = feeds.get(self._run.database, self._run.context.run.crawl, [key])
        return stored.get(key) or Source.new(key, own_of(record).get("feed", record.url))


def _leading_on(parsed: Parsed, onward: Sequence[Onward]) -> Parsed:
    def links() -> Iterator[FoundLink]:
        for target, own, version, refusal in onward:
            notes = Notes(is_listed=True, own=dict(own)) | (Notes(version=version) if version else Notes())
            priority = PRIORITIES[Role(own.get("role", Role.SOURCE))]
            yield FoundLink(target, notes, hint=None, refusal=refusal, priority=priority)

    if parsed.outcome.ending is not Ending.FETCHED:
        return parsed._replace(links=links())
    targets = [each.target for each in onward if not each.refusal]
    return parsed._replace(outcome=parsed.outcome._replace(targets=targets), links=links())

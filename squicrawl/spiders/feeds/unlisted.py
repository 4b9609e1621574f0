"""Pages that have left their sitemap. The spider asks for each a few more times, and then no longer.

A site often withdraws a page by dropping it from the sitemap and answering 410. If the page were never asked for
again, its text would stay in search. But many sitemaps hold only the newest pages, so leaving is no proof by itself.
"""

from collections.abc import Collection
from dataclasses import replace

from cachetools import LRUCache
from msgspec import structs

from squicrawl.engine.run import Run
from squicrawl.model.outcome import Outcome
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Revisit, State, Tier, UrlRecord
from squicrawl.policy.pages import GONE
from squicrawl.spiders.feeds.purposes import ForListedPage, ForSitemap, purpose_of
from squicrawl.store.crawl import memos, urls

RUNS_AFTER_UNLISTING = 7  # so many runs still ask for such a page. A judgement: with daily runs, it is a week.
_CACHED_SITEMAPS = 16  # a full one takes about 4 MB


class UnlistedPages:
    """Compares each sitemap with its last version, and schedules the pages that it no longer lists, for one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._database = run.database
        self._crawl = run.context.run.crawl
        self._listed_by: LRUCache[int, Collection[int]] = LRUCache(_CACHED_SITEMAPS)

    def note_sitemap(self, sitemap: UrlRecord, listed: set[int]) -> None:
        """Queue the pages that it has dropped, and those that it had dropped and now lists again."""
        before = self._stored_listing(sitemap.site, sitemap.id)
        self._listed_by[sitemap.id] = listed
        if before is None:
            return
        for record in urls.get(self._database, self._crawl, before - listed).values():
            self._note_dropped(record)
        for record in urls.get(self._database, self._crawl, listed - before).values():
            purpose = purpose_of(record)
            if isinstance(purpose, ForListedPage) and purpose.runs_unlisted:
                self._queue_again(record)

    def with_schedule(self, outcome: Outcome, purpose: ForListedPage) -> Outcome:
        """The outcome of a sitemap's page, with the schedule that its being listed or not calls for."""
        record = outcome.record
        runs = 0 if self._is_listed(record) else purpose.runs_unlisted + 1
        if runs != purpose.runs_unlisted:
            purpose = replace(purpose, runs_unlisted=runs)
            outcome = structs.replace(outcome, record=record.noting(own=purpose.as_notes()))
        if not runs:
            return outcome
        is_last_request = runs >= RUNS_AFTER_UNLISTING or outcome.reason in GONE
        return structs.replace(outcome, schedule=(Revisit.NEVER if is_last_request else Revisit.NEXT_RUN, None))

    def _note_dropped(self, record: UrlRecord) -> None:
        match purpose_of(record):
            case ForListedPage() if record.was_fetched:
                self._queue_again(record)
            case ForListedPage() if record.state is State.QUEUED and "is_shared" not in record.notes:
                self._run.frontier.pending.add_revision(
                    structs.replace(record, state=State.SKIPPED, reason=Reason.UNLISTED)
                )
            case ForSitemap():  # an index has dropped it, and so all its pages
                listed = self._stored_listing(record.site, record.id) or set()
                self._listed_by[record.id] = ()
                for page in urls.get(self._database, self._crawl, listed).values():
                    if isinstance(purpose_of(page), ForListedPage):
                        self._note_dropped(page)

    def _queue_again(self, record: UrlRecord) -> None:
        if record.state in (State.INDEXED, State.FAILED):
            queued = structs.replace(record, state=State.QUEUED, reason=None, tier=Tier.USUAL, due=None)
            self._run.frontier.pending.add_revision(queued)

    def _is_listed(self, page: UrlRecord) -> bool:
        """Only the first sitemap that named a page is known, so one that several have named counts as listed."""
        if not page.was_fetched or page.parent is None or "is_shared" in page.notes:
            return True
        listed = self._load_listing(page.parent_site or page.site, page.parent)
        return listed is None or page.id in listed

    def _load_listing(self, site: int, sitemap_id: int) -> Collection[int] | None:
        """As `_stored_listing`, but cached, and with what this run has read and may not have committed yet."""
        if sitemap_id not in self._listed_by:
            listed = self._stored_listing(site, sitemap_id)
            if listed is None:
                return None
            self._listed_by[sitemap_id] = listed
        return self._listed_by[sitemap_id]

    def _stored_listing(self, site: int, sitemap_id: int) -> set[int] | None:
        """The ids of the URLs that a sitemap lists, or None if it was never read."""
        links = memos.links_of(self._database, self._crawl, [(site, sitemap_id)]).get(sitemap_id)
        return None if links is None else set(links)

"""What has changed in one page of a feed, and which URLs to fetch next. The spider asks, for first and older pages."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from squicrawl.engine.attempt import Draft
from squicrawl.engine.run import Run
from squicrawl.extract.feed import Entry, Feed
from squicrawl.items import EntryItem
from squicrawl.model.entries import EntryVersion, StoredEntry
from squicrawl.model.feeds import Subscription
from squicrawl.model.outcome import StagedRow
from squicrawl.model.reasons import Reason
from squicrawl.model.text import has_email, timestamp
from squicrawl.model.urls import Target, site_id, site_of, target_of
from squicrawl.policy import entry_ids
from squicrawl.policy.entries import date_of, deleted, is_changed, updated_of
from squicrawl.spiders.feeds.purposes import ForEntryText, ForHistory, NextUrl, purpose_of
from squicrawl.spiders.reading import Page
from squicrawl.store.feeds import entries
from squicrawl.store.feeds.entries import DeletedEntries, EntryBackfill, EntryRow
from squicrawl.store.feeds.feeds import SubscriptionChange

# These are judgements, which bound what a broken or hostile server can cost.
MAX_FEED_PAGES = 10_000  # of one feed's history
MAX_STALE_PAGES = 50  # older pages in a row with nothing new, after which a history is given up


class FeedChanges(NamedTuple):
    """How one page of a feed differs from what is stored."""

    drafts: list[Draft]  # the new and changed entries
    rows: list[StagedRow]  # what else is to be stored
    next_urls: list[NextUrl]


class ChangeFinder:
    """Compares the pages of feeds with what is stored. `FeedsSpider` has one, and shares it with `PollReader`."""

    def __init__(self, run: Run, version: str) -> None:
        self._run = run
        self._database = run.database
        self._crawl = run.context.run.crawl
        self._version = version

    def find(self, page: Page, feed: Feed, subscription: Subscription, was_polled_before: bool) -> FeedChanges:
        """Find the page's new, changed and deleted entries, and the URLs to fetch next."""
        assert subscription.feed_id is not None
        is_older = isinstance(purpose_of(page.task.record), ForHistory)
        possible_ids = entry_ids.distinct(subscription.feed_id, feed.entries)
        # A long history would be loaded again for each of its pages, so an older page looks up only its own entries.
        if is_older and not subscription.is_history_whole:
            stored = entries.get(self._database, [key for ids in possible_ids for key in ids])
        else:
            stored = entries.of_feed(self._database, subscription.feed_id)
        in_feed = entry_ids.with_ids(possible_ids, stored)
        in_feed = entry_ids.with_former_ids(in_feed, stored)
        wanted = {key: entry for key, entry in in_feed.items() if self._is_wanted(entry)}
        seen = entries.seen_versions(self._database, self._crawl, wanted)

        changes = FeedChanges(drafts=[], rows=[], next_urls=[])
        for key, entry in wanted.items():
            known = stored.get(key)
            last_version = seen.get(key)
            row = self._row(page, subscription, key, entry, known, was_polled_before)
            if last_version is None or known is None or is_changed(entry, known, row.version, last_version, is_older):
                changes.drafts.append(Draft(EntryItem(row.item), row))
            elif last_version.digest is None:
                changes.rows.append(EntryBackfill(*row))
        if not is_older and (gone := deleted(feed, in_feed, stored)):
            changes.rows.append(DeletedEntries(gone))
        if self._run.plan.full_text:
            changes.next_urls.extend(_entry_pages(wanted, seen, subscription))
        self._add_older_page(page, feed, subscription, changes)
        return changes

    def _is_wanted(self, entry: Entry) -> bool:
        deny = self._run.plan.deny
        if has_email(entry.url) or (deny and re.search(deny, entry.url)):
            return False
        return not self._run.frontier.transaction.blocklist.covers(site_of(entry.url), entry.url)

    def _row(
        self,
        page: Page,
        subscription: Subscription,
        key: int,
        entry: Entry,
        known: StoredEntry | None,
        was_polled_before: bool,
    ) -> EntryRow:
        assert subscription.feed_id is not None
        now = self._run.context.clock.now()
        keeps_text = self._run.plan.text and not page.is_noindex
        enclosure = entry.enclosure.url if entry.enclosure and not has_email(entry.enclosure.url) else None
        digest = digest_of(entry.title, entry.author, entry.summary, entry.safe_content, enclosure)
        is_edited = known is not None and known.digest not in (None, digest)
        item = {
            "url": entry.url,
            "feed": subscription.address,
            "title": entry.title,
            "published": entry.published,
            "feed_title": subscription.name or subscription.title,
            "author": entry.author,
            "summary": None if page.is_noindex else entry.summary,
            "content": entry.safe_content if keeps_text else None,
            "enclosure": enclosure,
            "updated": updated_of(entry, known, is_edited, now),
        }
        item_digest = digest_of(digest, entry.url, entry.published, keeps_text, page.is_noindex)
        return EntryRow(
            id=key,
            feed_site=page.task.site.id,
            feed_id=subscription.feed_id,
            entry=entry,
            item=item,
            first_seen=known.first_seen if known else timestamp(now),
            date=date_of(entry, known, now, is_new_since_last_poll=was_polled_before),
            digest=digest,
            version=EntryVersion(item_digest, entry.updated or ""),
            text=entry.text if keeps_text else None,
            is_hidden=page.is_noindex,
        )

    def _add_older_page(self, page: Page, feed: Feed, subscription: Subscription, changes: FeedChanges) -> None:
        """A history is left at the first page that holds nothing new, unless its end has never been reached."""
        assert subscription.feed_id is not None
        record = page.task.record
        older = None if feed.complete else feed.next or feed.prev_archive
        target = target_of(older) if older else None
        is_past_the_end = not feed.entries and not feed.prev_archive  # some feeds offer empty pages for ever
        if not target or is_past_the_end:
            changes.rows.append(SubscriptionChange(subscription, subscription._replace(is_history_whole=True)))
            return
        if subscription.is_history_whole and not changes.drafts:
            return
        # A server that ignores the page number would lead on for ever, and never with anything new.
        purpose = purpose_of(record)
        stale_before = purpose.stale if isinstance(purpose, ForHistory) else 0
        stale = 0 if changes.drafts else stale_before + 1
        refusal = None
        if record.depth >= MAX_FEED_PAGES:
            refusal = Reason.NESTED_LISTS
        elif stale > MAX_STALE_PAGES:
            refusal = Reason.TRAP_REPEATS
        # Pages shift as posts are added, so they are read again. Archives do not change.
        version = self._version if changes.drafts and feed.next else None
        next_purpose = ForHistory(subscription.id, subscription.feed_id, subscription.address, stale)
        changes.next_urls.append(NextUrl(target, next_purpose, version, refusal))


def digest_of(*values: object) -> int:
    """Digests are stored, so they use the same hash as site ids, which never changes and fits a column."""
    return site_id(repr(values))


def _entry_pages(current: Mapping[int, Entry], seen: Collection[int], subscription: Subscription) -> list[NextUrl]:
    """The pages of the new entries, to fetch for their text. One that several entries link to is left out."""
    targets: dict[int, Target] = {}
    for key, entry in current.items():
        if not entry.is_episode and (target := target_of(entry.url)):
            targets[key] = target
    link_counts = Counter(target.id for target in targets.values())
    return [
        NextUrl(target, ForEntryText(subscription.id, key))
        for key, target in targets.items()
        if key not in seen and link_counts[target.id] == 1
    ]

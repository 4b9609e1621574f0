"""`feeds`: read OPML lists, feeds with their archives, and sitemaps. No other link is followed."""

from collections.abc import Iterator
from typing import Any

from scrapy.http import Request, Response
from scrapy.settings import BaseSettings
from xxhash import xxh3_64_hexdigest

from squicrawl.extract.document import Document
from squicrawl.extract.feed import Entry, Feed
from squicrawl.extract.html import Html
from squicrawl.extract.opml import Opml
from squicrawl.extract.sitemap import Sitemap
from squicrawl.frontier.records import Lead, Memo, Notes, StoredEntry, Visit
from squicrawl.items import EntryItem, PageItem
from squicrawl.model.text import has_email
from squicrawl.model.urls import id_within, origin_of, site_of, target_of
from squicrawl.plan import Plan
from squicrawl.search.boilerplate import plain
from squicrawl.spiders.pages import PageCrawl
from squicrawl.store import results

MAX_LIST_DEPTH = 8  # lists within lists, and indexes within indexes
MAX_FEED_PAGES = 10_000
MAX_STALE_PAGES = 50  # in a row with nothing new, on the way to an end never reached
# What a document was listed as. What it is, only its content tells.
SOURCE, FOUND, OLDER, SITEMAP, PAGE = "source", "found", "older", "sitemap", "page"
_DOCUMENT_PRIORITY, _PAGE_PRIORITY = 300, 1


class FeedsSpider(PageCrawl):
    name = "feeds"
    wants_feeds = True

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.set("DOWNLOAD_DELAY", 5.0, "spider")
        exporters = settings.getdict("FEED_EXPORTERS") | {"csv": "squicrawl.exports.FeedsCsvItemExporter"}
        settings.set("FEED_EXPORTERS", exporters, "spider")
        super().update_settings(settings)

    def check_plan(self, plan: Plan) -> None:
        plan.render = "never"

    def is_final(self, item: PageItem) -> bool:
        """A move is followed once, and the new address is asked from then on. 410 retires a feed."""
        return item["status"] == 410 or (item["status"] in (301, 308) and item["error"] == "redirect")

    def study(self, visit: Visit, item: PageItem, document: Document | None) -> None:
        lead, role = visit.lead, visit.lead.notes.get("role", SOURCE)
        lead.once = role == OLDER or "version" in lead.notes
        if isinstance(document, Html) and role != PAGE:
            if document.feeds or role != SOURCE:  # a home page with no feed is a page of its sitemap
                visit.text = None
            if role != SOURCE:
                item["indexed"], item["error"] = False, "not a feed"
        elif isinstance(document, Feed) and role not in (PAGE, SITEMAP):
            self._draft_entries(visit, document)
        elif isinstance(document, Sitemap) and document.is_cut:
            item["error"] = "cut at 50,000 entries"

    def _draft_entries(self, visit: Visit, feed: Feed) -> None:
        """Keep the entries that are new to this crawl, or have changed."""
        lead = visit.lead
        feed_id = lead.notes["feed_id"] = lead.notes.get("feed_id") or self._identity_of(lead)
        feed_url, is_older = lead.notes.get("feed", lead.url), lead.notes.get("role") == OLDER
        latest: dict[int, Entry] = {}
        for entry in feed.entries:
            key = id_within(feed_id, f"{feed_id} {entry.guid}")
            is_latest = key not in latest or (entry.updated or "") > (latest[key].updated or "")
            if is_latest and not has_email(entry.url) and site_of(entry.url) not in self.frontier.journal.blocked:
                latest[key] = entry
        known = results.memos(self.database, self.frontier.journal.run.crawl, [*latest, _history_id(feed_id)])
        visit.is_history_whole = known.get(_history_id(feed_id), {}).get("is_whole", False)
        for key, entry in latest.items():
            text = plain(entry.text) if self.plan.text and not visit.hides_text else None
            digest = xxh3_64_hexdigest(repr((feed_url, entry.url, entry.title, entry.published, text)).encode())
            memo = Memo(digest=digest, updated=entry.updated or "")
            if key not in known or _supersedes(memo, known[key], is_older):
                item = EntryItem(url=entry.url, feed=feed_url, title=entry.title, published=entry.published)
                visit.entry_drafts.setdefault(entry.url, []).append(StoredEntry(key, item, text, memo))
        if not is_older:
            visit.feed = feed_url
            visit.complete_feed = (feed_url, set(latest)) if feed.complete else None

    def _identity_of(self, lead: Lead) -> int:
        """The one that any crawl has given this feed, or else that of the URL that was first asked for it."""
        urls = [lead.url, *lead.notes.get("via", [])[:1]]
        keys = [target.id for url in urls if (target := target_of(url))]
        return results.feed_identity(self.database, [*keys, id_within(lead.site, lead.url)]) or keys[-1]

    def follow(self, visit: Visit, response: Response, document: Document) -> Iterator[Any]:
        role = visit.lead.notes.get("role", SOURCE)
        if role == PAGE:
            return
        if isinstance(document, Feed) and role != SITEMAP:
            yield from [draft.item.copy() for drafts in visit.entry_drafts.values() for draft in drafts]
            yield from self._older_page(visit, document)
            return
        visit.is_list = True
        if isinstance(document, Html):
            yield from self._discover(visit, document) if role == SOURCE else ()
        elif isinstance(document, Opml):
            for outline in document.outlines:
                yield from self._listed(visit, outline.feed or outline.include or outline.page, Notes(role=SOURCE))
        else:
            yield from self._sitemap_entries(visit, document)

    def _older_page(self, visit: Visit, feed: Feed) -> Iterator[Request]:
        """A chain is left at the first page that holds nothing new, unless its end has never been reached."""
        lead, has_news = visit.lead, bool(visit.entry_drafts)
        feed_id, older = lead.notes["feed_id"], None if feed.complete else feed.next or feed.prev_archive
        is_spent = not feed.entries and not feed.prev_archive  # some feeds go on offering empty pages for ever
        if not older or is_spent:
            visit.memos[_history_id(feed_id)] = Memo(is_whole=True)
        elif has_news or not visit.is_history_whole:
            notes = Notes(role=OLDER, feed=lead.notes.get("feed", lead.url), feed_id=feed_id)
            # A server that ignores the page number would lead on for ever, and never with anything new.
            if not has_news:
                notes["stale"] = lead.notes.get("stale", 0) + 1
            if has_news and feed.next:  # pages shift, so they are read again; archives do not change
                notes["version"] = f"{self.frontier.journal.run.pass_:09}"
            yield from self._listed(visit, older, notes)

    def _discover(self, visit: Visit, page: Html) -> Iterator[Request]:
        if page.feeds:
            yield from self._listed(visit, page.feeds[0].url, Notes(role=FOUND))
            return
        robots = self.frontier.robots.get(origin_of(page.url))
        for url in (robots.rules.sitemaps if robots else ()) or ["/sitemap.xml"]:
            yield from self._listed(visit, url, Notes(role=SITEMAP, site=visit.site.id))

    def _sitemap_entries(self, visit: Visit, sitemap: Sitemap | Feed) -> Iterator[Request]:
        """A sitemap speaks for its own site, and for the one whose robots.txt named it."""
        named_by = visit.lead.notes.get("site", visit.site.id)
        if isinstance(sitemap, Feed):
            sitemap = Sitemap(entries=[(entry.url, entry.updated or entry.published) for entry in sitemap.entries])
        for url, modified in sitemap.entries:
            notes = Notes(role=SITEMAP, site=named_by) if sitemap.is_index else Notes(role=PAGE)
            if modified:
                notes["version"] = modified
            yield from self._listed(visit, url, notes, sites=(named_by, visit.site.id))

    def _listed(self, visit: Visit, url: str | None, notes: Notes, sites: tuple[int, ...] = ()) -> Iterator[Request]:
        target = target_of(url, visit.lead.url) if url else None
        if target is None:
            return
        refusal, role = None, notes["role"]
        if sites and target.site not in sites:
            refusal = "listed by another site's sitemap"
        elif role != PAGE and visit.lead.depth >= (MAX_FEED_PAGES if role == OLDER else MAX_LIST_DEPTH):
            refusal = "too many lists within lists"
        elif notes.get("stale", 0) > MAX_STALE_PAGES:
            refusal = "trap: nothing new"
        elif visit.links is not None:
            visit.links.append(target)
        priority = _PAGE_PRIORITY if role == PAGE else _DOCUMENT_PRIORITY
        yield self.link(visit, target, priority, notes=notes, refusal=refusal, rule=0)


def _history_id(feed_id: int) -> int:
    return id_within(feed_id, f"history of {feed_id}")


def _supersedes(memo: Memo, known: Memo, is_older: bool) -> bool:
    """The latest `updated` wins. Where that does not decide, the feed's first page is right."""
    if memo["updated"] and known["updated"] and memo["updated"] != known["updated"]:
        return memo["updated"] > known["updated"]
    return not is_older and memo["digest"] != known["digest"]

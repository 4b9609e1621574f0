"""`feeds`: read OPML lists, feeds with their archives, and sitemaps. No other link is followed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from scrapy.settings import BaseSettings
from xxhash import xxh3_64_hexdigest

from squicrawl.engine.attempt import Draft
from squicrawl.engine.requests import link_request
from squicrawl.extract.feed import Entry, Feed
from squicrawl.extract.html import Html
from squicrawl.extract.opml import Opml
from squicrawl.extract.sitemap import Sitemap
from squicrawl.model.outcome import Ending, Row
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, Revisit, UrlRecord
from squicrawl.model.sites import SiteReport
from squicrawl.model.text import has_email
from squicrawl.model.urls import Target, id_within, origin_of, site_of, target_of
from squicrawl.seeds.arguments import COMMON
from squicrawl.spiders.base import BaseSpider, Parsed
from squicrawl.spiders.reading import Page, failed
from squicrawl.store import feeds, memos
from squicrawl.store.feeds import CompleteFeed, EntryRow, WholeHistory

MAX_LIST_DEPTH = 8  # lists within lists, and indexes within indexes
MAX_FEED_PAGES = 10_000
MAX_STALE_PAGES = 50  # in a row with nothing new, on the way to an end never reached
# What a document was listed as. What it is, only its content tells.
SOURCE, FOUND, OLDER, SITEMAP, PAGE = "source", "found", "older", "sitemap", "page"
_DOCUMENT_PRIORITY, _PAGE_PRIORITY = 300, 1
_ONCE = Revisit.NEVER, None


class Listed(NamedTuple):
    url: str | None
    own: dict[str, Any]
    version: str | None = None
    sites: tuple[int, ...] = ()  # that it may belong to, if not any


class FeedsSpider(BaseSpider):
    name = "feeds"
    arguments = (*COMMON, "full_text")
    wants_feeds = True

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.set("DOWNLOAD_DELAY", 5.0, "spider")
        super().update_settings(settings)

    def checked(self, plan: Plan) -> Plan:
        return replace(plan, render="never")

    def examine(self, page: Page) -> Parsed:
        parsed, document, role = super().examine(page), page.document, _own(page.task.record).get("role", SOURCE)
        outcome, status = parsed.outcome, page.response.status if page.response is not None else None
        if status == 410 or (status in (301, 308) and page.hop) or (outcome.is_indexed and role == OLDER):
            parsed = parsed._replace(outcome=(outcome := outcome._replace(schedule=_ONCE)))
        if role == PAGE or document is None or outcome.ending is not Ending.FETCHED:
            return parsed
        if isinstance(document, Feed) and role != SITEMAP:
            return self._read_feed(page, parsed, document)
        if isinstance(document, Html) and role != SOURCE:
            return Parsed(failed(page.task, Reason.NOT_A_FEED))
        parsed = parsed._replace(outcome=outcome._replace(is_list=True))
        if isinstance(document, Html):  # a home page with no feed is a page of its sitemap
            return self._follow(
                page, parsed._replace(text=None) if document.feeds else parsed, self._discover(page, document)
            )
        if isinstance(document, Opml):
            urls = (outline.feed or outline.include or outline.page for outline in document.outlines)
            return self._follow(page, parsed, (Listed(url, {"role": SOURCE}) for url in urls))
        if isinstance(document, Sitemap) and document.is_cut:
            parsed = parsed._replace(outcome=parsed.outcome._replace(reason=Reason.SITEMAP_CUT))
        return self._follow(page, parsed, _sitemap_entries(page.task.record, document))

    def _read_feed(self, page: Page, parsed: Parsed, feed: Feed) -> Parsed:
        """Keep the entries that are new to this crawl, or have changed."""
        record, own, run = page.task.record, _own(page.task.record), self.run
        feed_id = own.get("feed_id") or self._identity_of(record)
        feed_url, is_older = own.get("feed", record.url), own.get("role") == OLDER
        latest: dict[int, Entry] = {}
        for entry in feed.entries:
            key = id_within(feed_id, f"{feed_id} {entry.guid}")
            is_latest = key not in latest or (entry.updated or "") > (latest[key].updated or "")
            if (
                is_latest
                and not has_email(entry.url)
                and not run.frontier.sync.blocklist.covers(site_of(entry.url), entry.url)
            ):
                latest[key] = entry
        known = memos.get(run.database, run.context.run.crawl, [*latest, feeds.history_id(feed_id)])
        drafts = []
        for key, entry in latest.items():
            text = entry.text if run.plan.text and not page.hides_text else None
            digest = xxh3_64_hexdigest(repr((feed_url, entry.url, entry.title, entry.published, text)).encode())
            memo = {"digest": digest, "updated": entry.updated or ""}
            if key not in known or _supersedes(memo, known[key], is_older):
                item = {"url": entry.url, "feed": feed_url, "title": entry.title, "published": entry.published}
                drafts.append(Draft(dict(item), EntryRow(key, record.site, item, text, memo)))
        rows: list[Row] = [CompleteFeed(feed_id, feed_url, frozenset(latest))] if feed.complete and not is_older else []
        older, listed = None if feed.complete else feed.next or feed.prev_archive, []
        if not older or (not feed.entries and not feed.prev_archive):  # some feeds go on offering empty pages for ever
            rows.append(WholeHistory(feed_id, record.site))
        elif drafts or feeds.history_id(feed_id) not in known:
            # A server that ignores the page number would lead on for ever, and never with anything new.
            notes = {
                "role": OLDER,
                "feed": feed_url,
                "feed_id": feed_id,
                "stale": 0 if drafts else own.get("stale", 0) + 1,
            }
            # Pages shift, so they are read again; archives do not change.
            listed.append(Listed(older, notes, f"{run.context.run.pass_:09}" if drafts and feed.next else None))
        outcome = parsed.outcome._replace(
            record=record.noting(own=own | {"feed_id": feed_id}),
            rows=rows,
            report=None if is_older else SiteReport(page.title, feed_url),
        )
        return self._follow(page, parsed._replace(outcome=outcome, drafts=drafts), listed)

    def _identity_of(self, record: UrlRecord) -> int:
        """The one that any crawl has given this feed, or else that of the URL that was first asked for it."""
        keys = [target.id for url in [record.url, *record.notes.get("via", [])[:1]] if (target := target_of(url))]
        return feeds.identity(self.run.database, [*keys, id_within(record.site, record.url)]) or keys[-1]

    def _discover(self, page: Page, home: Html) -> Iterator[Listed]:
        if home.feeds:
            yield Listed(home.feeds[0].url, {"role": FOUND})
            return
        for url in self.run.frontier.robots.get(origin_of(home.url)).rules.sitemaps or ["/sitemap.xml"]:
            yield Listed(url, {"role": SITEMAP, "site": page.task.site.id})

    def _follow(self, page: Page, parsed: Parsed, listed: Iterable[Listed]) -> Parsed:
        record = page.task.record
        targets = ((target_of(each.url, record.url), each) for each in listed if each.url)
        judged = [(target, each, _refusal(record, target, each)) for target, each in targets if target]

        def requests() -> Iterator[Any]:
            for target, (_, own, version, _), refusal in judged:
                notes = Notes(is_listed=True, own=own, version=version) if version else Notes(is_listed=True, own=own)
                found = self.found(page, target=target, notes=notes, hint=None, refusal=refusal)
                yield link_request(target, found, _PAGE_PRIORITY if own["role"] == PAGE else _DOCUMENT_PRIORITY)

        outcome = parsed.outcome._replace(targets=[target for target, _, refusal in judged if not refusal])
        return parsed._replace(outcome=outcome, requests=requests())


def _own(record: UrlRecord) -> dict[str, Any]:
    return record.notes.get("own", {})


def _sitemap_entries(record: UrlRecord, sitemap: Sitemap | Feed) -> Iterator[Listed]:
    """A sitemap speaks for its own site, and for the one whose robots.txt named it."""
    named_by = _own(record).get("site", record.site)
    if isinstance(sitemap, Feed):
        sitemap = Sitemap(entries=[(entry.url, entry.updated or entry.published) for entry in sitemap.entries])
    own = {"role": SITEMAP, "site": named_by} if sitemap.is_index else {"role": PAGE}
    return (Listed(url, own, modified, (named_by, record.site)) for url, modified in sitemap.entries)


def _refusal(record: UrlRecord, target: Target, listed: Listed) -> Reason | None:
    role = listed.own["role"]
    if listed.sites and target.site not in listed.sites:
        return Reason.FOREIGN_SITEMAP
    if role != PAGE and record.depth >= (MAX_FEED_PAGES if role == OLDER else MAX_LIST_DEPTH):
        return Reason.NESTED_LISTS
    return Reason.TRAP_REPEATS if listed.own.get("stale", 0) > MAX_STALE_PAGES else None


def _supersedes(memo: dict[str, str], known: dict[str, str], is_older: bool) -> bool:
    """The latest `updated` wins. Where that does not decide, the feed's first page is right."""
    if memo["updated"] and known["updated"] and memo["updated"] != known["updated"]:
        return memo["updated"] > known["updated"]
    return not is_older and memo["digest"] != known["digest"]

"""What the answer to a poll means for the listed URL: a feed, a move, a list, a site, or a failure."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from squicrawl.engine.attempt import Draft
from squicrawl.engine.redirects import Hop
from squicrawl.engine.run import Run
from squicrawl.extract.feed import Feed
from squicrawl.extract.feed.records import Flaw
from squicrawl.extract.html import Html
from squicrawl.extract.opml import Opml, Outline
from squicrawl.extract.sitemap import Sitemap
from squicrawl.model.outcome import Ending, Outcome, StagedRow
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Memo, UrlRecord
from squicrawl.model.secrets import has_login, has_secret
from squicrawl.model.sites import SiteReport
from squicrawl.model.text import has_email
from squicrawl.model.urls import Target, id_within, origin_of, path_of, resolve, target_of
from squicrawl.spiders.feeds import health, sitemaps
from squicrawl.spiders.feeds.news import FeedReader, digest_of
from squicrawl.spiders.feeds.notes import Onward, Own, Role, own_of, role_of
from squicrawl.spiders.reading import Page, failed
from squicrawl.store import feeds, urls
from squicrawl.store.feeds import Kind, Members, Source

PERMANENT = (301, 308)
_UNPROVEN = (Kind.UNKNOWN, Kind.LISTED_AS_FEED, Kind.SITE)
_NAMES_A_FEED = re.compile(r"(?i)\b(?:feeds?|rss2?|atom|rdf)\b|\.xml\b")


class Verdict(NamedTuple):
    source: Source  # as it is now
    outcome: Outcome
    onward: Sequence[Onward] = ()
    drafts: Sequence[Draft] = ()
    rows: Sequence[StagedRow] = ()
    hop: Hop | None = None  # the redirect to follow


class Polls:
    def __init__(self, run: Run, reader: FeedReader, version: str) -> None:
        self._run, self._database, self._crawl = run, run.database, run.context.run.crawl
        self._reader, self._version = reader, version
        # What this run has decided, and may not have committed yet.
        self._source_of: dict[int, int] = {}
        self._feed_id_at: dict[int, int] = {}

    def judge(self, page: Page, source: Source) -> Verdict:
        outcome, is_found = page.outcome, role_of(page.task.record) is Role.FOUND
        is_open = source.kind in _UNPROVEN and not is_found
        if page.hop:
            return self._redirected(page, source, page.hop)
        if not outcome.is_indexed:
            return self._failed(page, source, outcome)
        match page.document:
            case None if outcome.ending is Ending.UNCHANGED:
                return Verdict(self._arrived(page, source), outcome)
            case Feed() as feed if source.kind is not Kind.LIST:
                return self._feed(page, source, feed)
            case Opml() as opml if is_open or source.kind is Kind.LIST:
                return self._list(page, source, opml)
            case Sitemap() as sitemap if is_open:
                return self._site(page, source, list(sitemaps.listed_in(page.task.record, sitemap)))
            case Html() as home if is_open or (source.kind is Kind.HOME and self._is_at_listed_url(page, source)):
                return self._home(page, source, home)
        return self._not_a_feed(page, source)

    def _feed(self, page: Page, before: Source, feed: Feed) -> Verdict:
        record, outcome = page.task.record, page.outcome
        feed.flaws[Flaw.HOLDS_EMAIL] = sum(has_email(entry.url) for entry in feed.entries)
        source = self._arrived(page, before._replace(feed_id=before.feed_id or self._identity_of(record)))._replace(
            kind=Kind.HOME if role_of(record) is Role.FOUND or before.kind is Kind.HOME else Kind.FEED,
            read_from=_id_of(record.url),
            title=page.title,
            home=feed.home if feed.home and not has_email(feed.home) else before.home,
            error=feed.error,
            deny=self._run.plan.deny,
        )
        memo = Memo(**outcome.memo or {})
        memo["feed_digest"] = digest_of(memo["kept"], page.hides_text, feed.next, feed.prev_archive, feed.entries)
        is_private = source.has_login or has_secret(source.url) or has_secret(source.address)
        report = None if is_private else SiteReport(page.title, source.address)  # a site's page shows its feed
        outcome = outcome._replace(reason=Reason.DAMAGED_FEED if feed.error else None, memo=memo, report=report)
        if feed.flaws[Flaw.CUT]:  # or a 304 would keep us from ever reading the rest
            outcome = _without_validators(outcome)
        if memo["feed_digest"] == (page.task.memo or {}).get("feed_digest"):
            return Verdict(source, outcome)
        news = self._reader.read(page, feed, source, was_polled_before=before.feed_id is not None)
        return Verdict(source, outcome, news.onward, news.drafts, news.rows)

    def _identity_of(self, record: UrlRecord) -> int:
        """The id that any crawl has given this feed, or else that of the URL that was first asked for it."""
        here, first = _id_of(record.url), _id_of(record.notes.get("via", [record.url])[0])
        return self._feed_id_at.setdefault(here, feeds.identity(self._database, [here, first]) or first)

    def _arrived(self, page: Page, source: Source) -> Source:
        """A move counts only now, when its target has proved to be what was listed."""
        polled, address = _leads_to(page.task.record)
        return health.sound(source)._replace(polled=polled, address=address)

    def _list(self, page: Page, source: Source, opml: Opml) -> Verdict:
        record, members, onward = page.task.record, {}, []
        for outline in opml.outlines:
            if outline.url and (target := target_of(outline.url, record.url)) and not has_email(target.url):
                members[target] = listed_source(target, outline, has_login(outline.url))
        known = feeds.get(self._database, self._crawl, [target.id for target in members])
        for target in members:
            member = known.get(target.id)
            if not member or not member.is_listed or member.is_retired:  # the others are polled anyway
                own = _poll_of(target.id, target)
                onward.append(Onward(target, own, self._version, sitemaps.nesting_refusal(record)))
        source = self._arrived(page, source)._replace(kind=Kind.LIST)
        return Verdict(source, page.outcome, onward, rows=[Members(source.id, list(members.values()))])

    def _home(self, page: Page, source: Source, home: Html) -> Verdict:
        """Its feed; failing that its sitemaps, unless a feed was meant."""
        if target := next(iter(home.feeds or home.feed_links), None):
            outcome = _without_validators(as_list(page))  # a 304 would not name the feed
            if twice := self._listed_too(source._replace(kind=Kind.HOME), target):
                return Verdict(twice, outcome)
            target = self._for_itself(source, target)
            own = own_of(page.task.record) | _poll_of(source.id, target) | Own(role=Role.FOUND, is_detour=False)
            return Verdict(source._replace(awaited=target.id), outcome, [Onward(target, own, self._version)])
        return self._sitemaps(page, source)

    def _sitemaps(self, page: Page, source: Source) -> Verdict:
        if source.kind in (Kind.LISTED_AS_FEED, Kind.HOME) or _NAMES_A_FEED.search(path_of(source.url)):
            return self._not_a_feed(page, source)
        record = page.task.record
        robots = self._run.frontier.robots.get(origin_of(record.url))
        return self._site(page, source, list(sitemaps.sitemaps_of(record, robots.rules.sitemaps)))

    def _site(self, page: Page, source: Source, onward: list[Onward]) -> Verdict:
        outcome = as_list(page)
        source = self._arrived(page, source)._replace(kind=Kind.SITE, error=outcome.reason and outcome.reason.value)
        return Verdict(source, outcome, onward)

    def _redirected(self, page: Page, source: Source, hop: Hop) -> Verdict:
        assert page.response is not None
        own = own_of(page.task.record)
        is_detour = own.get("is_detour", False) or page.response.status not in PERMANENT
        if twice := self._listed_too(source, hop.target):
            return Verdict(twice._replace(address=source.address) if is_detour else twice, page.outcome)
        target = self._for_itself(source, hop.target)
        leads_to = _leads_to(page.task.record) if is_detour else (target.id, target.url)
        own = own | Own(source=source.id, leads_to=leads_to, is_detour=is_detour)
        notes = hop.notes | {"own": dict(own), "version": max(hop.notes.get("version", ""), self._version)}
        return Verdict(
            source._replace(awaited=target.id), page.outcome._replace(targets=[target]), hop=Hop(target, notes)
        )

    def _listed_too(self, source: Source, target: Target) -> Source | None:
        """A feed that is listed itself is not read a second time for a URL that leads there."""
        other = feeds.get(self._database, self._crawl, [target.id]).get(target.id)
        if other and other.id != source.id and other.is_listed and other.read_from == other.id:
            return health.sound(source)._replace(address=other.url, polled=source.id, read_from=None)
        return None

    def _for_itself(self, source: Source, target: Target) -> Target:
        """Each listed URL needs its own answer, so a row of the frontier that serves another is not shared."""
        known = urls.get(self._database, self._crawl, [target.id]).get(target.id)
        user = own_of(known).get("source", known.id) if known else self._source_of.setdefault(target.id, source.id)
        if user == source.id and (known is None or role_of(known) in (Role.SOURCE, Role.FOUND)):
            return target
        return target._replace(id=id_within(target.site, f"{target.id} for {source.id}"))

    def _not_a_feed(self, page: Page, source: Source) -> Verdict:
        return self._failed(page, source, failed(page.task, Reason.NOT_A_FEED))

    def _failed(self, page: Page, source: Source, outcome: Outcome) -> Verdict:
        """A feed that fails where it had moved may be back at the listed URL, or be named there."""
        own = own_of(page.task.record)
        if own.get("is_second_try"):
            return Verdict(source._replace(awaited=None), outcome)
        source = health.failing(source, outcome.reason or Reason.NOT_A_FEED, self._run.context.clock.now())
        listed = target_of(source.url)
        if source.polled == source.id or listed is None:
            return Verdict(source._replace(address=source.url), outcome)
        own = _poll_of(source.id, listed) | Own(is_second_try=True)
        return Verdict(source, outcome, [Onward(listed, own, self._version)])

    @staticmethod
    def _is_at_listed_url(page: Page, source: Source) -> bool:
        record = page.task.record
        return role_of(record) is Role.SOURCE and _id_of(record.notes.get("via", [record.url])[0]) == source.id


def listed_source(target: Target, outline: Outline | None, has_login: bool) -> Source:
    """A URL that is new on the list, with what an OPML file says of it."""
    outline = outline or Outline()
    home = resolve(outline.page or "")
    source = Source.new(target.id, target.url, Kind.LISTED_AS_FEED if outline.feed else Kind.UNKNOWN)
    return source._replace(name=outline.name, home=None if has_email(home or "") else home, has_login=has_login)


def as_list(page: Page) -> Outcome:
    """Of a sitemap, or of a home page that names some: what it no longer names is dropped."""
    is_cut = isinstance(page.document, Sitemap) and page.document.is_cut
    return page.outcome._replace(is_list=True, reason=Reason.SITEMAP_CUT if is_cut else page.outcome.reason)


def _without_validators(outcome: Outcome) -> Outcome:
    return outcome._replace(memo=Memo(**outcome.memo or {}) | Memo(etag=None, modified=None))


def _leads_to(record: UrlRecord) -> tuple[int, str]:
    return own_of(record).get("leads_to", (record.id, record.url))


def _poll_of(source: int, target: Target) -> Own:
    return Own(source=source, leads_to=(target.id, target.url))


def _id_of(url: str) -> int:
    target = target_of(url)
    assert target is not None
    return target.id

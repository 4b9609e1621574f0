"""What the answer to a poll means for its subscription: a feed, a move, a list, a site, or a failure."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from squicrawl.engine.attempt import Draft
from squicrawl.engine.redirects import Hop, first_url
from squicrawl.engine.run import Run
from squicrawl.extract.feed import Feed
from squicrawl.extract.feed.records import FeedFlaw
from squicrawl.extract.html import Html
from squicrawl.extract.opml import Opml, Outline
from squicrawl.extract.sitemap import Sitemap
from squicrawl.model.feeds import Subscription, SubscriptionKind
from squicrawl.model.outcome import Ending, Outcome, StagedRow
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Memo, UrlRecord
from squicrawl.model.secrets import has_login
from squicrawl.model.sites import SiteFacts
from squicrawl.model.text import has_email
from squicrawl.model.urls import Target, id_within, origin_of, path_of, resolve, target_of
from squicrawl.policy import polling
from squicrawl.spiders.feeds import sitemaps
from squicrawl.spiders.feeds.changes import ChangeFinder, digest_of
from squicrawl.spiders.feeds.purposes import ForDeclaredFeed, ForPoll, NextUrl, purpose_of
from squicrawl.spiders.reading import Page, failed
from squicrawl.store.crawl import urls
from squicrawl.store.feeds import feeds
from squicrawl.store.feeds.feeds import ListContents

PERMANENT_REDIRECTS = (301, 308)
# A subscription of these kinds has never given a feed or a list, so its answer may still turn out to be anything.
_UNCONFIRMED_KINDS = (SubscriptionKind.UNKNOWN, SubscriptionKind.LISTED_AS_FEED, SubscriptionKind.SITE)
_FEED_PATH = re.compile(r"(?i)\b(?:feeds?|rss2?|atom|rdf)\b|\.xml\b")


class PollResult(NamedTuple):
    """What `PollReader` makes of one response."""

    subscription: Subscription  # as it is now
    outcome: Outcome
    next_urls: Sequence[NextUrl] = ()
    drafts: Sequence[Draft] = ()
    rows: Sequence[StagedRow] = ()
    redirect: Hop | None = None  # the redirect to follow


class PollReader:
    """Reads the responses to one run's polls, for `FeedsSpider`."""

    def __init__(self, run: Run, change_finder: ChangeFinder, version: str) -> None:
        self._run = run
        self._database = run.database
        self._crawl = run.context.run.crawl
        self._change_finder = change_finder
        self._version = version
        # What this run has decided of a URL, and may not have committed yet.
        self._subscription_by_url: dict[int, int] = {}
        self._feed_id_by_url: dict[int, int] = {}

    def read(self, page: Page, subscription: Subscription) -> PollResult:
        if page.redirect:
            return self._redirected(page, subscription, page.redirect)
        if not page.outcome.is_indexed:
            return self._failed(page, subscription, page.outcome)
        kind = subscription.kind
        may_be_anything = kind in _UNCONFIRMED_KINDS and not isinstance(_purpose(page), ForDeclaredFeed)
        may_be_home_page = may_be_anything or (kind is SubscriptionKind.HOME and _is_at_listed_url(page, subscription))
        match page.document:
            case None if page.outcome.ending is Ending.UNCHANGED:
                return PollResult(_after_success(page, subscription), page.outcome)
            case Feed() as feed if kind is not SubscriptionKind.LIST:
                return self._feed(page, subscription, feed)
            case Opml() as opml if may_be_anything or kind is SubscriptionKind.LIST:
                return self._list(page, subscription, opml)
            case Sitemap() as sitemap if may_be_anything:
                return _site_without_feed(page, subscription, list(sitemaps.listed_in(page.task.record, sitemap)))
            case Html() as home if may_be_home_page:
                return self._home_page(page, subscription, home)
        return self._not_a_feed(page, subscription)

    def _feed(self, page: Page, before: Subscription, feed: Feed) -> PollResult:
        record = page.task.record
        feed.flaws[FeedFlaw.HOLDS_EMAIL] = sum(has_email(entry.url) for entry in feed.entries)
        is_of_home_page = before.kind is SubscriptionKind.HOME or isinstance(_purpose(page), ForDeclaredFeed)
        subscription = _with_flaw(_after_success(page, before), feed.error)._replace(
            kind=SubscriptionKind.HOME if is_of_home_page else SubscriptionKind.FEED,
            feed_id=before.feed_id or self._assign_feed_id(record),
            read_from=_id_of(record.url),
            title=page.title,
            home=feed.home if feed.home and not has_email(feed.home) else before.home,
            deny=self._run.plan.deny,
        )
        memo = Memo(**page.outcome.memo or {})
        memo["feed_digest"] = digest_of(memo["kept"], page.is_noindex, feed.next, feed.prev_archive, feed.entries)
        # This makes it the site's feed, which the served pages show.
        site_facts = None if subscription.is_private else SiteFacts(subscription.address)
        outcome = structs.replace(
            page.outcome, reason=Reason.DAMAGED_FEED if feed.error else None, memo=memo, site_facts=site_facts
        )
        if feed.flaws[FeedFlaw.CUT]:  # a 304 would keep us from ever reading the rest
            outcome = _without_validators(outcome)
        last_memo = page.task.memo or Memo()
        if memo["feed_digest"] == last_memo.get("feed_digest"):
            return PollResult(subscription, outcome)
        changes = self._change_finder.find(page, feed, subscription, was_polled_before=before.feed_id is not None)
        return PollResult(subscription, outcome, changes.next_urls, changes.drafts, changes.rows)

    def _assign_feed_id(self, record: UrlRecord) -> int:
        """The id that any crawl has given this feed, or else that of the URL that was first asked for it."""
        here = _id_of(record.url)
        first = _id_before_redirects(record)
        feed_id = feeds.known_feed_id(self._database, [here, first]) or first
        return self._feed_id_by_url.setdefault(here, feed_id)

    def _list(self, page: Page, subscription: Subscription, opml: Opml) -> PollResult:
        """The list links to all its members. Only those that this run has not queued already are polled from here."""
        record = page.task.record
        members: dict[Target, Subscription] = {}
        for outline in opml.outlines:
            if outline.url and (target := target_of(outline.url, record.url)) and not has_email(target.url):
                members[target] = new_subscription(target, outline, has_login(outline.url))
        known = feeds.get(self._database, self._crawl, [target.id for target in members])
        already_polled = {key for key, member in known.items() if member.is_listed and not member.is_retired}
        next_urls = [
            NextUrl(target, _poll_at(target, target.id), self._version, sitemaps.nesting_refusal(record))
            for target in members
            if target.id not in already_polled
        ]
        return PollResult(
            _after_success(page, subscription)._replace(kind=SubscriptionKind.LIST),
            structs.replace(page.outcome, targets=list(members)),
            next_urls,
            rows=[ListContents(subscription.id, list(members.values()))],
        )

    def _home_page(self, page: Page, subscription: Subscription, home: Html) -> PollResult:
        """Go on to its feed. Failing that go on to its sitemaps, unless a feed was meant."""
        if feed := next(iter(home.feeds or home.feed_links), None):
            return self._declared_feed(page, subscription, feed)
        is_known_to_have_feed = subscription.kind in (SubscriptionKind.LISTED_AS_FEED, SubscriptionKind.HOME)
        if is_known_to_have_feed or _FEED_PATH.search(path_of(subscription.url)):
            return self._not_a_feed(page, subscription)
        record = page.task.record
        robots = self._run.frontier.robots.get(origin_of(record.url))
        return _site_without_feed(page, subscription, list(sitemaps.sitemaps_of(record, robots.rules.sitemaps)))

    def _declared_feed(self, page: Page, subscription: Subscription, feed: Target) -> PollResult:
        outcome = _without_validators(sitemaps.outcome_of_list(page))  # a 304 would not name the feed
        if duplicate := self._as_duplicate(subscription._replace(kind=SubscriptionKind.HOME), feed):
            return PollResult(duplicate, outcome)
        target = self._reserve_id(subscription, feed)
        purpose = ForDeclaredFeed(subscription.id, (target.id, target.url), is_second_try=_purpose(page).is_second_try)
        next_url = NextUrl(target, purpose, self._version)
        return PollResult(_with_awaited_url(subscription, target.id), outcome, [next_url])

    def _redirected(self, page: Page, subscription: Subscription, hop: Hop) -> PollResult:
        assert page.response is not None
        is_detour = _purpose(page).is_detour or page.response.status not in PERMANENT_REDIRECTS
        if duplicate := self._as_duplicate(subscription, hop.target):
            address = subscription.address if is_detour else duplicate.address
            return PollResult(duplicate._replace(address=address), page.outcome)
        target = self._reserve_id(subscription, hop.target)
        leads_to = _next_poll_url(page) if is_detour else (target.id, target.url)
        purpose = replace(_purpose(page), source=subscription.id, leads_to=leads_to, is_detour=is_detour)
        version = max(hop.notes.get("version", ""), self._version)
        notes = hop.notes | {"own": purpose.as_notes(), "version": version}
        outcome = structs.replace(page.outcome, targets=[target])
        return PollResult(_with_awaited_url(subscription, target.id), outcome, redirect=Hop(target, notes))

    def _as_duplicate(self, subscription: Subscription, target: Target) -> Subscription | None:
        """If the target is a feed that is listed itself, the subscription revised so as not to read it again."""
        other = feeds.get(self._database, self._crawl, [target.id]).get(target.id)
        if not other or other.id == subscription.id or not other.is_listed or other.read_from != other.id:
            return None
        poll = polling.after_success(subscription.poll, subscription.id)
        return subscription._replace(address=other.url, read_from=None, poll=poll)

    def _reserve_id(self, subscription: Subscription, target: Target) -> Target:
        """Each subscription needs its own answer, so a URL that is asked for anything else gets a second id."""
        if known := urls.get(self._database, self._crawl, [target.id]).get(target.id):
            purpose = purpose_of(known)
            is_its_own = isinstance(purpose, ForPoll) and purpose.source == subscription.id
        else:
            is_its_own = self._subscription_by_url.setdefault(target.id, subscription.id) == subscription.id
        if is_its_own:
            return target
        return target._replace(id=id_within(target.site, f"{target.id} for {subscription.id}"))

    def _not_a_feed(self, page: Page, subscription: Subscription) -> PollResult:
        return self._failed(page, subscription, failed(page.task, Reason.NOT_A_FEED))

    def _failed(self, page: Page, subscription: Subscription, outcome: Outcome) -> PollResult:
        if _purpose(page).is_second_try:  # the first try's failure is the one on record
            return PollResult(_with_awaited_url(subscription, None), outcome)
        now = self._run.context.clock.now()
        poll = polling.after_failure(subscription.poll, outcome.reason or Reason.NOT_A_FEED, now)
        listed = target_of(subscription.url)
        if poll.url_id == subscription.id or listed is None:
            return PollResult(subscription._replace(poll=poll, address=subscription.url), outcome)
        # A feed that fails where it had moved may be back at the listed URL, or be named there.
        second_try = replace(_poll_at(listed, subscription.id), is_second_try=True)
        return PollResult(subscription._replace(poll=poll), outcome, [NextUrl(listed, second_try, self._version)])


def new_subscription(target: Target, outline: Outline | None, was_listed_with_login: bool) -> Subscription:
    """A URL as its list gives it, with what an OPML file says of it."""
    outline = outline or Outline()
    home = resolve(outline.page or "")
    kind = SubscriptionKind.LISTED_AS_FEED if outline.feed else SubscriptionKind.UNKNOWN
    return Subscription.new(target.id, target.url, kind)._replace(
        name=outline.name,
        home=home if home and not has_email(home) else None,
        has_login=was_listed_with_login,
    )


def _site_without_feed(page: Page, subscription: Subscription, next_urls: list[NextUrl]) -> PollResult:
    """For a listed URL that has no feed, and is followed by its sitemaps instead."""
    outcome = sitemaps.outcome_of_list(page)
    site = _with_flaw(_after_success(page, subscription), outcome.reason and outcome.reason.value)
    return PollResult(site._replace(kind=SubscriptionKind.SITE), outcome, next_urls)


def _after_success(page: Page, subscription: Subscription) -> Subscription:
    """The subscription after a good answer. A redirect changes its address only now that the target has answered."""
    url_id, address = _next_poll_url(page)
    return subscription._replace(address=address, poll=polling.after_success(subscription.poll, url_id))


def _with_awaited_url(subscription: Subscription, url_id: int | None) -> Subscription:
    return subscription._replace(poll=subscription.poll._replace(awaited=url_id))


def _with_flaw(subscription: Subscription, flaw: str | None) -> Subscription:
    return subscription._replace(poll=subscription.poll._replace(error=flaw))


def _without_validators(outcome: Outcome) -> Outcome:
    return structs.replace(outcome, memo=Memo(**outcome.memo or {}) | Memo(etag=None, modified=None))


def _purpose(page: Page) -> ForPoll:
    purpose = purpose_of(page.task.record)
    assert isinstance(purpose, ForPoll)
    return purpose


def _next_poll_url(page: Page) -> tuple[int, str]:
    """The id and the URL to poll from now on: this page's own, unless a temporary redirect led here."""
    record = page.task.record
    return _purpose(page).leads_to or (record.id, record.url)


def _poll_at(target: Target, subscription_id: int) -> ForPoll:
    return ForPoll(subscription_id, leads_to=(target.id, target.url))


def _is_at_listed_url(page: Page, subscription: Subscription) -> bool:
    return not isinstance(_purpose(page), ForDeclaredFeed) and _id_before_redirects(page.task.record) == subscription.id


def _id_before_redirects(record: UrlRecord) -> int:
    return _id_of(first_url(record))


def _id_of(url: str) -> int:
    target = target_of(url)
    assert target is not None
    return target.id

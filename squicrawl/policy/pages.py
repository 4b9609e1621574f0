"""What the end of a request does to its page's record. `store.shared.pages` asks here, and saves the result."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from msgspec.structs import replace

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.pages import PageContent, PageRecord
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import id_within, twin_id

KEEP_FAILING_FOR = 30 * DAY  # a judgement: one bad day must not empty the index
GONE = frozenset((Reason.of(HTTPStatus.NOT_FOUND), Reason.of(HTTPStatus.GONE)))
# Reasons not to send a request that lie with the site, and so say something of a page that is stored.
REFUSED_BY_SITE = frozenset((Reason.FORBIDDEN, Reason.PRIVATE, Reason.ROBOTS_OUT_OF_REACH))
_PERMANENT_REDIRECTS = (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.PERMANENT_REDIRECT)
# The item's fields that tell of the request. Its title is content, which outlasts a failure.
_REQUEST_FIELDS = ("indexed", "status", "error", "fetched_at", "depth", "found_on")


def blank_record(outcome: Outcome, crawl: int) -> PageRecord:
    """The record that an outcome belongs in, as it is before any request.

    Twins share one record. Two kinds of response say nothing of that page, and so get records of their own: a redirect
    from one twin to another, and whatever is private to one crawl.
    """
    url = outcome.record
    if is_private(outcome):
        return PageRecord(private_id(url, crawl), url.site, url.url, is_private=True)
    shared_id = twin_id(url.url)
    if outcome.ending is Ending.REDIRECTED and shared_id in _redirect_link(outcome):
        return PageRecord(twin_redirect_id(url), url.site, url.url)
    return PageRecord(shared_id, url.site, url.url)


def is_private(outcome: Outcome) -> bool:
    """Whether it rests on one crawl's own login, request body or pipelines, and not on the web alone."""
    was_unindexed_by_pipeline = outcome.item is not None and outcome.reason is Reason.ITEM_DROPPED
    return outcome.is_private or was_unindexed_by_pipeline


def private_id(url: UrlRecord, crawl: int) -> int:
    return id_within(url.site, f"{url.id} in crawl {crawl}")


def twin_redirect_id(url: UrlRecord) -> int:
    return id_within(url.site, url.url)


def revised(page: PageRecord, outcome: Outcome, now: int) -> PageRecord:
    """The page's record after a request. A reading that keeps less than an earlier one erases nothing."""
    if outcome.item:
        page = _with_item(page, outcome.record.url, outcome.item.fields, outcome.item.extra)
    if page.is_private:
        return replace(page, title=_title_of(outcome))
    if outcome.content and (outcome.item or outcome.content.is_noindex):
        return _with_content(page, outcome.content, _title_of(outcome), now)
    if outcome.ending is Ending.UNCHANGED:
        return replace(page, failing_since=None, links_seen_at=now)
    if outcome.ending is Ending.REDIRECTED:
        return _redirected(page, outcome, now)
    if outcome.reason in (Reason.ITEM_DROPPED, Reason.CALLBACK_FAILED):  # the fault lies with the user's code
        return page
    return failed(page, outcome.reason, now)


def failed(page: PageRecord, reason: Reason | None, now: int) -> PageRecord:
    """A page that its site has withdrawn loses its content at once. Other trouble must last to do so."""
    if page.indexed or reason in REFUSED_BY_SITE:  # no item has told of this failure
        page = replace(page, indexed=False, status=None, error=reason and reason.value)
    page = replace(page, failing_since=page.failing_since or now)
    if reason in GONE or reason is Reason.FORBIDDEN or _has_failed_for_long(page, now):
        return _emptied(page)
    return page


def _title_of(outcome: Outcome) -> str | None:
    return outcome.item.fields["title"] if outcome.item else None


def _with_item(page: PageRecord, url: str, item: Mapping[str, Any], extra: str | None) -> PageRecord:
    fields = {name: item[name] for name in _REQUEST_FIELDS}
    if item["status"] == HTTPStatus.NOT_MODIFIED and item["indexed"]:
        fields["status"] = HTTPStatus.OK.value  # which is what a 304 stands for
    return replace(page, url=url, extra=extra, **fields)


def _with_content(page: PageRecord, content: PageContent, title: str | None, now: int) -> PageRecord:
    if content.links is not None:
        links: Mapping[int, int] = {link.id: link.site for link in content.links}
    else:
        links = {} if page.is_redirect else page.links
    may_keep_text = not content.is_noindex
    is_same = (content.body_hash, may_keep_text, links) == (page.body_hash, page.may_keep_text, page.links)
    return replace(
        page,
        failing_since=None,
        revision=page.revision if is_same else page.revision + 1,
        body_hash=content.body_hash,
        may_keep_text=may_keep_text,
        title=title,
        description=content.description,
        language=content.language or page.language,
        feed=content.feed,
        is_redirect=False,
        links_seen_at=now,
        links=links,
    )


def _redirected(page: PageRecord, outcome: Outcome, now: int) -> PageRecord:
    """A temporary redirect may be a notice of an outage, so for the text it counts as a failure."""
    if page.status in _PERMANENT_REDIRECTS or _has_failed_for_long(page, now):
        page = _emptied(page)
    return replace(
        page,
        indexed=False,
        failing_since=(page.failing_since or now) if page.may_keep_text else None,
        revision=page.revision + 1,
        body_hash=None,
        is_redirect=True,
        links_seen_at=now,
        links=_redirect_link(outcome),
    )


def _redirect_link(outcome: Outcome) -> dict[int, int]:
    return {twin_id(target.url): target.site for target in outcome.targets or ()}


def _has_failed_for_long(page: PageRecord, now: int) -> bool:
    return page.failing_since is not None and now - page.failing_since > KEEP_FAILING_FOR


def _emptied(page: PageRecord) -> PageRecord:
    return replace(
        page,
        revision=page.revision + 1,
        body_hash=None,
        may_keep_text=False,
        title=None,
        description=None,
        language=None,
        feed=None,
        is_redirect=False,
        links={},
    )

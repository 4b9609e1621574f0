"""From a response, or the lack of one, to how its request ended."""

import asyncio
from http import HTTPStatus
from typing import NamedTuple

from scrapy.http import Response
from xxhash import xxh3_64_intdigest

from squicrawl.engine.handler import reason_of
from squicrawl.engine.redirects import Hop
from squicrawl.engine.run import Run
from squicrawl.extract.directives import directives_for
from squicrawl.extract.document import Document
from squicrawl.extract.html import Html
from squicrawl.extract.markup import Unreadable
from squicrawl.frontier.frontier import Task
from squicrawl.middlewares.render import RENDERED
from squicrawl.model.outcome import Change, Ending, Outcome
from squicrawl.model.pages import PageContent, PageText
from squicrawl.model.reasons import MAY_PASS, REFUSALS, Reason
from squicrawl.model.records import Memo
from squicrawl.model.sites import SiteReport
from squicrawl.net.failures import Postponed
from squicrawl.net.responses import REDIRECTS, flaw_of, header
from squicrawl.policy.challenges import is_challenge, is_challenge_for_outage
from squicrawl.policy.manners import CUT_SHORT
from squicrawl.policy.merge import has_twin_to_try

_KEPT_WITH = (None, Reason.TOO_LARGE, Reason.NOT_RENDERED)
_CHALLENGE_HEADERS = (b"Cf-Mitigated", b"X-Amzn-Waf-Action")


class Page(NamedTuple):
    """What came of a request, before a spider has looked at it."""

    task: Task
    outcome: Outcome
    response: Response | None = None
    document: Document | None = None  # a page that failed may have one too, if part of it came
    title: str | None = None
    hop: Hop | None = None  # where it redirects to
    hides_text: bool = False
    hides_links: bool = False
    text: PageText | None = None  # if it is to be kept


def read_failure(run: Run, task: Task, error: BaseException) -> Page:
    if isinstance(error, Postponed | asyncio.CancelledError):
        return Page(task, Outcome(task.record, Ending.POSTPONED))
    reason = reason_of(error)
    if reason in REFUSALS:
        return Page(task, Outcome(task.record, Ending.SKIPPED, reason))
    may_retry = reason in MAY_PASS and not task.failure and run.manners.has_tries_left(task.record)
    if may_retry or has_twin_to_try(task.record, reason):
        return Page(task, Outcome(task.record, Ending.RETRY, reason))
    return Page(task, failed(task, reason))


async def read_response(run: Run, task: Task, response: Response) -> Page:
    record, status, flaw = task.record, response.status, flaw_of(response)
    is_passing = status in run.manners.retried_statuses or (status < 300 and flaw in CUT_SHORT)
    if is_passing and run.manners.has_tries_left(record):
        return Page(task, Outcome(record, Ending.RETRY, Reason.of(status) if status >= 300 else flaw), response)
    if status in REDIRECTS:
        hop = run.redirects.follow(record, response)
        if isinstance(hop, Reason):
            return Page(task, failed(task, hop), response)
        outcome = Outcome(record, Ending.REDIRECTED, Reason.REDIRECT, Memo(), [hop.target])
        return Page(task, outcome, response, hop=hop)
    if "has_cookies" in record.notes:
        run.redirects.end_chain(record)
    if status == HTTPStatus.NOT_MODIFIED and task.memo:
        return Page(task, Outcome(record, Ending.UNCHANGED, change=Change.NONE), response, title=task.memo.get("title"))
    if not 200 <= status < 300:
        return Page(task, failed(task, Reason.of(status)), response)
    try:
        document = await run.reader.read(response)
    except Unreadable as error:
        return Page(task, failed(task, flaw or error.reason), response)
    if document is None and not flaw and response.meta.get("any_body"):
        return Page(task, Outcome(record, Ending.FETCHED, memo=Memo()), response)
    if document is None or flaw is Reason.NOT_A_PAGE or (flaw and not isinstance(document, Html)):
        return Page(task, failed(task, flaw or Reason.NOT_A_PAGE), response)
    run.crash_guard.hold(record.id)
    page = _read_document(run, task, response, document, flaw)
    if isinstance(document, Html) and page.outcome.is_indexed and not page.hides_text:
        return page._replace(text=document.text)
    return page


def _read_document(run: Run, task: Task, response: Response, document: Document, flaw: Reason | None) -> Page:
    metas = document.directives if isinstance(document, Html) else ()
    said = directives_for(run.manners.agents, metas, dict.get(response.headers, b"X-Robots-Tag", ()))
    title = None if "noindex" in said else getattr(document, "title", None)
    memo = Memo(title=title, kept=run.plan.keeping, body_hash=xxh3_64_intdigest(response.body))
    if not flaw and RENDERED not in response.flags:  # an unchanged shell says nothing of what its scripts load
        memo["etag"], memo["modified"] = header(response, b"Etag"), header(response, b"Last-Modified")
    if flaw in _KEPT_WITH:
        outcome = Outcome(task.record, Ending.FETCHED, flaw, memo, targets=())
    else:
        outcome = failed(task, flaw or Reason.INCOMPLETE)
    return Page(task, outcome, response, document, title, None, "noindex" in said, "nofollow" in said)


def unless_challenge(page: Page) -> Page:
    """A challenge is a failure, whatever its status."""
    response, document = page.response, page.document
    if response is None or page.hop:
        return page
    if isinstance(document, Html):
        is_walled = is_challenge(document, response.body)
    elif page.outcome.ending is Ending.FAILED and response.status == HTTPStatus.SERVICE_UNAVAILABLE:
        is_walled = is_challenge_for_outage(response.body)
    else:
        return page
    if is_walled or not response.headers.keys().isdisjoint(_CHALLENGE_HEADERS):
        return Page(page.task, failed(page.task, Reason.CHALLENGE), response)
    return page


def failed(task: Task, reason: Reason) -> Outcome:
    """Its validators are forgotten, since its text may be too. It has changed if it was sound before."""
    return Outcome(task.record, Ending.FAILED, reason, Memo(), change=Change.CHANGED if task.memo else Change.NO_COPY)


def content_of(page: Page, outcome: Outcome, text: PageText | None) -> PageContent | None:
    """What a fetched page holds for its shared record. That has all its links, whatever the rules took."""
    if outcome.ending is not Ending.FETCHED or page.response is None:
        return None
    document = page.document
    site = outcome.record.site
    report = outcome.report or SiteReport()
    body_hash = xxh3_64_intdigest(page.response.body) >> 1  # to fit a signed column
    if not isinstance(document, Html):
        listed = [target for target in outcome.targets if target.site != site] if outcome.targets else None
        return PageContent(body_hash, page.hides_text, feed=report.feed, links=listed, text=text)
    leaving = () if page.hides_links else (link for link in document.links if link.site != site)
    return PageContent(
        body_hash,
        is_noindex=page.hides_text,
        description=None if page.hides_text else document.description,
        language=text.language if text else report.language,
        feed=document.feeds[0].url if document.feeds else None,
        links=[link for link in leaving if link not in document.unfollowed],
        text=text,
    )


def with_change(page: Page, outcome: Outcome, text: str | None) -> Outcome:
    """Tell whether a fetched page has changed. With no text kept, it is digested only once its bytes have."""
    last, memo = page.task.memo, outcome.memo
    if outcome.ending is not Ending.FETCHED or not memo:
        return outcome
    if last and last.get("body_hash") == memo["body_hash"]:
        return outcome._replace(memo=last | memo, change=Change.NONE)
    if text is None and last:
        text = page.document.raw_text if isinstance(page.document, Html) else str(memo["body_hash"])
    if text is None:
        return outcome
    links = sum([target.id for target in outcome.targets or ()])
    digest = xxh3_64_intdigest(f"{page.title} {links} {text}".encode(errors="replace"))
    change = (
        {None: Change.UNSURE, digest: Change.NONE}.get(last.get("digest"), Change.CHANGED) if last else Change.NO_COPY
    )
    return outcome._replace(memo=Memo(**memo, digest=digest), change=change)

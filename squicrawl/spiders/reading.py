"""Turn a response, or a failed download, into a `Page`: how its request ended, and the document that it held.

`BaseSpider` calls this before a spider examines the page, and again afterwards, to complete the outcome for the store.
"""

import asyncio
from http import HTTPStatus

from msgspec import Struct
from msgspec.structs import replace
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
from squicrawl.model.reasons import NOT_SENT, TEMPORARY_FAILURES, Reason
from squicrawl.model.records import Memo
from squicrawl.model.sites import SiteFacts
from squicrawl.net.failures import Postponed
from squicrawl.net.responses import REDIRECTS, flaw_of, header
from squicrawl.policy.challenges import is_challenge, is_challenge_for_outage
from squicrawl.policy.manners import CUT_SHORT
from squicrawl.policy.merge import has_twin_to_try

_TOLERATED_FLAWS = (Reason.TOO_LARGE, Reason.NOT_RENDERED)  # a page with one of these still counts as fetched
_CHALLENGE_HEADERS = (b"Cf-Mitigated", b"X-Amzn-Waf-Action")  # by which Cloudflare and AWS mark a challenge


class Page(Struct, frozen=True):
    """What came of a request, before a spider has looked at it."""

    task: Task
    outcome: Outcome
    response: Response | None = None
    document: Document | None = None  # a page that failed may have one too, if part of it came
    title: str | None = None
    redirect: Hop | None = None  # where it redirects to
    is_noindex: bool = False
    is_nofollow: bool = False
    text: PageText | None = None  # if it is to be kept


def read_failure(run: Run, task: Task, error: BaseException) -> Page:
    """Decide whether a request that got no response is postponed, skipped, tried again or failed."""
    if isinstance(error, Postponed | asyncio.CancelledError):
        return Page(task, Outcome(task.record, Ending.POSTPONED))
    reason = reason_of(error)
    if reason in NOT_SENT:
        return Page(task, Outcome(task.record, Ending.SKIPPED, reason))
    may_retry = reason in TEMPORARY_FAILURES and not task.failure and run.manners.has_tries_left(task.record)
    if may_retry or has_twin_to_try(task.record, reason):
        return Page(task, Outcome(task.record, Ending.RETRY, reason))
    return Page(task, failed(task, reason))


async def read_response(run: Run, task: Task, response: Response) -> Page:
    """Decide by its status how the request ended, and read the body of a successful one."""
    record = task.record
    status = response.status
    flaw = flaw_of(response)
    is_temporary_trouble = status in run.manners.retried_statuses or (status < 300 and flaw in CUT_SHORT)
    if is_temporary_trouble and run.manners.has_tries_left(record):
        reason = Reason.of(status) if status >= 300 else flaw
        return Page(task, Outcome(record, Ending.RETRY, reason), response)
    if status in REDIRECTS:
        return _read_redirect(run, task, response)
    if "has_cookies" in record.notes:
        run.redirects.end_chain(record)
    if status == HTTPStatus.NOT_MODIFIED and task.memo:
        outcome = Outcome(record, Ending.UNCHANGED, change=Change.NONE)
        return Page(task, outcome, response, title=task.memo.get("title"))
    if not 200 <= status < 300:
        return Page(task, failed(task, Reason.of(status)), response)

    try:
        document = await run.reader.read(response)
    except Unreadable as error:
        return Page(task, failed(task, flaw or error.reason), response)
    if document is None and not flaw and response.meta.get("any_body"):  # a file that the user's code asked for
        return Page(task, Outcome(record, Ending.FETCHED, memo=Memo()), response)
    # Part of an HTML page is still of use, but part of a feed, a list or a sitemap is not.
    if document is None or flaw is Reason.NOT_A_PAGE or (flaw and not isinstance(document, Html)):
        return Page(task, failed(task, flaw or Reason.NOT_A_PAGE), response)
    run.crash_guard.note_page(record.id)  # other pages may have been worked on during the await
    return _read_document(run, task, response, document, flaw)


def _read_redirect(run: Run, task: Task, response: Response) -> Page:
    hop = run.redirects.follow(task.record, response)
    if isinstance(hop, Reason):
        return Page(task, failed(task, hop), response)
    outcome = Outcome(task.record, Ending.REDIRECTED, Reason.REDIRECT, Memo(), targets=[hop.target])
    return Page(task, outcome, response, redirect=hop)


def _read_document(run: Run, task: Task, response: Response, document: Document, flaw: Reason | None) -> Page:
    """Apply the page's robots directives, and make the memo that its next fetch is compared with."""
    meta_tags = document.directives if isinstance(document, Html) else ()
    robots_headers = dict.get(response.headers, b"X-Robots-Tag", ())  # Headers' own lookup is slow on a miss
    directives = directives_for(run.manners.agents, meta_tags, robots_headers)
    is_noindex = "noindex" in directives
    is_nofollow = "nofollow" in directives
    title = None if is_noindex else getattr(document, "title", None)

    memo = Memo(title=title, kept=run.plan.read_options, body_hash=xxh3_64_intdigest(response.body))
    # A 304 would keep a flawed copy for ever, and says nothing of what a rendered page's scripts load.
    if not flaw and RENDERED not in response.flags:
        memo["etag"] = header(response, b"Etag")
        memo["modified"] = header(response, b"Last-Modified")

    if flaw is None or flaw in _TOLERATED_FLAWS:
        outcome = Outcome(task.record, Ending.FETCHED, flaw, memo, targets=())
    else:
        outcome = failed(task, flaw)
    text = document.text if isinstance(document, Html) and outcome.is_indexed and not is_noindex else None
    return Page(task, outcome, response, document, title, is_noindex=is_noindex, is_nofollow=is_nofollow, text=text)


def unless_challenge(page: Page) -> Page:
    """The page, or a failure if it is a challenge to bots, such as a CAPTCHA. That holds whatever its status."""
    response = page.response
    document = page.document
    if response is None or page.redirect:
        return page
    if isinstance(document, Html):
        looks_like_challenge = is_challenge(document, response.body)
    elif page.outcome.ending is Ending.FAILED and response.status == HTTPStatus.SERVICE_UNAVAILABLE:
        looks_like_challenge = is_challenge_for_outage(response.body)
    else:
        return page
    if looks_like_challenge or not response.headers.keys().isdisjoint(_CHALLENGE_HEADERS):
        return Page(page.task, failed(page.task, Reason.CHALLENGE), response)
    return page


def failed(task: Task, reason: Reason) -> Outcome:
    """The outcome of a request that failed. That is a change if the page was fetched before.

    Its memo is emptied: the store may drop the page's text, and a later 304 would not bring that back.
    """
    change = Change.CHANGED if task.memo else Change.NO_COPY
    return Outcome(task.record, Ending.FAILED, reason, Memo(), change=change)


def content_of(page: Page, outcome: Outcome, text: PageText | None) -> PageContent | None:
    """What a fetched page adds to the record that all crawls share. So its links do not depend on this one's rules."""
    if outcome.ending is not Ending.FETCHED or page.response is None:
        return None
    document = page.document
    site = outcome.record.site
    site_facts = outcome.site_facts or SiteFacts()
    body_hash = xxh3_64_intdigest(page.response.body) >> 1  # to fit a signed column
    if not isinstance(document, Html):
        listed = [target for target in outcome.targets if target.site != site] if outcome.targets else None
        return PageContent(body_hash, page.is_noindex, feed=site_facts.feed, links=listed, text=text)
    external_links = () if page.is_nofollow else (link for link in document.links if link.site != site)
    return PageContent(
        body_hash,
        is_noindex=page.is_noindex,
        description=None if page.is_noindex else document.description,
        language=text.language if text else site_facts.language,
        feed=document.feeds[0].url if document.feeds else None,
        links=[link for link in external_links if link not in document.unfollowed],
        text=text,
    )


def with_change_detected(page: Page, outcome: Outcome, text: str | None) -> Outcome:
    """The outcome, with whether the page has changed since its last fetch. `text` is its main text, if that is kept.

    A dynamic page has other bytes each time, so a digest of its title, links and text decides.
    """
    last_memo = page.task.memo
    memo = outcome.memo
    if outcome.ending is not Ending.FETCHED or not memo:
        return outcome
    if last_memo and last_memo.get("body_hash") == memo["body_hash"]:
        return replace(outcome, memo=last_memo | memo, change=Change.NONE)
    if text is None:
        if not last_memo:  # getting the text only for a digest is put off until the page's bytes have changed
            return outcome
        text = page.document.raw_text if isinstance(page.document, Html) else str(memo["body_hash"])
    link_sum = sum([target.id for target in outcome.targets or ()])  # the same in any order of the links
    digest = xxh3_64_intdigest(f"{page.title} {link_sum} {text}".encode(errors="replace"))
    return replace(outcome, memo=Memo(**memo, digest=digest), change=_change_since(last_memo, digest))


def _change_since(last_memo: Memo | None, digest: int) -> Change:
    if not last_memo:
        return Change.NO_COPY
    last_digest = last_memo.get("digest")
    if last_digest is None:
        return Change.UNSURE
    return Change.NONE if last_digest == digest else Change.CHANGED

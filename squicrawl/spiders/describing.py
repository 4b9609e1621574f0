"""What a page tells of its site."""

from http import HTTPStatus

from squicrawl.extract.feed import Feed
from squicrawl.extract.html import Html
from squicrawl.extract.language import language_of
from squicrawl.model.outcome import Ending
from squicrawl.model.reasons import Reason
from squicrawl.model.sites import SiteReport
from squicrawl.policy.challenges import is_challenge, is_challenge_for_outage
from squicrawl.policy.placeholders import MAX_MARKUP, Templates, template_of
from squicrawl.policy.states import is_front_door
from squicrawl.spiders.reading import Page, failed
from squicrawl.store.pages import StoredText

_TELLING_PAGES = 3  # a site's first, which may describe it until its front door is seen
_CHALLENGE_HEADERS = (b"Cf-Mitigated", b"X-Amzn-Waf-Action")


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


def report_of(page: Page, text: StoredText | None, templates: Templates) -> SiteReport:
    """This also notes the site's language in its history."""
    document, record, site = page.document, page.task.record, page.task.site
    if not isinstance(document, Html):
        return SiteReport(page.title, record.url if isinstance(document, Feed) else None)
    is_front = is_front_door(record, site.root)
    is_telling = is_front or site.queue.pages < _TELLING_PAGES
    description = document.description if is_telling and not page.hides_text else None
    language = None
    if is_front or not site.history.language:
        language = text.language if text else language_of(document.raw_text, is_raw=True) if is_telling else None
        site.history.language = language or site.history.language
    is_small = page.response is not None and len(page.response.body) <= MAX_MARKUP
    template = template_of(record.url, document) if is_small and (is_telling or not site.has_own_pages) else None
    copies = 0 if template is None else templates.count(template, site.root)
    is_own = template is None or (copies < 2 and site.last_template not in (None, template))
    site.last_template, site.has_own_pages = template, is_own and not is_front
    feed = document.feeds[0].url if document.feeds else None
    return SiteReport(page.title, feed, description, language, template, copies)

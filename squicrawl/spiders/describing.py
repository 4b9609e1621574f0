"""What a page tells of its site. `LinksSpider` asks, for each page that it keeps."""

from squicrawl.extract.feed import Feed
from squicrawl.extract.html import Html
from squicrawl.extract.language import language_of
from squicrawl.model.sites import SiteReport
from squicrawl.model.text import has_email
from squicrawl.policy.placeholders import Templates
from squicrawl.policy.states import is_front_door
from squicrawl.spiders.reading import Page

_TELLING_PAGES = 3  # a site's first, which may describe it until its front door is seen


def describe(page: Page, templates: Templates) -> SiteReport:
    """Note what the next pages of the site need to know, and report the rest for the store."""
    document = page.document
    record = page.task.record
    site = page.task.site
    if not isinstance(document, Html):
        is_feed = isinstance(document, Feed) and not has_email(record.url)
        return SiteReport(record.url if is_feed else None)
    is_front = is_front_door(record, site.root)
    is_telling = is_front or site.queue.pages < _TELLING_PAGES

    language = None
    if is_front or not site.history.language:
        if document.text:
            language = document.text.language
        elif is_telling:  # with `text=0`, only these few pages are worth detecting it
            language = language_of(document.raw_text, document.declared_language)
        if language:
            site.set_language(language)

    template = document.template if is_telling or not site.has_own_pages else None
    copies = 0 if template is None else templates.add_sighting(template, site.root)
    site.add_template(template, is_shared=copies > 1, is_front_door=is_front)
    return SiteReport(None, language, template, copies)

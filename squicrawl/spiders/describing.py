"""What a page tells of its site. `LinksSpider` asks, for each page that it keeps."""

from squicrawl.extract.feed import Feed
from squicrawl.extract.html import Html
from squicrawl.extract.language import language_of
from squicrawl.model.sites import SiteFacts
from squicrawl.model.text import has_email
from squicrawl.policy.placeholders import Templates
from squicrawl.policy.states import is_home_page
from squicrawl.spiders.reading import Page

_FIRST_PAGES = 3  # so many of a site's pages may describe it, besides its home page


def note_site_facts(page: Page, templates: Templates) -> SiteFacts:
    """Note the page's language and template on its site, for the next pages. Returns what the store is to keep."""
    document = page.document
    record = page.task.record
    site = page.task.site
    if not isinstance(document, Html):
        is_feed = isinstance(document, Feed) and not has_email(record.url)
        return SiteFacts(record.url if is_feed else None)
    is_home = is_home_page(record, site.root)
    describes_site = is_home or site.queue.pages < _FIRST_PAGES

    language = None
    if is_home or not site.history.language:
        if document.text:
            language = document.text.language
        elif describes_site:  # with `text=0`, only these few pages are worth detecting it
            language = language_of(document.raw_text, document.declared_language)
        if language:
            site.set_language(language)

    template = document.template if describes_site or not site.has_own_pages else None
    sites_with_template = 0 if template is None else templates.add_sighting(template, site.root)
    site.add_template(template, is_shared=sites_with_template > 1, is_home_page=is_home)
    return SiteFacts(None, language, template, sites_with_template)

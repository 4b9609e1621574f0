"""What search keeps of a parsed page: its text, language and date, and whether it is a list. `extract.html` asks."""

from turbohtml import Element, Node

from squicrawl.extract import main_text, published, text
from squicrawl.extract.head import Head
from squicrawl.extract.hrefs import HrefResolver
from squicrawl.extract.language import language_of
from squicrawl.extract.listing import LeadsAway, listing_of
from squicrawl.model.pages import PageText
from squicrawl.model.urls import Target, path_of


def take_page_text(page: Node, head: Head, leads_away: LeadsAway, canonical: str | None) -> tuple[PageText, list[str]]:
    """Also returns all the visible lines. Each step takes out of the tree what the next must not see."""
    head_date = published.date_in_head(head)
    body_dates = [] if head_date else published.dates_in_body(page, leads_away)  # before hidden ones are removed

    visible_lines = text.take_visible_lines(page)
    main_text.clear_landmarks(page)
    is_list, date = _kind_and_date(page, head, head_date, body_dates, leads_away)
    main, rest = main_text.take_main_text(page, visible_lines)
    language = language_of(text.without_code(main, page), head.language)
    return PageText(main, rest, language, date, canonical, is_list), visible_lines


def _kind_and_date(
    page: Node,
    head: Head,
    head_date: published.HeadDate | None,
    body_dates: list[published.BodyDate],
    leads_away: LeadsAway,
) -> tuple[bool, str | None]:
    """Whether the page is a list of posts, and if it is none, its own date."""
    if head_date and head_date.is_of_post:
        return False, head_date.date
    listing = listing_of(page, head.title, leads_away)
    if listing.is_whole_page:
        return True, None
    return False, head_date.date if head_date else published.own_date(body_dates, listing)


def leads_away_from(url: str, resolver: HrefResolver) -> LeadsAway:
    here = resolver.target_of(url)

    def leads_away(anchor: Element) -> bool:
        target = resolver.target_of(anchor.attr("href") or "#")
        return bool(here and target and target.site == here.site and _page_of(target) != _page_of(here))

    return leads_away


def _page_of(target: Target) -> str:
    """The same for `/a`, `/a/` and `/a/index.html`, by which a post's title may link to the post itself."""
    return path_of(target.url).removesuffix(".html").removesuffix("/index").rstrip("/")

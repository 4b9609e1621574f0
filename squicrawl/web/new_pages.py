"""The newest pages, as a page and as an Atom feed."""

from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

import bottle

from squicrawl.search.results import Result, newest_pages
from squicrawl.web.visit import Visit

PAGES_SHOWN = 50
# A site's first crawl makes all of its undated pages new at once, and they must not push out everyone else's.
MOST_PER_SITE_AND_DAY = 5
_PAGES_EXAMINED = 1000  # up to a second of work, which is cached


class NewPage(NamedTuple):
    """A page as the templates of `/new` get it."""

    url: str
    root: str
    title: str | None
    summary: str
    date: str  # in UTC, as RFC 3339 has it
    is_dated: bool  # if not, `date` is when it was first seen


def as_page(visit: Visit) -> str:
    return visit.render("new.html", pages=_new_pages(visit))


def as_atom(visit: Visit) -> str:
    feed = visit.render("new.xml", pages=_new_pages(visit))
    bottle.response.content_type = "application/atom+xml; charset=utf-8"
    return feed


def _new_pages(visit: Visit) -> list[NewPage]:
    results = visit.limits.cached(newest_pages, visit.database, _PAGES_EXAMINED, visit.members)
    pages = [_new_page(result) for result in results if visit.visibility.shows_url(result.url)]
    pages.sort(key=lambda page: page.date, reverse=True)
    return _limited_per_site_and_day(pages)[:PAGES_SHOWN]


def _new_page(result: Result) -> NewPage:
    """A page that claims a later date than its first sighting would otherwise stay on top until then."""
    first_seen = _in_utc(result.first_seen)
    date = min(_in_utc(result.published), first_seen) if result.published else first_seen
    summary = "".join(text for text, _ in result.snippet)
    return NewPage(result.url, result.root, result.title, summary, date, is_dated=result.published is not None)


def _in_utc(moment: str) -> str:
    parsed = datetime.fromisoformat(moment)
    in_utc = parsed.astimezone(UTC) if parsed.tzinfo else parsed
    return f"{in_utc:%Y-%m-%dT%H:%M:%SZ}"


def _limited_per_site_and_day(pages: list[NewPage]) -> list[NewPage]:
    counts: Counter[tuple[str, str]] = Counter()
    kept = []
    for page in pages:
        site_and_day = page.root, page.date[:10]
        counts[site_and_day] += 1
        if counts[site_and_day] <= MOST_PER_SITE_AND_DAY:
            kept.append(page)
    return kept

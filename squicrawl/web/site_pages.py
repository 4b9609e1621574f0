"""The list of sites, and a page for each."""

from http import HTTPStatus
from itertools import takewhile

from squicrawl.model.sites import SiteState
from squicrawl.model.text import without_email
from squicrawl.model.urls import target_of, typed_target
from squicrawl.store import crawls, directory, ways
from squicrawl.store.database import Database
from squicrawl.store.directory import MAX_LISTED, ListedSite, Order, Selection
from squicrawl.web.limits import Limits
from squicrawl.web.visit import Refusal, Visit

ROWS_PER_PAGE = 50
ROWS_IN_BRIEF = 12
_MAX_WORDS, _MAX_LOOKUP = 5, 300
_STATES = {state.name.lower(): state for state in SiteState}


class SitePages:
    def __init__(self) -> None:
        self._limits = Limits()

    def listing(self, visit: Visit) -> str:
        database, lookup = visit.database, visit.asked("q").strip()[:_MAX_LOOKUP]
        named = _named(visit, lookup)
        selection = Selection(
            root=named.root if named else None,
            words=() if named else tuple(lookup.split()[:_MAX_WORDS]),
            state=_STATES.get(visit.asked("state")),
            language=visit.asked("language") or None,
            linking_to=visit.asked("to") or None,
            linked_from=visit.asked("from") or None,
            order=next((order for order in Order if order == visit.asked("sort")), Order.LINKED),
            hides_blocked=visit.audience.is_public,
        )
        census = self._limits.kept(directory.census, database)
        ids, total = self._limits.kept(directory.listing, database, selection)
        pager = visit.pager(ROWS_PER_PAGE, len(ids))
        return visit.render(
            "sites.html",
            lookup=lookup,
            selection=selection,
            census=census,
            states={state: count for state, count in census.states.items() if not _is_hidden(visit, state)},
            sites=directory.with_ids(database, ids[pager.offset : pager.offset + ROWS_PER_PAGE]),
            total=total,
            listed=len(ids),
            pager=pager,
        )

    def site(self, visit: Visit, root: str) -> str:
        database, site = visit.database, _required(visit, root)
        with self._limits.bounded(database):
            entries, entry_count = directory.entries_of(database, site.id, ROWS_IN_BRIEF)
            details = {
                "way": _way_to(database, site),
                "inbound": directory.linking_to(database, site.id, ROWS_IN_BRIEF),
                "outbound": directory.linked_from(database, site.id, ROWS_IN_BRIEF),
                "outbound_count": directory.count_linked_from(database, site.id),
                "pages": directory.pages_of(database, site.id, ROWS_IN_BRIEF),
            }
        return visit.render("site.html", site=site, entries=entries, entry_count=entry_count, **details)

    def pages(self, visit: Visit, root: str) -> str:
        site = _required(visit, root)
        listed = min(site.pages, MAX_LISTED)
        pager = visit.pager(ROWS_PER_PAGE, listed)
        pages = directory.pages_of(visit.database, site.id, ROWS_PER_PAGE, pager.offset)
        return visit.render("site_pages.html", site=site, pages=pages, listed=listed, pager=pager)


def _is_hidden(visit: Visit, state: SiteState) -> bool:
    """Who has asked to be left out is not for the public to know."""
    return visit.audience.is_public and state is SiteState.BLOCKED


def _named(visit: Visit, name: str) -> ListedSite | None:
    """By its root, or any host or address of it."""
    site = directory.named(visit.database, name)
    if not site and (target := typed_target(name)):
        site = directory.named(visit.database, target.root)
    return site if site and not _is_hidden(visit, site.state) else None


def _required(visit: Visit, name: str) -> ListedSite:
    if not (site := _named(visit, name)):
        raise Refusal(HTTPStatus.NOT_FOUND, "No crawl has met a site of that name.")
    return site


def _way_to(database: Database, site: ListedSite) -> tuple[list[str], bool] | None:
    """The URLs up to the site's first, in the latest crawl that met it, and whether they begin at a seed."""
    home = target_of(site.url) if site.url else None
    for crawl in crawls.select(database):
        # Looking for the site's nearest URL means reading all of them, so its own address is tried first.
        if way := (home and ways.to_url(database, crawl.id, home)) or ways.to_site(database, crawl.id, site.id):
            outside = len(list(takewhile(lambda step: step.site != site.id, way.steps)))
            return [without_email(step.url) for step in way.steps[: outside + 1]], way.is_from_seed
    return None

"""The list of sites, a page for each, and a redirect to a random one. `web.app` routes here."""

import random
from http import HTTPStatus
from itertools import takewhile
from typing import Any, NamedTuple

import bottle

from squicrawl.model.sites import SiteState
from squicrawl.model.text import without_email
from squicrawl.model.urls import origin_of, path_of, site_id, target_of, typed_target
from squicrawl.store.crawl import crawls, nearness
from squicrawl.store.reports import directory, paths
from squicrawl.store.reports.directory import ListedSite, Order, SiteQuery
from squicrawl.web.errors import VisitorError
from squicrawl.web.visit import Visit

ROWS_PER_PAGE = 50
ROWS_IN_BRIEF = 12  # of each list on a site's own page
_MAX_LOOKUP_LENGTH = 300
_MAX_LOOKUP_WORDS = 5
_STATES = {state.name.lower(): state for state in SiteState}
_FAILING = (SiteState.DEAD, SiteState.WALLED)
_NOT_ANSWERING = (SiteState.DEAD, SiteState.UNTRIED)
_ORDERS = {order.value: order for order in Order}


class PathToSite(NamedTuple):
    """How a crawl came to a site, for its page."""

    urls: list[str]  # the last is the first on the site
    is_from_seed: bool  # if not, its start is no longer stored


def listing(visit: Visit) -> str:
    lookup = visit.parameter("q").strip()[:_MAX_LOOKUP_LENGTH]
    named = _find_site(visit, lookup)
    query = SiteQuery(
        root=named.root if named else None,
        words=() if named else tuple(lookup.split()[:_MAX_LOOKUP_WORDS]),
        state=_STATES.get(visit.parameter("state")),
        language=visit.parameter("language") or None,
        linking_to=visit.parameter("to") or None,
        linked_from=visit.parameter("from") or None,
        order=_ORDERS.get(visit.parameter("sort"), Order.LINKED),
    )
    census = visit.limits.cached(directory.census, visit.database, visit.visibility)
    ids, total = visit.limits.cached(directory.listing, visit.database, visit.visibility, query)
    pager = visit.pager(ROWS_PER_PAGE, len(ids))
    on_this_page = tuple(ids[pager.offset : pager.offset + ROWS_PER_PAGE])
    sites = visit.limits.cached(directory.visible_with_ids, visit.database, visit.visibility, on_this_page)
    return visit.render(
        "sites.html", lookup=lookup, query=query, census=census, sites=sites, total=total, listed=len(ids), pager=pager
    )


def site(visit: Visit, root: str) -> str:
    database = visit.database
    with visit.limits.bounded(database):
        shown = _require_site(visit, root)
        details = {
            "failure": directory.failure_of(database, shown.id) if shown.state in _FAILING else None,
            "has_failing_robots": shown.state in _NOT_ANSWERING and directory.has_failing_robots(database, shown.id),
            "path": _path_to(visit, shown),
            "evidence": _nearness_evidence(visit, shown),
            "inbound": directory.linking_to(database, visit.visibility, shown.id, ROWS_IN_BRIEF),
            "outbound": directory.linked_from(database, visit.visibility, shown.id, ROWS_IN_BRIEF),
            "entries": directory.entries_of(database, visit.visibility, shown.id),
            "pages": directory.pages_of(database, visit.visibility, shown.id),
        }
    return visit.render("site.html", site=shown, rows_in_brief=ROWS_IN_BRIEF, **details)


def pages(visit: Visit, root: str) -> str:
    with visit.limits.bounded(visit.database):
        shown = _require_site(visit, root)
        listed = directory.pages_of(visit.database, visit.visibility, shown.id)
    pager = visit.pager(ROWS_PER_PAGE, len(listed))
    on_this_page = listed[pager.offset : pager.offset + ROWS_PER_PAGE]
    return visit.render("site_pages.html", site=shown, pages=on_this_page, listed=len(listed), pager=pager)


def random_site(visit: Visit) -> Any:
    """A redirect to the home page of a site that is alive."""
    alive = visit.limits.cached(directory.listing, visit.database, visit.visibility, SiteQuery(state=SiteState.ALIVE))
    moved_away = visit.members.moved_away if visit.members else ()
    choices = [site for site in alive.ids if site not in moved_away]
    chosen = directory.with_ids(visit.database, [random.choice(choices)]) if choices else []
    if not chosen:
        raise VisitorError(HTTPStatus.NOT_FOUND, "No site has answered yet.")
    home = visit.visibility.without_secret(_home_page(visit, chosen[0]))
    return bottle.HTTPResponse(status=HTTPStatus.FOUND, headers={"Location": home, "Cache-Control": "no-store"})


def _home_page(visit: Visit, site: ListedSite) -> str:
    """A member's URL as it was listed, such as example.org/~ann/ on a shared site. Otherwise the top of the site."""
    answered = site.url or f"https://{site.root}/"
    listed = visit.members.home_pages(site.id) if visit.members else []
    if not listed:
        return f"{origin_of(answered)}/"
    home = random.choice(listed)
    # The list may name a form of the URL that does not answer, such as `https` for a site that has only `http`.
    twin = target_of(origin_of(answered) + path_of(home.url))
    return twin.url if twin and twin.id == home.id else home.url


def _find_site(visit: Visit, name: str) -> ListedSite | None:
    """By its root, or by any host or address of it."""
    target = typed_target(name)
    candidates = (site_id(name), target.site) if target else (site_id(name),)
    return next(iter(directory.visible_with_ids(visit.database, visit.visibility, candidates)), None)


def _require_site(visit: Visit, name: str) -> ListedSite:
    if found := _find_site(visit, name):
        return found
    message = "No member has that name." if visit.members else "No crawl has met a site of that name."
    raise VisitorError(HTTPStatus.NOT_FOUND, message)


def _path_to(visit: Visit, site: ListedSite) -> PathToSite | None:
    """In the latest crawl that met the site. Among members, only a path that leads from one to another is shown."""
    path = _stored_path(visit, site)
    if path is None:
        return None
    before_site = list(takewhile(lambda step: step.site != site.id, path.steps))
    sites_passed = {step.site for step in before_site}
    if visit.members and (not sites_passed or visit.members.sites_among(visit.database, sites_passed) != sites_passed):
        return None
    steps = path.steps[: len(before_site) + 1]
    return PathToSite([without_email(visit.visibility.without_secret(step.url)) for step in steps], path.is_from_seed)


def _stored_path(visit: Visit, site: ListedSite) -> paths.LinkPath | None:
    database = visit.database
    home = target_of(site.url) if site.url else None
    for crawl in _crawls_shown(visit):
        # Looking for the site's nearest URL means reading all of them, so its own address is tried first.
        if home and (path := paths.to_url(database, crawl, home)):
            return path
        if path := paths.to_site(database, crawl, site.id):
            return path
    return None


def _nearness_evidence(visit: Visit, site: ListedSite) -> nearness.NearnessEvidence | None:
    """In the latest crawl that has measured the site, unless it is a seed there."""
    measured = (nearness.evidence_for(visit.database, crawl, site.id) for crawl in _crawls_shown(visit))
    evidence = next(filter(None, measured), None)
    if evidence is None or evidence.is_seed:
        return None

    def visible(neighbours: list[nearness.NearNeighbour]) -> list[nearness.NearNeighbour]:
        shown = visit.visibility.sites_among(visit.database, [site_id(other.root) for other in neighbours])
        return [other for other in neighbours if site_id(other.root) in shown]

    return evidence._replace(links_to=visible(evidence.links_to), linked_from=visible(evidence.linked_from))


def _crawls_shown(visit: Visit) -> list[int]:
    """The one that ran last comes first."""
    return [visit.members.crawl] if visit.members else [crawl.id for crawl in crawls.select(visit.database)]

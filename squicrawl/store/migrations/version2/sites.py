"""Format 1's sites gain a state, by release 0.2.0's rules, as if their stored pages were fetched again in order.

It reads `frontier`, `blocks` and `outlinks` as format 2 has them.
"""

from http import HTTPStatus
from operator import attrgetter
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.progress import progress
from squicrawl.model.urls import host_of, path_of, target_of
from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.migrations.version2.cells import DOWNLOAD_ERROR, REASONS
from squicrawl.store.migrations.version2.links import read_outlinks, seconds_of
from squicrawl.store.schema import Schema

# `sites.state`
_UNTRIED = 0
_ALIVE = 1
_DEAD = 2
_MOVED = 3
_WALLED = 5
_FORBIDDEN = 6
_BLOCKED = 7

_BATCH = 2000
# How long a site that has answered before keeps its state through trouble that may pass.
_GRACE_PERIOD = 7 * 24 * 3600
_ROBOTS_REFUSAL = REASONS["forbidden by robots.txt"]
_ERRORS_WITH_AN_ANSWER = ("not a page", "too large", "not a feed")
_NO_ANSWER = range(REASONS["no such host"], REASONS["redirect"])
_REFUSALS = {401, 402, 403, 451}
_BROKEN_REDIRECTS = {REASONS[name] for name in ("redirect loop", "too many redirects", "bad redirect")}
_UNREACHABLE = {
    REASONS[name] for name in ("no such host", "connection refused", "cannot connect", "TLS failure", "bad certificate")
}
_LASTING = {*_UNREACHABLE, *_REFUSALS, _ROBOTS_REFUSAL, HTTPStatus.NOT_FOUND, HTTPStatus.GONE}


class _SiteRow(NamedTuple):
    """The columns of format 2's `sites` that pages decide, after its id and root."""

    id: int
    root: str
    state: int
    url: str | None
    moved_to: int | None
    last_seen: int | None


class _PageRow(NamedTuple):
    """The columns of format 1's `pages` that tell of a site."""

    site: int
    url: str
    indexed: bool
    status: int | None
    error: str | None
    fetched_at: str


def migrate(database: SqlDatabase, schema: Schema) -> None:
    rebuild(schema, "sites", kept("id, root, first_seen, inbound, title, feed, ready_at, delay, owner"), "id")
    rows = database.scan(", ".join(_PageRow._fields), "pages where true", "id")
    for pages in batches(progress(map(_PageRow._make, rows), "Upgrading the states of sites"), _BATCH):
        _replay(database, pages)
    forbidden = f"select site from frontier where reason = {_ROBOTS_REFUSAL}"
    database.query(f"update sites set state = {_FORBIDDEN} where state = {_UNTRIED} and id in ({forbidden})")
    _mark_blocked(database)


def _replay(database: SqlDatabase, pages: list[_PageRow]) -> None:
    columns = ", ".join(_SiteRow._fields)
    rows = database.query(f"select {columns} from sites where id in (?)", list({page.site for page in pages}))
    sites = {site.id: site for site in map(_SiteRow._make, rows)}
    for page in sorted(pages, key=attrgetter("fetched_at")):
        if page.site in sites:
            sites[page.site] = _after_page(database, sites[page.site], page)
    # Every row exists, so `first_seen` is never written. An insert needs it all the same.
    assignments = ", ".join(f"{name} = excluded.{name}" for name in ("state", "url", "moved_to", "last_seen"))
    revised = [(*site, 0) for site in sites.values()]
    database.put("sites", f"{columns}, first_seen", revised, f"(id) do update set {assignments}")


def _after_page(database: SqlDatabase, site: _SiteRow, page: _PageRow) -> _SiteRow:
    is_home = path_of(page.url) == "/" and host_of(page.url).removeprefix("www.") == site.root
    now = max(seconds_of(page.fetched_at), site.last_seen or 0)
    if page.indexed or page.error in _ERRORS_WITH_AN_ANSWER:
        return _after_answer(site, page.url, is_home, now)
    if page.error == "redirect":
        destination = _site_redirected_to(database, page.url)
        if destination is None:
            return site
        if is_home:
            return site._replace(state=_MOVED, url=page.url, moved_to=destination, last_seen=now)
        return _after_answer(site, page.url, is_home, now)
    reason = REASONS.get(page.error or "") or page.status or DOWNLOAD_ERROR
    state = _state_for(reason, is_home)
    if state is None or not _speaks_for_site(site, page.url, reason, is_home, now):
        return site
    return site._replace(state=state, moved_to=None)


def _after_answer(site: _SiteRow, url: str, is_home: bool, now: int) -> _SiteRow:
    """A site's address is its home page or, until that is seen, the first page that answered."""
    if site.state == _MOVED and not is_home:
        return site._replace(last_seen=now)
    address = url if is_home else site.url or url
    return site._replace(state=_ALIVE, url=address, moved_to=None, last_seen=now)


def _site_redirected_to(database: SqlDatabase, url: str) -> int | None:
    """None if the redirect stays on its site."""
    target = target_of(url)
    outlinks = read_outlinks(database, target.id) if target else None
    return next(iter(outlinks.targets.values())) if outlinks else None


def _state_for(reason: int, is_home: bool) -> int | None:
    """None for a failure that says nothing of a site, such as one missing page."""
    if reason == _ROBOTS_REFUSAL:
        return _FORBIDDEN
    if reason in _REFUSALS or reason == HTTPStatus.TOO_MANY_REQUESTS:
        return _WALLED
    if reason in _NO_ANSWER or reason >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return _DEAD
    is_http_status = reason >= HTTPStatus.CONTINUE
    if is_home and (is_http_status or reason in _BROKEN_REDIRECTS):
        return _DEAD
    return None


def _speaks_for_site(site: _SiteRow, url: str, reason: int, is_home: bool, now: int) -> bool:
    """Whether one URL's failure is enough to change its site's state."""
    if site.last_seen is None:
        return is_home or site.state == _UNTRIED
    is_its_address = url == site.url or (is_home and path_of(site.url or url) == "/")
    return (is_its_address and reason in _LASTING) or now - site.last_seen > _GRACE_PERIOD


def _mark_blocked(database: SqlDatabase) -> None:
    """Format 1 removed a blocked site with all its links. Format 2 keeps its name."""
    now = int(database.now())
    rows = [(site, root, now, _BLOCKED) for site, root in database.query("select site, root from blocks")]
    database.query("delete from sites where id in (select site from blocks)")
    database.put("sites", "id, root, first_seen, state", rows)

"""The sites of all crawls, for the pages that list and describe them."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from squicrawl.model.sites import EdgeKind, SiteState
from squicrawl.model.urls import site_id
from squicrawl.store import blocks, urls
from squicrawl.store.database import Database

MAX_LISTED = 5000
PAGE_COUNT = "(select count(*) from pages where site = sites.id and indexed = true)"
_NEIGHBOURS = "select {} from links where {} = ?"


class Order(StrEnum):
    LINKED = "linked"
    PAGES = "pages"
    NAME = "name"
    NEWEST = "newest"
    NEAREST = "nearest"


_ORDERS = {
    Order.LINKED: "inbound desc",
    Order.PAGES: f"case when last_seen is null then 0 else {PAGE_COUNT} end desc",
    Order.NAME: "root",
    Order.NEWEST: "first_seen desc",
    Order.NEAREST: "coalesce(nearness, 0) desc",
}


class ListedSite(NamedTuple):
    id: int
    root: str
    state: SiteState
    url: str | None  # the address that answered
    title: str | None
    description: str | None
    language: str | None
    feed: str | None
    inbound: int
    first_seen: int
    last_seen: int | None
    nearness: float | None
    moved_to: str | None
    pages: int


class Selection(NamedTuple):
    """Which sites to list. Each part that is given narrows it."""

    root: str | None = None
    words: tuple[str, ...] = ()  # each stands in the root or the title
    state: SiteState | None = None
    language: str | None = None
    linking_to: str | None = None  # a root
    linked_from: str | None = None
    order: Order = Order.LINKED
    hides_blocked: bool = False


class Listing(NamedTuple):
    ids: list[int]  # of the first MAX_LISTED
    total: int


class Census(NamedTuple):
    states: dict[SiteState, int]
    languages: dict[str, int]  # the commonest first
    has_nearness: bool


class Neighbour(NamedTuple):
    root: str
    title: str | None
    pages: int  # that hold the link
    is_redirect: bool


class Page(NamedTuple):
    url: str
    title: str | None
    published: str | None = None


def with_ids(database: Database, ids: list[int]) -> list[ListedSite]:
    """In the order given, less any that have gone."""
    moved_to = "(select root from sites other where other.id = sites.moved_to)"
    sql = f"select {', '.join(ListedSite._fields[:-2])}, {moved_to}, {PAGE_COUNT} from sites where id in (?)"
    found = {
        key: ListedSite(key, root, SiteState(state), *rest) for key, root, state, *rest in database.query(sql, ids)
    }
    return [found[key] for key in ids if key in found]


def named(database: Database, root: str) -> ListedSite | None:
    return next(iter(with_ids(database, [site_id(root)])), None)


def listing(database: Database, selection: Selection) -> Listing:
    """It may read every site, since an index for each order would slow every crawl."""
    conditions = [("true", []), *_conditions(database, selection)]
    source = f"from sites where {' and '.join(sql for sql, _ in conditions)}"
    parameters = [value for _, values in conditions for value in values]
    sql = f"select id {source} order by {_ORDERS[selection.order]}, root limit {MAX_LISTED}"
    ids = [key for (key,) in database.query(sql, *parameters)]
    return Listing(ids, len(ids) if len(ids) < MAX_LISTED else database.value(f"select count(*) {source}", *parameters))


def _conditions(database: Database, selection: Selection) -> Iterable[tuple[str, list[object]]]:
    if selection.root:
        yield "id = ?", [site_id(selection.root)]
    if selection.hides_blocked:
        yield f"state <> {SiteState.BLOCKED}", []
    if selection.state is not None:
        yield f"state = {selection.state}", []
    if selection.language:
        yield "language = ?", [selection.language]
    if selection.linking_to:
        yield f"id {database.among(_NEIGHBOURS.format('source', 'target'))}", [site_id(selection.linking_to)]
    if selection.linked_from:
        yield f"id {database.among(_NEIGHBOURS.format('target', 'source'))}", [site_id(selection.linked_from)]
    # SQLite folds the case of ASCII letters only, so a word with others is sought in each of its usual forms.
    for word in selection.words:
        forms = [word.lower()] if word.isascii() else [word.lower(), word.title(), word.upper(), word]
        holds = "root like ? escape '!'" + " or lower(title) like lower(?) escape '!'" * len(forms)
        yield f"({holds})", [_anywhere(form) for form in (forms[0], *forms)]


def _anywhere(word: str) -> str:
    return "%{}%".format(word.replace("!", "!!").replace("%", "!%").replace("_", "!_"))


def census(database: Database) -> Census:
    """It reads every site."""
    counts = ", ".join(f"count(*) filter (where state = {state})" for state in SiteState)
    near, *states = database.query(f"select count(nearness), {counts} from sites")[0]
    sql = "select language, count(*) from sites where language is not null group by 1 order by 2 desc, 1"
    present = {state: count for state, count in zip(SiteState, states, strict=True) if count}
    return Census(present, dict(database.query(sql)), near > 0)


def edition(database: Database) -> tuple[object, ...]:
    """It changes when the database is replaced, a crawl is added or dropped, or a site is blocked."""
    first_run = database.value("select started_at from runs order by id limit 1")
    return first_run, blocks.edition(database), *database.query("select id from crawls order by id")


def linking_to(database: Database, site: int, most: int) -> list[Neighbour]:
    return _neighbours(database, "source", "target", site, most)


def linked_from(database: Database, site: int, most: int) -> list[Neighbour]:
    return _neighbours(database, "target", "source", site, most)


def _neighbours(database: Database, far: str, near: str, site: int, most: int) -> list[Neighbour]:
    """Those with the most links first. Of a great many, only the first MAX_LISTED are compared."""
    sql = f"""
        select root, title, edges.pages, kind
        from (select {far}, pages, kind from links where {near} = ? limit {MAX_LISTED}) edges cross join sites
        where id = {far} order by edges.pages desc, inbound desc, root limit ?"""
    rows = database.query(sql, site, most)
    return [Neighbour(root, title, pages, kind == EdgeKind.REDIRECT) for root, title, pages, kind in rows]


def count_linked_from(database: Database, site: int) -> int:
    return int(database.value("select count(*) from links where source = ?", site))


def pages_of(database: Database, site: int, most: int, offset: int = 0) -> list[Page]:
    """Those nearest a seed first, of the first MAX_LISTED."""
    some = f"select url, title, depth from pages where site = ? and indexed = true limit {MAX_LISTED}"
    sql = f"select url, title from ({some}) own order by depth, url limit ? offset ?"
    return [Page(*row) for row in database.query(sql, site, most, offset)]


def entries_of(database: Database, site: int, most: int) -> tuple[list[Page], int]:
    """The newest in the site's feeds, and how many there are. An entry's id lies in the range of its feed's site."""
    sql = """
        select url, title, published, count(*) over () from entries where id between ? and ? and feed_site = ?
        order by coalesce(published, '') desc, url limit ?"""
    rows = database.query(sql, *urls.bounds_of(site), most)
    return [Page(*row[:-1]) for row in rows], rows[0][-1] if rows else 0

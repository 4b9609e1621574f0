"""The table `feeds`: the URLs on a crawl's list, and the state of each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from squicrawl.model.reasons import Reason
from squicrawl.model.urls import site_of
from squicrawl.policy.blocks import Blocklist
from squicrawl.store import entries
from squicrawl.store.database import Database, Row
from squicrawl.store.packing import pack_ids, unpack_ids

GONE = Reason.of(410).value
# SQL for the date of a feed's newest entry, in a query of the table `feeds`.
LAST_ENTRY = "(select nullif(max(date), '') from entries e where e.feed_id = feeds.feed_id)"


class Kind(IntEnum):
    """What a listed URL has proved to be. Once that is a feed or a list, anything else there is a failure."""

    UNKNOWN = 0
    LISTED_AS_FEED = 1
    FEED = 2
    HOME = 3  # a page that names a feed
    LIST = 4
    SITE = 5  # a sitemap, or a page that leads to one


class Source(NamedTuple):
    id: int
    url: str
    address: str
    polled: int
    kind: Kind = Kind.UNKNOWN
    is_seed: bool = False
    is_listed: bool = True
    is_retired: bool = False
    awaited: int | None = None
    feed_id: int | None = None
    read_from: int | None = None
    title: str | None = None
    home: str | None = None
    is_history_whole: bool = False
    error: str | None = None
    failing_since: int | None = None
    retry_at: int | None = None
    reported_at: int | None = None
    name: str | None = None
    has_login: bool = False
    deny: str | None = None

    @classmethod
    def new(cls, key: int, url: str, kind: Kind = Kind.UNKNOWN) -> "Source":
        return cls(key, url, url, key, kind)


_COLUMNS = ", ".join(Source._fields)


class Update(NamedTuple):
    """Only what has changed, since a feed and its older pages may share a commit."""

    id: int
    columns: Mapping[str, Any]

    @classmethod
    def between(cls, before: Source, after: Source) -> list["Update"]:
        changed = {name: new for name, old, new in zip(Source._fields, before, after, strict=True) if old != new}
        return [cls(before.id, changed)] if changed else []

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["Update"]) -> None:
        for key, columns in rows:
            assignments = ", ".join(f"{name} = ?" for name in columns)
            values = (+value if isinstance(value, Kind) else value for value in columns.values())
            database.query(f"update feeds set {assignments} where crawl = ? and id = ?", *values, crawl, key)
            if "address" in columns:
                feed_id = "select feed_id from feeds where crawl = ? and id = ?"
                database.query(
                    f"update entries set feed = ? where feed_id = ({feed_id})", columns["address"], crawl, key
                )


class Members(NamedTuple):
    """What a list names now."""

    id: int
    sources: Sequence[Source]

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["Members"]) -> None:
        for key, sources in rows:
            add(database, crawl, sources)
            set_members(database, crawl, key, [source.id for source in sources])
        relist(database, crawl)


def of_crawl_sql(crawl: int | None) -> str:
    """A condition for the rows of one crawl, or of all."""
    return "true" if crawl is None else f"crawl = {crawl:d}"


def get(database: Database, crawl: int, keys: Collection[int]) -> dict[int, Source]:
    rows = database.query(f"select {_COLUMNS} from feeds where crawl = ? and id in (?)", crawl, list(keys))
    return {row[0]: _source(row) for row in rows}


def of_crawl(database: Database, crawl: int) -> list[Source]:
    return [*map(_source, database.query(f"select {_COLUMNS} from feeds where crawl = ?", crawl))]


def put(database: Database, crawl: int, sources: Iterable[Source]) -> None:
    rows = [(crawl, *source._replace(kind=+source.kind)) for source in sources]  # type: ignore[arg-type]
    database.put("feeds", f"crawl, {_COLUMNS}", rows)


def add(database: Database, crawl: int, sources: Sequence[Source]) -> None:
    """Add the new ones, and note what their list now says of the others."""
    new = {source.id: source for source in sources}
    for known in get(database, crawl, new).values():
        listed = new.pop(known.id)
        Update.save(
            database, crawl, Update.between(known, known._replace(name=listed.name, has_login=listed.has_login))
        )
    if new:
        put(database, crawl, new.values())
        # If a redirect led to one before, it is fetched in full, as a 304 would not tell its kind.
        forget_validators(database, crawl, list(new))


def forget_validators(database: Database, crawl: int, keys: list[int]) -> None:
    database.query("update memos set notes = null where crawl = ? and id in (?)", crawl, keys)


def set_members(database: Database, crawl: int, key: int, members: Sequence[int]) -> None:
    database.query("update feeds set members = ? where crawl = ? and id = ?", pack_ids(members), crawl, key)


def set_seeds(database: Database, crawl: int, seeds: Sequence[Source]) -> None:
    add(database, crawl, seeds)
    _set_flag(database, crawl, "is_seed", {seed.id for seed in seeds})
    relist(database, crawl)


def relist(database: Database, crawl: int) -> None:
    """Mark what the seeds lead to, through any depth of lists."""
    lists = database.query("select id, members from feeds where crawl = ? and members is not null", crawl)
    members = defaultdict(tuple[int, ...], {key: unpack_ids(packed) for key, packed in lists})
    listed = reached = _flagged(database, crawl, "is_seed")
    while reached := {member for key in reached for member in members[key]} - listed:
        listed |= reached
    _set_flag(database, crawl, "is_listed", listed)


def _flagged(database: Database, crawl: int, flag: str) -> set[int]:
    return {key for (key,) in database.query(f"select id from feeds where crawl = ? and {flag}", crawl)}


def _set_flag(database: Database, crawl: int, flag: str, keys: set[int]) -> None:
    if changed := keys ^ _flagged(database, crawl, flag):
        database.query(f"update feeds set {flag} = not {flag} where crawl = ? and id in (?)", crawl, list(changed))


def identity(database: Database, keys: list[int]) -> int | None:
    """The id that any crawl has given to a feed at one of these URLs."""
    read_there = "select feed_id from feeds where read_from in (?) order by crawl"
    listed_there = """
        select feed_id from crawls c cross join feeds f where f.crawl = c.id and f.id in (?) and feed_id is not null"""
    found: int | None = database.value(read_there, keys) or database.value(listed_there, keys)
    return found


def remove_blocked(database: Database, blocklist: Blocklist) -> list[int]:
    """Remove the entries at blocked URLs or from blocked feeds, and return their ids. The feeds stay on their lists."""

    def is_blocked(url: str) -> bool:
        return blocklist.covers(site_of(url), url)

    clear = "update feeds set title = null, home = null, is_history_whole = false where crawl = ? and id = ?"
    for crawl, key, address in database.query("select crawl, id, address from feeds"):
        if is_blocked(address):
            database.query(clear, crawl, key)
    stored = database.scan("id, url, feed", "entries where true", "id")
    removed = [key for key, url, feed in stored if is_blocked(url) or is_blocked(feed)]
    entries.remove(database, removed)
    return removed


def entry_ids(database: Database, crawl: int) -> Iterator[int]:
    held = "entries where feed_id in (select feed_id from feeds where crawl = ?)"
    return (key for (key,) in database.scan("id", held, "id", crawl))


def drop(database: Database, crawl: int) -> list[int]:
    """Remove a crawl's feeds, and the entries that no other crawl holds. Returns the ids of those."""
    held = "select feed_id from feeds where crawl {} ? and feed_id is not null"
    sql = f"select id from entries where feed_id in ({held.format('=')} except {held.format('<>')})"
    removed = [key for (key,) in database.query(sql, crawl, crawl)]
    entries.remove(database, removed)
    database.query("delete from feeds where crawl = ?", crawl)
    return removed


def _source(row: Row) -> Source:
    return Source._make((*row[:4], Kind(row[4]), *row[5:]))

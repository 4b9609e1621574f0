"""The tables `feeds` and `polls`: each crawl's subscriptions. The `feeds` spider reads and revises them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple

from squicrawl.model.feeds import Poll, Subscription, SubscriptionKind
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import site_of
from squicrawl.policy.blocks import Blocklist
from squicrawl.store.crawl import memos
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.feeds import entries
from squicrawl.store.packing import pack_ids, unpack_ids

GONE = Reason.of(HTTPStatus.GONE).value  # as the column `error` has it
WITH_POLLS = "feeds join polls using (crawl, id)"
# SQL for the date of a feed's newest entry, in a query of the table `feeds`.
LAST_ENTRY = "(select nullif(max(date), '') from entries e where e.feed_id = feeds.feed_id)"

_FIELDS = [name for name in Subscription._fields if name != "poll"]
_POLL_COLUMNS = ", ".join(Poll._fields)
_SELECT = f"select {', '.join(_FIELDS)}, {_POLL_COLUMNS} from {WITH_POLLS}"


class SubscriptionChange(NamedTuple):
    """A subscription's revision, staged for the commit."""

    before: Subscription
    after: Subscription

    @staticmethod
    def save(database: SqlDatabase, crawl: int, rows: Sequence["SubscriptionChange"]) -> None:
        for before, after in rows:
            update(database, crawl, before, after)


class ListContents(NamedTuple):
    """What an OPML list names now, staged for the commit."""

    id: int
    members: Sequence[Subscription]

    @staticmethod
    def save(database: SqlDatabase, crawl: int, rows: Sequence["ListContents"]) -> None:
        for key, members in rows:
            _add(database, crawl, members)
            packed = pack_ids([member.id for member in members])
            database.query("update feeds set members = ? where crawl = ? and id = ?", packed, crawl, key)
        _mark_listed(database, crawl)


def get(database: SqlDatabase, crawl: int, keys: Collection[int]) -> dict[int, Subscription]:
    rows = database.query(f"{_SELECT} where crawl = ? and id in (?)", crawl, list(keys))
    return {row[0]: _subscription(row) for row in rows}


def of_crawl(database: SqlDatabase, crawl: int) -> list[Subscription]:
    return [_subscription(row) for row in database.query(f"{_SELECT} where crawl = ?", crawl)]


def put(database: SqlDatabase, crawl: int, subscriptions: Collection[Subscription]) -> None:
    database.put("feeds", f"crawl, {', '.join(_FIELDS)}", [(crawl, *_cells(each).values()) for each in subscriptions])
    database.put("polls", f"crawl, id, {_POLL_COLUMNS}", [(crawl, each.id, *each.poll) for each in subscriptions])


def update(database: SqlDatabase, crawl: int, before: Subscription, after: Subscription) -> None:
    """Write only what differs, since a feed and its older pages may each change the subscription in one commit."""
    old_cells = _cells(before)
    changed = {name: cell for name, cell in _cells(after).items() if cell != old_cells[name]}
    if changed:
        assignments = ", ".join(f"{name} = ?" for name in changed)
        sql = f"update feeds set {assignments} where crawl = ? and id = ?"
        database.query(sql, *changed.values(), crawl, after.id)
    if after.poll != before.poll:
        database.replace("polls", "crawl, id", _POLL_COLUMNS, [(crawl, after.id, *after.poll)])
    if "address" in changed and after.feed_id is not None:
        database.query("update entries set feed = ? where feed_id = ?", after.address, after.feed_id)


def set_seeds(database: SqlDatabase, crawl: int, seeds: Sequence[Subscription]) -> None:
    _add(database, crawl, seeds)
    _set_flag(database, crawl, "is_seed", {seed.id for seed in seeds})
    _mark_listed(database, crawl)


def known_feed_id(database: SqlDatabase, url_ids: list[int]) -> int | None:
    """The id that any crawl has given to a feed at one of these URLs."""
    read_there = "select feed_id from feeds where read_from in (?) order by crawl"
    listed_there = """
        select feed_id from crawls c cross join feeds f where f.crawl = c.id and f.id in (?) and feed_id is not null"""
    found: int | None = database.value(read_there, url_ids) or database.value(listed_there, url_ids)
    return found


def remove_blocked(database: SqlDatabase, blocklist: Blocklist) -> list[int]:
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


def entry_ids(database: SqlDatabase, crawl: int) -> Iterator[int]:
    of_its_feeds = "entries where feed_id in (select feed_id from feeds where crawl = ?)"
    return (key for (key,) in database.scan("id", of_its_feeds, "id", crawl))


def drop(database: SqlDatabase, crawl: int) -> list[int]:
    """Remove a crawl's feeds, and the entries that no other crawl holds. Returns the ids of those."""
    sql = """
        select id from entries where feed_id in (
            select feed_id from feeds where crawl = ? except select feed_id from feeds where crawl <> ?)"""
    removed = [key for (key,) in database.query(sql, crawl, crawl)]
    entries.remove(database, removed)
    database.query("delete from feeds where crawl = ?", crawl)
    return removed


def _add(database: SqlDatabase, crawl: int, listed: Iterable[Subscription]) -> None:
    """Add the new ones, and note what their list now says of the others."""
    new = {subscription.id: subscription for subscription in listed}
    for known in get(database, crawl, new).values():
        as_listed = new.pop(known.id)
        revised = known._replace(name=as_listed.name, has_login=as_listed.has_login)
        update(database, crawl, known, revised)
    if new:
        put(database, crawl, new.values())
        # A redirect may have led to one of them before, and a 304 would not tell what kind it is.
        memos.forget_validators(database, crawl, list(new))


def _mark_listed(database: SqlDatabase, crawl: int) -> None:
    """Mark what the seeds lead to, through any depth of lists."""
    lists = database.query("select id, members from feeds where crawl = ? and members is not null", crawl)
    members = {key: unpack_ids(packed) for key, packed in lists}
    listed: set[int] = set()
    reached = _flagged(database, crawl, "is_seed")
    while reached:
        listed |= reached
        reached = {member for key in reached for member in members.get(key, ())} - listed
    _set_flag(database, crawl, "is_listed", listed)


def _flagged(database: SqlDatabase, crawl: int, flag: str) -> set[int]:
    return {key for (key,) in database.query(f"select id from feeds where crawl = ? and {flag}", crawl)}


def _set_flag(database: SqlDatabase, crawl: int, flag: str, keys: set[int]) -> None:
    """Make the flag true of these subscriptions, and false of all others."""
    if changed := keys ^ _flagged(database, crawl, flag):
        database.query(f"update feeds set {flag} = not {flag} where crawl = ? and id in (?)", crawl, list(changed))


def _cells(subscription: Subscription) -> dict[str, object]:
    return {name: getattr(subscription, name) for name in _FIELDS} | {"kind": subscription.kind.value}


def _subscription(row: Row) -> Subscription:
    fields = dict(zip(_FIELDS, row, strict=False))
    fields["kind"] = SubscriptionKind(fields["kind"])
    return Subscription(**fields, poll=Poll._make(row[len(_FIELDS) :]))

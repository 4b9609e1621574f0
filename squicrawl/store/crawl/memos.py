"""The table `memos`: what a crawl remembers of each URL that it has requested."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple, replace

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.records import Memo
from squicrawl.store import keys
from squicrawl.store.database import SqlDatabase
from squicrawl.store.packing import compact_json, pack_ids, unpack_ids
from squicrawl.store.shared.pages import PageChange


class _StoredMemo(Struct, frozen=True, gc=False):
    """A row of `memos`, without its crawl and its site's number."""

    id: int
    site: int
    page: int | None = None
    revision: int | None = None
    notes: str | None = None  # the `Memo`, as JSON
    links: bytes | None = None


_COLUMNS = ", ".join(_StoredMemo.__struct_fields__)


def save(
    database: SqlDatabase, crawl: int, outcomes: Sequence[Outcome], pages: Mapping[int, PageChange]
) -> dict[int, int]:
    """Revise the memos of the URLs that were requested.

    Returns the ids of the URLs that a list, such as a sitemap, has stopped naming, each with the id of that list.
    """
    requested = [outcome for outcome in outcomes if outcome.is_page]
    wanted = [(outcome.record.site, outcome.record.id) for outcome in requested]
    rows = keys.select(database, "memos", _COLUMNS, wanted, f"crawl = {crawl}")
    memos = {row[0]: _StoredMemo(*row) for row in rows}
    unlisted = {}
    for outcome in requested:
        url = outcome.record
        before = memos.get(url.id) or _StoredMemo(url.id, url.site)
        after = _revised(before, outcome, pages.get(url.id))
        memos[url.id] = after
        if outcome.is_list:
            dropped = set(unpack_ids(before.links)).difference(unpack_ids(after.links))
            unlisted.update(dict.fromkeys(dropped, url.id))
    numbers = keys.site_numbers(database, (memo.site for memo in memos.values()))
    rows = sorted((crawl, numbers[memo.site], *astuple(memo)) for memo in memos.values())
    database.replace("memos", "crawl, site_number, id", _COLUMNS.removeprefix("id, "), rows)
    return unlisted


def _revised(memo: _StoredMemo, outcome: Outcome, page: PageChange | None) -> _StoredMemo:
    if outcome.memo is not None:
        memo = replace(memo, notes=compact_json(outcome.memo))
    if outcome.targets is not None:
        memo = replace(memo, links=pack_ids([target.id for target in outcome.targets]))
    if page:
        memo = replace(memo, page=page.after.id)
    if page and outcome.ending is not Ending.UNCHANGED:  # a 304 vouches only for the revision that was read
        memo = replace(memo, revision=page.after.revision)
    return memo


def parse(notes: str | None, is_current: bool) -> Memo | None:
    """A memo gives its validators only while the revision of the page that it read is the one that is stored."""
    if not notes:
        return None
    memo: Memo = json.loads(notes)
    if not is_current:
        memo.pop("etag", None)
        memo.pop("modified", None)
    return memo


def links_of(database: SqlDatabase, crawl: int, urls: Collection[keys.Key]) -> dict[int, tuple[int, ...]]:
    """For each of these URLs, the ids of those that the crawl took from it."""
    rows = keys.select(database, "memos", "id, links", urls, f"crawl = {crawl}")
    return {key: unpack_ids(links) for key, links in rows}


def forget_validators(database: SqlDatabase, crawl: int, ids: Iterable[int]) -> None:
    """Have these URLs fetched in full when they are next asked for."""
    sql = "update memos set notes = null where crawl = ? and site_number = ? and id = ?"
    candidates = keys.of_ids(database, ids)
    for number, key in keys.select(database, "memos", "site_number, id", candidates, f"crawl = {crawl}"):
        database.query(sql, crawl, number, key)

"""The table `memos`: what a crawl remembers of each URL that it fetched."""

import json
from collections.abc import Iterable
from typing import Any

from squicrawl.model.outcome import Outcome
from squicrawl.store.database import Database, Row
from squicrawl.store.packing import compact_json, pack_ids, unpack_ids


def save(database: Database, crawl: int, outcomes: Iterable[Outcome]) -> dict[int, int]:
    """Returns the URLs that lists have dropped, each with its list."""
    unlisted = {}
    with_links: dict[int, Row] = {}
    notes_only: dict[int, Row] = {}
    for outcome in outcomes:
        key, site = outcome.record[:2]
        if outcome.targets is not None:
            links = [target.id for target in outcome.targets]
            if outcome.is_list:
                before = links_of(database, crawl, [key]).get(key, ())
                unlisted.update(dict.fromkeys(set(before).difference(links), key))
            with_links[key] = (crawl, key, site, compact_json(outcome.memo or {}), pack_ids(links))
        elif outcome.memo is not None:
            notes_only[key] = (crawl, key, site, compact_json(outcome.memo))
    database.replace("memos", "crawl, id", "site, notes, links", list(with_links.values()))
    database.replace("memos", "crawl, id", "site, notes", list(notes_only.values()))
    return unlisted


def get(database: Database, crawl: int, keys: list[int]) -> dict[int, Any]:
    rows = database.query("select id, notes from memos where crawl = ? and id in (?)", crawl, keys)
    return {key: json.loads(notes) for key, notes in rows if notes}


def links_of(database: Database, crawl: int, keys: list[int]) -> dict[int, tuple[int, ...]]:
    rows = database.query("select id, links from memos where crawl = ? and id in (?)", crawl, keys)
    return {key: unpack_ids(links) for key, links in rows}

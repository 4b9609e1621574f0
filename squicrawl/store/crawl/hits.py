"""The table `hits`: the keywords that a hunt has found on each page."""

from collections.abc import Iterable, Mapping
from typing import Any

from squicrawl.model.outcome import Outcome
from squicrawl.store.database import SqlDatabase


def save(database: SqlDatabase, crawl: int, outcomes: Iterable[Outcome]) -> None:
    """Store the hits in the items of these outcomes."""
    for outcome in outcomes:
        if outcome.item and "keywords" in outcome.item.fields:
            put(database, crawl, outcome.record.id, outcome.record.site, outcome.item.fields)


def put(database: SqlDatabase, crawl: int, key: int, site: int, item: Mapping[str, Any]) -> None:
    """Store the hits of one item in place of those that its URL had."""
    database.query("delete from hits where crawl = ? and id = ?", crawl, key)
    counts = item["keywords"].items()
    rows = [(crawl, key, keyword, site, item["url"], count, item["summary"]) for keyword, count in counts if count]
    database.put("hits", "crawl, id, keyword, site, url, count, summary", rows)

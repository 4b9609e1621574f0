"""What belongs to one crawl: its own tables, and its part of those that all crawls share."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from squicrawl.model.records import State
from squicrawl.model.urls import URL_BITS
from squicrawl.store.database import Database
from squicrawl.store.schema import Schema

# Of the frontier's row `f`. A URL that is queued again, or has since been filtered out, still has its memo.
WAS_REQUESTED = f"(f.state >= {State.FAILED} or exists (select 1 from memos m where m.crawl = f.crawl and m.id = f.id))"
# Of the frontier's row `f` and the row of `sites`, in the form that uses the frontier's key.
IS_OF_THE_SITE = f"f.id between (sites.id & {~URL_BITS}) and (sites.id | {URL_BITS}) and f.site = sites.id"
_BATCH = 500
_T = TypeVar("_T")


def knows_the_site(crawl: object) -> str:
    """SQL on a row of `sites`. Given `exists`, PostgreSQL may read all of the crawl's URLs for each site."""
    return f"(select 1 from frontier f where f.crawl = {crawl} and {IS_OF_THE_SITE} limit 1) is not null"


def crawl_tables(database: Database) -> dict[str, set[str]]:
    """Each table whose rows belong to crawls, with its columns."""
    tables = ((table.name, table.sql) for table in Schema(database).of_kind("table"))
    columns = {name: set(re.findall(r"(?m)^ +(\w+) ", sql)) for name, sql in tables}
    return {name: names for name, names in columns.items() if "crawl" in names}


def batches(values: Iterable[_T], size: int = _BATCH) -> Iterator[list[_T]]:
    values = iter(values)
    while batch := list(islice(values, size)):
        yield batch

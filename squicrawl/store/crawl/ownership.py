"""What belongs to one crawl: its own tables, and its part of those that all crawls share."""

import re

from squicrawl.store.database import SqlDatabase
from squicrawl.store.schema import Schema


def of_crawl_sql(crawl: int | None) -> str:
    """An SQL condition for the rows of one crawl, or of all."""
    return "true" if crawl is None else f"crawl = {crawl:d}"


def knows_site_sql(crawl: int | str) -> str:
    """An SQL condition on a row of `sites`: the crawl, given by its id or a column, knows a URL of that site."""
    # With `exists`, PostgreSQL may read all of the crawl's URLs for each site.
    return f"(select 1 from frontier f where f.crawl = {crawl} and f.site_number = sites.number limit 1) is not null"


def crawl_tables(database: SqlDatabase) -> dict[str, set[str]]:
    """Each table whose rows belong to crawls, with its columns."""
    tables = Schema(database).of_kind("table")
    columns = {table.name: set(re.findall(r"(?m)^ +(\w+) ", table.sql)) for table in tables}
    return {name: names for name, names in columns.items() if "crawl" in names}

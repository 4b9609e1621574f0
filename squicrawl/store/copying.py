"""Copy a SQLite database into an empty PostgreSQL one."""

from itertools import islice

from squicrawl.model.errors import StoreError
from squicrawl.store import documents
from squicrawl.store.database import LEASE, Database

# table: its key
_TABLES = {
    "sites": "id",
    "links": "source, target",
    "blocks": "site",
    "robots": "id",
    "pages": "id",
    "entries": "id",
    "crawls": "id",
    "runs": "id",
    "frontier": "crawl, id",
    "queues": "crawl, site",
    "memos": "crawl, id",
}
_KEYED_BY_TEXT = ("hits", "tallies")
_BATCH = 500


def copy(source: Database, destination: Database) -> int:
    """All or nothing. Returns the number of URLs."""
    with destination.transaction():
        destination.query("set local idle_in_transaction_session_timeout = 0")
        destination.lock_frontier()
        if destination.value("select count(*) from crawls"):
            raise StoreError(f"{destination.name} holds a crawl already; copy into an empty database")
        for table in (*_TABLES, *_KEYED_BY_TEXT):
            columns = ", ".join(name for (name,) in source.query("select name from pragma_table_info(?)", table))
            if table in _TABLES:
                rows = source.scan(columns, f"{table} where true", _TABLES[table])
            else:
                rows = iter(source.query(f"select {columns} from {table}"))
            while batch := list(islice(rows, _BATCH)):
                destination.put(table, columns, batch)
        texts = documents.stored(source)
        while some := list(islice(texts, _BATCH)):
            documents.update(destination, some)
        for table in ("crawls", "runs"):
            destination.query(f"select setval(pg_get_serial_sequence('{table}', 'id'), max(id)) from {table}")
        # No run of the source is alive, or we could not have locked it.
        destination.query(
            "update runs set seen_at = least(seen_at, ?) where outcome is null", destination.now() - LEASE
        )
        return int(
            destination.value("select coalesce(sum(count), 0) from tallies where name not in ('sites', 'reached')")
        )

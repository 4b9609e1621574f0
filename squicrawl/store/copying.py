"""Copy a SQLite database into an empty PostgreSQL one."""

from squicrawl.model.batching import batches
from squicrawl.model.errors import StoreError
from squicrawl.model.progress import progress
from squicrawl.store import runs
from squicrawl.store.database import Database
from squicrawl.store.sqlite import Sqlite
from squicrawl.store.tallies import Tally


def copy(source: Sqlite, destination: Database) -> int:
    """All or nothing. Returns the number of URLs."""
    # The source's transaction keeps any crawl from writing to it meanwhile.
    with source.transaction(), destination.transaction(is_long=True):
        destination.lock_frontier()
        if destination.value("select count(*) from crawls"):
            raise StoreError(f"{destination.name} holds a crawl already; copy into an empty database")
        if runs.living(source, source.now(), 0):
            raise StoreError(f"a crawl is still running in {source.name}; stop it first")
        for log in ("runs", "text_changes"):  # a false start, a block or a dropped crawl leaves rows there
            destination.query(f"delete from {log}")
        for (table,) in source.query("select name from sqlite_master where type = 'table' and name not like 'sqlite%'"):
            columns = ", ".join(name for (name,) in source.query("select name from pragma_table_info(?)", table))
            rows = progress(source.stream(f"select {columns} from {table}"), f"Copying {table}")
            for batch in batches(rows):
                destination.put(table, columns, batch)
        destination.continue_serials("crawls", "runs")
        destination.continue_serials("sites", column="number")
        return int(destination.value(f"select coalesce(sum(count), 0) from tallies where kind < {min(Tally)}"))

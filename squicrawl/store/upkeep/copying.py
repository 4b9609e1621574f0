"""Copy a SQLite database into an empty PostgreSQL one. The command `copy` calls this."""

from squicrawl.model.batching import batches
from squicrawl.model.errors import StoreError
from squicrawl.model.progress import progress
from squicrawl.model.sites import SiteState
from squicrawl.store.backends.sqlite import Sqlite
from squicrawl.store.crawl import runs
from squicrawl.store.crawl.tallies import Tally
from squicrawl.store.database import SqlDatabase
from squicrawl.store.schema import Schema

# Blocks and waits that were set in the destination still hold after the copy.
_MERGED_TABLES = ("blocks", "editions", "turns")
_BLOCKED_SITE_COLUMNS = "id, root, first_seen, state"


def copy(source: Sqlite, destination: SqlDatabase) -> int:
    """Copy every table in one transaction. Returns the number of URLs."""
    # The source's transaction keeps any crawl from writing to it meanwhile.
    with source.transaction(), destination.transaction(is_long=True):
        destination.lock_frontier()
        if destination.value("select count(*) from crawls"):
            raise StoreError(f"{destination.name} holds a crawl already; copy into an empty database")
        if runs.end_dead_runs(source, source.now(), delay=0):
            raise StoreError(f"a crawl is still running in {source.name}; stop it first")
        blocked_sites = destination.query(
            f"select {_BLOCKED_SITE_COLUMNS} from sites where state = {SiteState.BLOCKED}"
        )
        for table in Schema(source).of_kind("table"):
            # A failed start, a block or a dropped crawl leaves rows, whose numbers would clash with the source's.
            if table.name not in _MERGED_TABLES:
                destination.query(f"delete from {table.name}")
            _copy_table(source, destination, table.name)
        destination.continue_serials("crawls", "runs")
        destination.continue_serials("sites", column="number")
        destination.put("sites", _BLOCKED_SITE_COLUMNS, blocked_sites)
        # The tallies of kinds below those in Tally count the URLs in each state.
        return int(destination.value(f"select coalesce(sum(count), 0) from tallies where kind < {min(Tally)}"))


def _copy_table(source: Sqlite, destination: SqlDatabase, table: str) -> None:
    columns = ", ".join(name for (name,) in source.query("select name from pragma_table_info(?)", table))
    rows = progress(source.stream(f"select {columns} from {table}"), f"Copying {table}")
    for batch in batches(rows):
        destination.put(table, columns, batch)

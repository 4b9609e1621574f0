"""The default store: one SQLite file in WAL mode, which different crawls may share."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from squicrawl.model.errors import NoDatabase, StoreError, StoreUnreachable
from squicrawl.model.paths import typed_path
from squicrawl.model.progress import progress
from squicrawl.store.backends.checkpoints import Checkpointer
from squicrawl.store.backends.file_locks import is_locked, locked
from squicrawl.store.database import Access, Row, SqlDatabase
from squicrawl.store.schema import VERSION

APPLICATION_ID = int.from_bytes(b"sqcr")
# A commit writes each page that it has changed in full, and most have one new row. Tuned on an open crawl.
PAGE_SIZE = 1024
OLDEST_SQLITE = (3, 35)  # the first with `returning`
IN_MEMORY = ":memory:"
# How long we wait for another writer, in seconds. A run has other things to do, and tries again.
_BUSY_TIMEOUT = 30.0
_BUSY_TIMEOUT_IN_A_RUN = 3.0
_PAGES_PER_BACKUP_STEP = 4096
_PRAGMAS = (
    # In WAL mode, this survives any crash of the program. A power cut may cost the last commits, and no more.
    "synchronous = normal",
    "cache_size = -20000",
    # These two bound the log outside a run. A run has a Checkpointer.
    "wal_autocheckpoint = 8000",
    "journal_size_limit = 0",
    "secure_delete = on",
    "temp_store = file",
)
_ADVICE = {
    sqlite3.SQLITE_FULL: "the disk is full; make room, and the next run resumes",
    sqlite3.SQLITE_IOERR: "a disk I/O error; if the disk is full, make room, and the next run resumes",
    sqlite3.SQLITE_READONLY: "it is read-only, or its folder is",
    sqlite3.SQLITE_CANTOPEN: "it is not a file that this user can open for writing",
    sqlite3.SQLITE_NOTADB: "it is not a squicrawl database, or is damaged",
    sqlite3.SQLITE_CORRUPT: "it is damaged; restore a backup, or try `sqlite3 FILE .recover`",
}

# For each cell of these types the driver searches for an adapter, which takes far longer if there is none to find.
for _cell_type in (type(None), bool, bytes):
    sqlite3.register_adapter(_cell_type, lambda cell: cell)


class Sqlite(SqlDatabase):
    """One connection to a SQLite file. `open_database` makes it, and `SqlDatabase` explains its methods."""

    takes_workers = False
    lease = math.inf  # a run is alive for as long as it holds its lock
    dialect: ClassVar = {"clustered": "without rowid", "serial": "integer primary key autoincrement", "blob": "blob"}
    clock_sql = "shared_clock()"

    def __init__(self, location: str, access: Access) -> None:
        _check_library()
        self.name = location
        self.path = typed_path(location).resolve()
        self.side_folder = None if location == IN_MEMORY else Path(f"{self.path}-files")
        self._own_runs: set[int] = set()
        self._checkpointer: Checkpointer | None = None
        with self._explaining_errors(), ExitStack() as resources:
            if access != "crawl" and not self.path.exists():
                raise NoDatabase(f"there is no database at {location} yet; run a crawl first, or set SQUICRAWL_DB")
            self._connection = resources.enter_context(closing(self._connect(access)))
            # The lambda looks `time.time` up for each call, so that SQL follows a clock that a test has replaced.
            self._connection.create_function("shared_clock", 0, lambda: time.time())
            is_newer = self.version() > VERSION
            if access == "crawl" and self.side_folder and not is_newer:
                self._use_wal()
            for pragma in _PRAGMAS:
                self.query(f"pragma {pragma}")
            self._resources = resources.pop_all()

    def _connect(self, access: Access) -> sqlite3.Connection:
        uri = self.path.as_uri()
        if self.name == IN_MEMORY:
            uri = IN_MEMORY
        elif access == "crawl":
            self.path.parent.mkdir(parents=True, exist_ok=True)
        elif access == "read" and self._is_read_only_and_unused():
            # Otherwise SQLite creates its log even to read, and either fails or leaves one that no crawl can write.
            uri += "?immutable=1"
        return sqlite3.connect(uri, timeout=_BUSY_TIMEOUT, isolation_level=None, cached_statements=256, uri=True)

    def _is_read_only_and_unused(self) -> bool:
        may_write = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        return not may_write and not Path(f"{self.path}-wal").exists()

    def _use_wal(self) -> None:
        """SQLite does not wait for others here, as it does elsewhere, so two first crawls take turns by a lock."""
        if self.value("pragma journal_mode") == "wal":
            return
        with locked(self.path.parent):
            self.query(f"pragma page_size = {PAGE_SIZE}")
            self.query("pragma journal_mode = wal")

    def version(self) -> int:
        """Refuses a file that is neither empty nor ours. `__init__` calls this before it writes anything."""
        sql = "select *, (select count(*) from sqlite_master) from pragma_application_id, pragma_user_version"
        application, version, tables = self.query(sql)[0]
        if application == APPLICATION_ID:
            return int(version)
        if application or tables:
            raise StoreError(f"{self.name} is not a squicrawl database; set SQUICRAWL_DB to another file")
        return 0

    def set_version(self, version: int) -> None:
        self.query(f"pragma application_id = {APPLICATION_ID}")
        self.query(f"pragma user_version = {version}")

    def has_version1_run(self) -> bool:
        """Release 0.1.0 allowed one run to a file, which held this lock."""
        return is_locked(Path(f"{self.path}.lock"))

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> StoreError:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if primary_code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return StoreUnreachable(f"{self.name} is locked by another program")
        cause = _ADVICE.get(primary_code) or getattr(error, "strerror", None) or error
        return StoreError(f"cannot use the database {self.name}: {cause}")

    def query(self, sql: str, *parameters: Any) -> list[Row]:
        if "in (?)" in sql:
            sql = sql.replace("in (?)", "in (select value from json_each(?))")
            parameters = tuple(json.dumps(value) if isinstance(value, list) else value for value in parameters)
        # This is called too often to pay for `_explaining_errors`.
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def stream(self, sql: str) -> Iterator[Row]:
        """The rows of one query, without holding them all in memory."""
        with self._explaining_errors():
            yield from self._connection.execute(sql)

    def put(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str = "do nothing") -> None:
        if rows:
            with self._explaining_errors():
                self._connection.executemany(_insert(table, columns, on_conflict), rows)

    def put_new(self, table: str, columns: str, rows: Sequence[Row]) -> list[Row]:
        sql = _insert(table, columns, "do nothing")
        cursor = self._connection.cursor()
        with self._explaining_errors():
            return [row for row in rows if cursor.execute(sql, row).rowcount]

    def update(self, table: str, key: str, columns: str, rows: Sequence[Row]) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns.split(", "))
        sql = f"update {table} set {assignments} where {key} = ?"
        with self._explaining_errors():
            self._connection.executemany(sql, [(*cells, key_cell) for key_cell, *cells in rows])

    @contextmanager
    def transaction(self, is_long: bool = False) -> Iterator[None]:
        if self._checkpointer:
            with self._explaining_errors():
                self._checkpointer.start_if_due()
        self.query("begin immediate")
        try:
            yield
            self.query("commit")
        finally:
            if self._connection.in_transaction:
                self.query("rollback")

    def lock_frontier(self) -> None:
        """Every transaction is the only writer already."""

    def among(self, subquery: str) -> str:
        return f"in ({subquery})"

    def for_each_pair(self, table: str, condition: str) -> str:
        pairs = "select json_extract(value, '$[0]') as first, json_extract(value, '$[1]') as second from json_each(?)"
        return f"({pairs}) pairs cross join {table} on {condition}"

    def by_crawl(self, column: str) -> str:
        return f"crawl, {column}"

    def now(self) -> float:
        return time.time()

    def register_run(self, run: int) -> None:
        self._own_runs.add(run)
        self.query(f"pragma busy_timeout = {1000 * _BUSY_TIMEOUT_IN_A_RUN:.0f}")
        if not self.side_folder:
            return
        with self._explaining_errors():
            self.side_folder.mkdir(exist_ok=True)
            lock = self.side_folder / f"run-{run}.lock"
            lock.touch()
            self._resources.enter_context(locked(lock))
            self._resources.callback(lock.unlink, missing_ok=True)
        self.query("pragma wal_autocheckpoint = 0")
        self._checkpointer = Checkpointer(self.path, self.side_folder)
        self._resources.callback(self._leave_file_whole)
        self._resources.callback(self._checkpointer.close)

    def _leave_file_whole(self) -> None:
        """SQLite empties the log when the last connection closes, but a server may be keeping one open."""
        # If this fails, nothing is lost: the log stays for the next program that opens the database.
        with suppress(StoreError):
            self._empty_log()

    def is_alive(self, run: int, silence: float) -> bool:
        if run in self._own_runs:
            return True
        return self.side_folder is not None and is_locked(self.side_folder / f"run-{run}.lock")

    def is_flushing(self) -> bool:
        return self._checkpointer is not None and self._checkpointer.is_restarting_log()

    def is_congested(self) -> bool:
        """The log grows for as long as the disk is behind, or a reader stays in one transaction."""
        return self._checkpointer is not None and self._checkpointer.is_log_full()

    def size(self) -> int:
        pages = self.value("pragma page_count") - self.value("pragma freelist_count")
        return int(pages * self.value("pragma page_size"))

    def erase_deleted(self) -> None:
        """`secure_delete` has overwritten the rows, but the log may hold older copies of their pages."""
        self._empty_log()

    def shrink(self) -> None:
        self.query("vacuum")
        self._empty_log()

    def _empty_log(self) -> None:
        self.query("pragma wal_checkpoint(truncate)")

    def copy_pages(self, destination: sqlite3.Connection) -> None:
        """Copy the database as it is now, whatever is committed meanwhile, and show the progress."""
        # Outside one read transaction, SQLite would begin the copy again after each commit of a crawl.
        self.query("begin")
        try:
            total = self.value("pragma page_count") // _PAGES_PER_BACKUP_STEP + 1
            steps = progress(range(total), "Backing up", total)
            self._connection.backup(destination, pages=_PAGES_PER_BACKUP_STEP, progress=lambda *_: next(steps, None))
            # Going past the last step takes the progress line away.
            list(steps)
        finally:
            self.query("rollback")

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._resources.close()


def _check_library() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise StoreError(f"squicrawl needs SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}")


def _insert(table: str, columns: str, on_conflict: str) -> str:
    placeholders = ", ".join("?" for _ in columns.split(","))
    return f"insert into {table} ({columns}) values ({placeholders}) on conflict {on_conflict}"

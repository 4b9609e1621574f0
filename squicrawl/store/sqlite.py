"""The default store: one SQLite file in WAL mode, which different crawls may share."""

import fcntl
import json
import math
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from squicrawl.model.errors import NoDatabase, StoreError, StoreUnreachable
from squicrawl.model.paths import typed_path
from squicrawl.store.database import Access, Database, Row

APPLICATION_ID = int.from_bytes(b"sqcr")
OLDEST_SQLITE = (3, 35)  # for `returning`
MAX_LOG_SIZE = 256 * 1024 * 1024
_BUSY_TIMEOUT = 30.0  # for another writer
_BUSY_TIMEOUT_IN_A_RUN = 3.0  # a run has other things to do, and tries again
# In WAL mode, `normal` survives any crash of the program; a power cut may cost the last commits, no more.
_WRITING = (
    "synchronous = normal",
    "cache_size = -20000",
    "wal_autocheckpoint = 8000",
    "journal_size_limit = 64000000",
    "secure_delete = on",
    "temp_store = file",
)


class Sqlite(Database):
    takes_workers = False
    lease = math.inf  # a run is alive for as long as it holds its lock
    dialect: ClassVar = {"clustered": "without rowid", "serial": "integer primary key autoincrement", "blob": "blob"}
    clock_sql = "shared_clock()"

    def __init__(self, location: str, access: Access) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            needed = ".".join(map(str, OLDEST_SQLITE))
            raise StoreError(f"squicrawl needs SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}")
        self.name = location
        self._path = typed_path(location).resolve()
        self.side_folder = None if location == ":memory:" else Path(f"{self._path}-files")
        self._own_runs: set[int] = set()
        self._closing = ExitStack()
        if access != "crawl" and not self._path.exists():
            raise NoDatabase(f"there is no database at {location} yet; run a crawl first, or set SQUICRAWL_DB")
        with self._clear_errors(), ExitStack() as opening:
            if access == "crawl" and self.side_folder:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self._path if self.side_folder else location, _BUSY_TIMEOUT, isolation_level=None, cached_statements=256
            )
            opening.callback(self._connection.close)
            self._connection.create_function("shared_clock", 0, lambda: time.time())
            if not self.version() and access == "crawl":
                self._use_wal()
            for pragma in _WRITING:
                self.query(f"pragma {pragma}")
            self._closing = opening.pop_all()

    def _use_wal(self) -> None:
        """SQLite does not wait for others here, as it does elsewhere, so two first crawls take turns by a lock."""
        with ExitStack() as stack:
            if self.side_folder:
                folder = os.open(self._path.parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
            self.query("pragma journal_mode = wal")

    def version(self) -> int:
        """A file that is neither empty nor ours is refused before a byte is written."""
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
        return _is_locked(Path(f"{self._path}.lock"))

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return StoreUnreachable(f"{self.name} is locked by another program")
        advice = {
            sqlite3.SQLITE_FULL: "the disk is full; make room, then run the same command to resume",
            sqlite3.SQLITE_IOERR: "a disk I/O error; if the disk is full, make room and run the same command to resume",
            sqlite3.SQLITE_READONLY: "it is read-only, or its folder is",
            sqlite3.SQLITE_CANTOPEN: "it is not a file that this user can open for writing",
            sqlite3.SQLITE_NOTADB: "it is not a squicrawl database, or is damaged",
            sqlite3.SQLITE_CORRUPT: "it is damaged; restore a backup, or try `sqlite3 FILE .recover`",
        }
        return StoreError(
            f"cannot use the database {self.name}: {advice.get(code) or getattr(error, 'strerror', error)}"
        )

    def query(self, sql: str, *parameters: Any) -> list[Row]:
        if "in (?)" in sql:
            sql = sql.replace("in (?)", "in (select value from json_each(?))")
            parameters = tuple(json.dumps(value) if isinstance(value, list) else value for value in parameters)
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def stream(self, sql: str) -> Iterator[Row]:
        with self._clear_errors():
            yield from self._connection.execute(sql)

    def put(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str = "do nothing") -> None:
        if rows:
            with self._clear_errors():
                self._connection.executemany(_insert(table, columns, on_conflict), rows)

    def put_new(self, table: str, columns: str, rows: Sequence[Row]) -> list[Row]:
        sql, execute = _insert(table, columns, "do nothing"), self._connection.cursor().execute
        with self._clear_errors():
            return [row for row in rows if execute(sql, row).rowcount]

    @contextmanager
    def transaction(self, is_long: bool = False) -> Iterator[None]:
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

    def by_crawl(self, column: str) -> str:
        return f"crawl, {column}"

    def now(self) -> float:
        return time.time()

    def show_alive(self, run: int) -> None:
        self._own_runs.add(run)
        self.query(f"pragma busy_timeout = {1000 * _BUSY_TIMEOUT_IN_A_RUN:.0f}")
        if self.side_folder:
            with self._clear_errors():
                self.side_folder.mkdir(exist_ok=True)
                path = self.side_folder / f"run-{run}.lock"
                fcntl.flock(self._closing.enter_context(path.open("ab")), fcntl.LOCK_EX)
                self._closing.callback(path.unlink, missing_ok=True)

    def is_alive(self, run: int, silence: float) -> bool:
        return run in self._own_runs or (
            self.side_folder is not None and _is_locked(self.side_folder / f"run-{run}.lock")
        )

    def size(self) -> int:
        pages = self.value("pragma page_count") - self.value("pragma freelist_count")
        return int(pages * self.value("pragma page_size"))

    def is_congested(self) -> bool:
        """A reader that stays in one transaction keeps the log from being emptied. Past a limit, we wait for it."""
        log = Path(f"{self._path}-wal")
        if not self.side_folder or not log.exists() or log.stat().st_size < MAX_LOG_SIZE:
            return False
        timeout = self.value("pragma busy_timeout")
        self.query("pragma busy_timeout = 50")
        is_held = self.value("pragma wal_checkpoint(truncate)")
        self.query(f"pragma busy_timeout = {timeout}")
        return bool(is_held)

    def erase_deleted(self) -> None:
        self.query("pragma wal_checkpoint(truncate)")

    def shrink(self) -> None:
        self.query("vacuum")
        self.erase_deleted()

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._closing.close()


def _is_locked(path: Path) -> bool:
    with suppress(FileNotFoundError, PermissionError), path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _insert(table: str, columns: str, on_conflict: str) -> str:
    return f"insert into {table} ({columns}) values (?{', ?' * columns.count(',')}) on conflict {on_conflict}"

"""The default store: one SQLite file in WAL mode, with an FTS5 index."""

import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

from squicrawl.model.errors import NoDatabase, StoreError, StoreUnreachable
from squicrawl.search.query import And, Or, Query, Site, Term
from squicrawl.search.words import indexable, site_token, site_tokens
from squicrawl.store.database import VERSION, Database, Indexed, Row, schema

APPLICATION_ID = int.from_bytes(b"sqcr")
MAX_LOG_SIZE = 256 * 1024 * 1024
# Ranking costs time for each match, so of a very common word only so many are ranked, the newest first.
MAX_RANKED = 4000
_INDEX = """
create virtual table search using fts5(
    title, body, chrome, site, content = '', tokenize = 'unicode61 remove_diacritics 0'
);
insert into search (search, rank) values ('hashsize', 8000000), ('automerge', 12), ('crisismerge', 32);
"""


class Sqlite(Database):
    is_shared = False
    frontier_key = "crawl, id"

    def __init__(self, location: str, access: str) -> None:
        self.name = location
        self._path = Path(os.path.expanduser(location)).resolve()  # noqa: PTH111
        self._lock: IO[bytes] | None = None
        in_memory = location == ":memory:"
        if access != "crawl" and not self._path.exists():
            raise NoDatabase(f"there is no database at {location} yet; run a crawl first, or set SQUICRAWL_DB")
        with self._clear_errors():
            if access == "crawl" and not in_memory:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                location if in_memory else self._path, timeout=3, isolation_level=None, cached_statements=256
            )
            try:
                self._prepare(access, lock=access == "crawl" and not in_memory)
            except BaseException:
                self.close()
                raise

    def _prepare(self, access: str, lock: bool) -> None:
        is_ours = self._is_ours()
        if not is_ours and access != "crawl":
            raise NoDatabase(f"{self.name} holds no crawl yet")
        if lock:
            self._take_lock()
        if access == "read":
            self.query("pragma query_only = on")
            return
        if not self._is_ours():
            self.query("pragma journal_mode = wal")
            tables = schema(clustered="without rowid", serial="integer primary key autoincrement", blob="blob")
            marks = f"pragma application_id = {APPLICATION_ID}; pragma user_version = {VERSION};"
            self._connection.executescript(f"begin immediate; {tables} {_INDEX} {marks} commit;")
        # In WAL mode, `normal` survives any crash of the program; a power cut may cost the last commits, no more.
        pragmas = ("journal_mode = wal", "synchronous = normal", "cache_size = -30000", "wal_autocheckpoint = 8000")
        for pragma in (*pragmas, "journal_size_limit = 64000000", "secure_delete = fast", "temp_store = file"):
            self.query(f"pragma {pragma}")
        if access == "edit":
            self.query("pragma busy_timeout = 30000")

    def _is_ours(self) -> bool:
        """False for an empty file. Anything else that is not ours is refused before a byte is written."""
        if self.value("pragma application_id") == APPLICATION_ID:
            self.check_version(self.value("pragma user_version"))
            return True
        if self.value("select count(*) from sqlite_master") or self.value("pragma application_id"):
            raise StoreError(f"{self.name} is not a squicrawl database; set SQUICRAWL_DB to another file")
        return False

    def _take_lock(self) -> None:
        self._lock = Path(f"{self._path}.lock").open("ab")  # noqa: SIM115
        for _ in range(5):  # `status` holds the lock for an instant
            if _try_lock(self._lock, fcntl.LOCK_EX):
                return
            time.sleep(0.05)
        sql = "select id, process, job from runs where outcome is null order by id desc limit 1"
        holders = self.query(sql) if self._is_ours() else []
        named = [f"run {run} (process {process}{f', job {job}' if job else ''})" for run, process, job in holders]
        raise StoreError(f"{self.name} is locked: {named[0] if named else 'another crawl'} is still running in it")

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

    def put(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str = "do nothing") -> None:
        if rows:
            with self._clear_errors():
                self._connection.executemany(_insert(table, columns, on_conflict), rows)

    def put_new(self, table: str, columns: str, rows: Sequence[Row]) -> list[Row]:
        sql, execute = _insert(table, columns, "do nothing"), self._connection.cursor().execute
        with self._clear_errors():
            return [row for row in rows if execute(sql, row).rowcount]

    @contextmanager
    def transaction(self) -> Iterator[None]:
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

    def index(self, added: Sequence[Indexed], removed: Sequence[Indexed]) -> None:
        # The index keeps no copy of the text, so it must be told which words to forget.
        columns = "rowid, title, body, chrome, site"
        with self._clear_errors():
            delete = f"insert into search (search, {columns}) values ('delete', ?, ?, ?, ?, ?)"
            self._connection.executemany(delete, map(_index_row, sorted(removed)))
            insert = f"insert into search ({columns}) values (?, ?, ?, ?, ?)"
            self._connection.executemany(insert, map(_index_row, sorted(added)))

    def match(self, query: Query, limit: int) -> list[tuple[int, float]]:
        sql = "select rowid, -bm25(search, 8, 1, 0.1, 0) from search where search match ? order by rowid desc limit ?"
        scores: dict[int, float] = dict(self.query(sql, _expression(query), MAX_RANKED))
        if len(scores) == MAX_RANKED:
            # Older pages still count where the words are in their title.
            in_title = f"select rowid from search where search match ? and rowid < {min(scores)} limit {limit}"
            usual = sorted(scores.values())[-min(limit, MAX_RANKED) // 10]
            scores.update((number, usual) for (number,) in self.query(in_title, _expression(query, "title:")))
        return sorted(scores.items(), key=itemgetter(1), reverse=True)[:limit]

    def now(self) -> float:
        return time.time()

    def is_alive(self, silence: float) -> bool:
        if self._lock or not os.access(path := f"{self._path}.lock", os.R_OK):
            return False
        with Path(path).open("rb") as lock:
            return not _try_lock(lock, fcntl.LOCK_SH)

    def is_congested(self) -> bool:
        """A reader that stays in one transaction keeps the log from being emptied. Past a limit, we wait for it."""
        log = Path(f"{self._path}-wal")
        if not self._lock or not log.exists() or log.stat().st_size < MAX_LOG_SIZE:
            return False
        self.query("pragma busy_timeout = 50")
        is_held = self.value("pragma wal_checkpoint(truncate)")
        self.query("pragma busy_timeout = 3000")
        return bool(is_held)

    def close(self) -> None:
        self._connection.close()
        if self._lock:
            self._lock.close()


def _try_lock(file: IO[bytes], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _insert(table: str, columns: str, on_conflict: str) -> str:
    return f"insert into {table} ({columns}) values (?{', ?' * columns.count(',')}) on conflict {on_conflict}"


def _index_row(document: Indexed) -> Row:
    number, host, *texts = document
    return number, *map(indexable, texts), " ".join(site_tokens(host))


def _expression(query: Query, column: str = "") -> str:
    """The words wanted must stand in `column`; those not wanted may stand nowhere."""
    match query:
        case Term(text, is_prefix):
            return column + '"' + indexable(text).replace('"', " ") + ('"*' if is_prefix else '"')
        case Site(host):
            return f'"{site_token(host)}"'
        case Or(parts):
            return f"({' OR '.join(_expression(part, column) for part in parts)})"
        case And(parts, without):
            wanted = " AND ".join(_expression(part, column) for part in parts)
            return f"(({wanted}){''.join(f' NOT {_expression(part)}' for part in without)})"

"""What the rest of the package needs from a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

# What a database is opened for. Only `crawl` creates one that is missing.
Access = Literal["read", "edit", "crawl"]
Row = tuple[Any, ...]
LOWEST_ID = -(1 << 63)
HIGHEST_ID = (1 << 63) - 1
FLUSH_POLL = 0.05  # seconds after which to ask `is_flushing` again
_ROWS_PER_SCAN_QUERY = 2000


class SqlDatabase(ABC):
    """One connection to a store. The store's modules run their SQL through it, and `Sqlite` and `Postgres` fill it in.

    Every failure is a StoreError, and one that may pass is a StoreUnreachable.
    """

    name: str  # its location without a password, so safe to show
    side_folder: Path | None  # on this machine, for files that go with the database; None if it is in memory
    takes_workers: ClassVar[bool]  # whether one crawl may have several runs at once
    lease: ClassVar[float]  # seconds of silence after which a run's sites go to the others
    dialect: ClassVar[Mapping[str, str]]  # the SQL for the words in braces in the schema
    clock_sql: ClassVar[str]  # SQL for what `now` gives

    @abstractmethod
    def query(self, sql: str, *parameters: Any) -> list[Row]:
        """Run a statement with `?` placeholders. A list of integers fills an `in (?)`."""

    @abstractmethod
    def put(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str = "do nothing") -> None:
        """Insert many rows, no two of them with one key."""

    @abstractmethod
    def put_new(self, table: str, columns: str, rows: Sequence[Row]) -> list[Row]:
        """Insert the rows that are not there yet, and return them."""

    @abstractmethod
    def update(self, table: str, key: str, columns: str, rows: Sequence[Row]) -> None:
        """Overwrite some columns of rows that exist. Each row holds the one column `key`, and then the others."""

    @abstractmethod
    def transaction(self, is_long: bool = False) -> AbstractContextManager[None]:
        """Commit at the end, or roll back on an error.

        PostgreSQL ends a transaction that pauses for seconds, as a frozen worker's does, unless it `is_long`.
        """

    @abstractmethod
    def lock_frontier(self) -> None:
        """Be the only writer of sites, queues and the frontier until this transaction ends."""

    @abstractmethod
    def among(self, subquery: str) -> str:
        """SQL for "is one of the results of this correlated subquery", in the form that uses an index."""

    @abstractmethod
    def for_each_pair(self, table: str, condition: str) -> str:
        """SQL to follow `from`: the rows of `table` that meet `condition`, looked up by its key for each of some pairs.

        Its parameter is a JSON list of pairs of integers, which the condition calls `first` and `second`.
        """

    @abstractmethod
    def by_crawl(self, column: str) -> str:
        """The key of a table whose rows belong to crawls, in this store's order."""

    @abstractmethod
    def version(self) -> int:
        """The number of the stored format, or 0 for an empty database."""

    @abstractmethod
    def set_version(self, version: int) -> None:
        """Mark the tables as being of this format, in the transaction that made them so."""

    @abstractmethod
    def now(self) -> float:
        """The time by the clock that all writers share."""

    @abstractmethod
    def register_run(self, run: int) -> None:
        """Say that this connection serves a run. That makes `is_alive` true of it, until the database is closed."""

    @abstractmethod
    def is_alive(self, run: int, silence: float) -> bool:
        """Whether a run that has not ended, and last wrote so many seconds ago, is still going."""

    @abstractmethod
    def size(self) -> int:
        """The bytes that it takes on disk, less those that are free to be used again."""

    @abstractmethod
    def erase_deleted(self) -> None:
        """Leave no trace on the disk of rows that were deleted. It cannot run in a transaction."""

    @abstractmethod
    def shrink(self) -> None:
        """Give the space of deleted rows back to the system. It cannot run in a transaction."""

    @abstractmethod
    def interrupt(self) -> None:
        """From another thread: make the statement that is running fail."""

    @abstractmethod
    def close(self) -> None: ...

    def continue_serials(self, *tables: str, column: str = "id") -> None:  # noqa: B027
        """After rows were copied in with their ids, make new ids follow those."""

    def is_congested(self) -> bool:
        """Whether a run should stop fetching for now, because too much that it wrote has yet to reach the disk."""
        return False

    def is_flushing(self) -> bool:
        """Whether a commit would wait for the disk just now. A run goes on fetching, and commits a little later."""
        return False

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first cell of a query's first row, or None if it has no rows."""
        rows = self.query(sql, *parameters)
        return rows[0][0] if rows else None

    def replace(self, table: str, key: str, columns: str, rows: Sequence[Row]) -> None:
        """Insert or overwrite rows, which hold the key's columns and then the others."""
        assignments = ", ".join(f"{column} = excluded.{column}" for column in columns.split(", "))
        self.put(table, f"{key}, {columns}", rows, f"({key}) do update set {assignments}")

    def scan(self, columns: str, source: str, key: str, *parameters: Any) -> Iterator[Row]:
        """All rows in the order of `key`, read in short transactions so that a slow reader never holds up a crawl.

        `source` is what follows `from`, and ends in a `where` clause.
        """
        width = key.count(",") + 1
        after: Row = (LOWEST_ID,) * width
        placeholders = ", ".join("?" * width)
        sql = f"""
            select {key}, {columns} from {source} and ({key}) > ({placeholders})
            order by {key} limit {_ROWS_PER_SCAN_QUERY}"""
        while rows := self.query(sql, *parameters, *after):
            yield from (row[width:] for row in rows)
            after = rows[-1][:width]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""What the rest of the package needs from a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from importlib import resources
from typing import Any, NamedTuple, Self

from squicrawl.model.errors import StoreError
from squicrawl.search.query import Query

VERSION = 1
LEASE = 15.0  # seconds of silence after which a worker's sites go to the others
Row = tuple[Any, ...]


class Indexed(NamedTuple):
    """A document as the search index takes it."""

    number: int
    host: str
    title: str
    content: str
    chrome: str


class Database(ABC):
    name: str  # safe to show
    is_shared: bool  # whether other workers may be writing too
    frontier_key: str  # the columns of that table's key, in their order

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
    def transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def lock_frontier(self) -> None:
        """Be the only writer of sites, queues and the frontier until this transaction ends."""

    @abstractmethod
    def among(self, subquery: str) -> str:
        """SQL for "is one of the results of this correlated subquery", in the form that uses an index."""

    @abstractmethod
    def index(self, added: Sequence[Indexed], removed: Sequence[Indexed]) -> None: ...

    @abstractmethod
    def match(self, query: Query, limit: int) -> list[tuple[int, float]]:
        """The numbers of the best documents, each with a score that is higher for better."""

    @abstractmethod
    def now(self) -> float:
        """The time by the clock that all writers share."""

    @abstractmethod
    def is_alive(self, silence: float) -> bool:
        """Whether a run that has not ended, and last wrote so many seconds ago, is still going."""

    @abstractmethod
    def close(self) -> None: ...

    def take_turn(self, site: int, delay: float, address: str, gap: float) -> float:
        """Claim a request to a site and its server from other workers. Returns 0, or how long to wait."""
        return 0.0

    def is_congested(self) -> bool:
        """Whether writing should pause for now."""
        return False

    def value(self, sql: str, *parameters: Any) -> Any:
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
        after: Row = (-(1 << 63),) * width
        sql = (
            f"select {key}, {columns} from {source} and ({key}) > ({', '.join('?' * width)}) order by {key} limit 2000"
        )
        while rows := self.query(sql, *parameters, *after):
            yield from (row[width:] for row in rows)
            after = rows[-1][:width]

    def check_version(self, version: int) -> None:
        if version > VERSION:
            raise StoreError(f"{self.name} was written by a newer squicrawl (format {version}); upgrade to open it")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def schema(**words: str) -> str:
    return resources.files("squicrawl.store").joinpath("schema.sql").read_text("utf-8").format(**words)

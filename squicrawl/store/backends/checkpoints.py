"""Copy SQLite's write-ahead log into the database in a thread, so that a run never waits for the disk.

A commit only appends to the log, which the system buffers. It is a checkpoint that waits for the disk, and so does the
first commit after it, which must sync the log's new header. `Sqlite` leaves both to a `Checkpointer` during a run.
"""

import os
import sqlite3
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from squicrawl.store.backends.file_locks import is_locked, locked

# A page that many commits change is copied once by each checkpoint, so a long log saves writes. In an open crawl of
# 15,000 pages, the thread wrote 139 MB with this size and 187 MB with 32 MiB.
CHECKPOINT_AT = 128 * 1024 * 1024
# A run stops fetching while the log is this long.
MAX_LOG_SIZE = 256 * 1024 * 1024
_WAIT_FOR_A_COMMIT = 5.0
# Writers are held up meanwhile, and our own readers are much quicker than this.
_WAIT_FOR_READERS_MS = 500


class Checkpointer:
    """Empties the log of one database whenever it has grown long. Runs that share the file take turns at that."""

    def __init__(self, database: Path, side_folder: Path) -> None:
        self._database = database
        self._log = Path(f"{database}-wal")
        self._side_folder = side_folder
        self._thread = ThreadPoolExecutor(1, "checkpoint")
        self._checkpoint: Future[None] | None = None
        self._size_at_failure = 0

    def start_if_due(self) -> None:
        """Begin a checkpoint if the log is long. Raises the error of the last one, if it had any."""
        if self._checkpoint:
            if not self._checkpoint.done():
                return
            ended = self._checkpoint
            self._checkpoint = None
            ended.result()
        if self._is_due():
            self._checkpoint = self._thread.submit(self._empty_log)

    def is_log_full(self) -> bool:
        return self._log_size() >= MAX_LOG_SIZE

    def is_restarting_log(self) -> bool:
        """Whether any run's checkpoint is in its last phase, during which a commit would wait for the disk."""
        return is_locked(self._log)

    def close(self) -> None:
        """Wait for a checkpoint that is under way."""
        self._thread.shutdown()

    def _log_size(self) -> int:
        """The file is cut to nothing by each checkpoint, so its size is that of the commits since."""
        try:
            return self._log.stat().st_size
        except FileNotFoundError:
            return 0

    def _is_due(self) -> bool:
        size = self._log_size()
        # While a reader stays in one transaction, each try holds up the commits in vain.
        has_just_failed = 0 <= size - self._size_at_failure < CHECKPOINT_AT // 4
        return size >= MAX_LOG_SIZE or (size >= CHECKPOINT_AT and not has_just_failed)

    def _empty_log(self) -> None:
        # If the folder is locked, another run is emptying the log already.
        with (
            suppress(BlockingIOError),
            locked(self._side_folder, wait=False),
            closing(self._connect()) as connection,
            closing(self._connect()) as reader,
        ):
            # An open read keeps the run's next commit from restarting the log, and so from syncing its header.
            reader.executescript("begin; pragma user_version")
            connection.execute("pragma wal_checkpoint(passive)")
            # SQLite leaves this to the last phase if there have been commits meanwhile, which would make that long.
            os.fsync(_permanent_descriptor(self._database, self._database.stat().st_ino))
            with locked(self._log):
                has_restarted = _restart_log(connection, reader)
            self._size_at_failure = 0 if has_restarted else self._log_size()

    def _connect(self) -> sqlite3.Connection:
        # With `rw`, a database that was removed is an error, and not made anew.
        uri = f"{self._database.as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, timeout=_WAIT_FOR_A_COMMIT, isolation_level=None, uri=True)
        connection.execute("pragma synchronous = normal")
        return connection


def _restart_log(connection: sqlite3.Connection, reader: sqlite3.Connection) -> bool:
    """Copy the last commits, empty the log and sync its new header. False if another program was in the way."""
    try:
        # This waits for a commit that began before the log was locked.
        connection.executescript("begin immediate; rollback")
        reader.rollback()
        connection.execute(f"pragma busy_timeout = {_WAIT_FOR_READERS_MS}")
        is_busy, _, _ = connection.execute("pragma wal_checkpoint(truncate)").fetchone()
        if is_busy:
            return False
        # The header is written by the first commit, so make one that changes nothing.
        (version,) = connection.execute("pragma user_version").fetchone()
        connection.execute(f"pragma user_version = {version}")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            return False
        raise
    return True


@cache
def _permanent_descriptor(path: Path, inode: int) -> int:
    """One for each file, and never closed, because that would release the locks that SQLite holds on the file."""
    return os.open(path, os.O_RDONLY)

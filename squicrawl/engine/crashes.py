"""Find the page that killed or froze the last run, so that it cannot stop the crawl again.

A run keeps the id of the page that it is working on in a small mapped file. A watchdog adds to the file when the
process stalls or faults, and the next run then sets that page aside. A plain kill may come during any page, so a page
is set aside only when two runs were killed during it.
"""

import faulthandler
import fcntl
import logging
import mmap
import os
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from squicrawl.frontier.context import Context
from squicrawl.frontier.frontier import Frontier
from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Revisit, State
from squicrawl.store.crawl import urls

logger = logging.getLogger(__name__)

STALL = 3.0  # seconds without a turn of the event loop
NO_PAGE = 0  # in place of a page's id
_WATCH_EVERY = 0.5  # seconds
_ID = struct.Struct("q")  # the file holds this, and anything after it means a stall or a fault


class CrashGuard:
    """Keeps one run's file. Whoever works on a page calls `note_page`, and the scheduler calls `heartbeat`.

    As it is made, it reads the files of dead runs, and sets aside the pages that are to blame.
    """

    def __init__(self, context: Context, frontier: Frontier) -> None:
        self._page: mmap.mmap | bytearray = bytearray(_ID.size)
        self._path: Path | None = None
        self._last_heartbeat = time.monotonic()
        self._closing = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        if folder := context.database.side_folder:
            with suppress(OSError):  # a crawl can do without the guard
                folder.mkdir(parents=True, exist_ok=True)
                _blame_suspects(context, frontier, dict(_take_suspects(folder, context.run.crawl)))
                self._open(folder / f"reading-{context.run.crawl}-{context.run.id}")

    def _open(self, path: Path) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        os.write(self._file, bytes(_ID.size))
        self._page = mmap.mmap(self._file, _ID.size)
        self._path = path
        self._watchdog.start()
        faulthandler.enable(self._file)

    def _watch(self) -> None:
        """Mark the file when the event loop stalls.

        C code that holds the GIL stops this thread too, and then faulthandler's timer makes the mark. The timer is put
        off while this thread runs, since dumping a traceback beside running Python can itself crash.
        """
        while not self._closing.wait(_WATCH_EVERY):
            faulthandler.dump_traceback_later(STALL, file=self._file)
            if time.monotonic() > self._last_heartbeat + STALL:
                with suppress(OSError):
                    os.ftruncate(self._file, _ID.size + 1)
        faulthandler.cancel_dump_traceback_later()

    def note_page(self, key: int) -> None:
        """Note the id of the page that is being worked on, or NO_PAGE."""
        _ID.pack_into(self._page, 0, key)

    def heartbeat(self) -> None:
        """The event loop is turning, so any stall is over."""
        self.note_page(NO_PAGE)
        self._last_heartbeat = time.monotonic()
        if self._path and os.fstat(self._file).st_size > _ID.size:
            os.ftruncate(self._file, _ID.size)

    def close(self) -> None:
        if self._path:
            self._closing.set()
            self._watchdog.join()
            faulthandler.disable()
            self._path.unlink(missing_ok=True)
            os.close(self._file)
            self._path = None


def _take_suspects(folder: Path, crawl: int) -> Iterator[tuple[int, bool]]:
    """The page that each dead run was working on, and whether it had stalled or faulted. Its file is deleted."""
    for path in folder.glob(f"reading-{crawl}-*"):
        with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # which fails while its run lives
            start = file.read(_ID.size + 1)
            if len(start) >= _ID.size:  # a shorter file is that of a run which is just beginning
                (page_id,) = _ID.unpack_from(start)
                has_stalled = len(start) > _ID.size
                yield page_id, has_stalled
                path.unlink()


def _blame_suspects(context: Context, frontier: Frontier, suspects: dict[int, bool]) -> None:
    for key, record in urls.get(context.database, context.run.crawl, suspects).items():
        if record.state is not State.QUEUED:
            continue
        if suspects[key] or "crashes" in record.notes:
            logger.warning("Setting aside %s: the last run died while it was reading that page.", record.url)
            outcome = Outcome(record, Ending.SKIPPED, Reason.SET_ASIDE, schedule=(Revisit.NEVER, None))
            frontier.pending.add_outcome(outcome)
        else:
            frontier.pending.add_revision(record.noting(crashes=1))

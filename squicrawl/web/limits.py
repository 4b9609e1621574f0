"""Bounds on what the pages that list sites may cost, since making a list may read every site's row."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from squicrawl.model.errors import StoreError
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports import visibility
from squicrawl.web.errors import VisitorError

# These are judgements, for a server on a small machine.
MAX_SECONDS = 5.0  # for one query
MAX_CONCURRENT = 2  # the server's other threads stay free for searches
MAX_WAIT = 1.0  # seconds that a request waits for its turn
MIN_CACHED_SECONDS = 0.05  # a quicker answer is not cached, so a small database is always shown as it stands
# An answer is cached so many times as long as it took, so that one list takes at most 0.5% of a core.
CACHE_TIME_FACTOR = 200
CACHED_ANSWERS = 50

_T = TypeVar("_T")


class _CachedAnswer(NamedTuple):
    """What `QueryLimits` keeps of a costly query."""

    answer: Any
    expires_at: float


class QueryLimits:
    """Makes costly queries take turns, stops those that run too long, and caches their answers. A server has one."""

    def __init__(self) -> None:
        self._slots = threading.BoundedSemaphore(MAX_CONCURRENT)
        self._cache: LRUCache[Hashable, _CachedAnswer] = LRUCache(CACHED_ANSWERS)
        self._cache_lock = threading.Lock()

    @contextmanager
    def bounded(self, database: SqlDatabase) -> Iterator[None]:
        if not self._slots.acquire(timeout=MAX_WAIT):
            raise VisitorError(HTTPStatus.SERVICE_UNAVAILABLE, "Too many lists are being made. Try again in a moment.")
        timer = threading.Timer(MAX_SECONDS, database.interrupt)
        began = time.monotonic()
        timer.start()
        try:
            yield
        except StoreError as error:
            if time.monotonic() - began < MAX_SECONDS:
                raise
            raise VisitorError(HTTPStatus.SERVICE_UNAVAILABLE, "This list took too long to make. Narrow it.") from error
        finally:
            timer.cancel()
            timer.join()
            self._slots.release()

    def cached(self, query: Callable[..., _T], database: SqlDatabase, *arguments: Hashable) -> _T:
        """Run a query within the bounds. If it was costly, its answer is given again for a while."""
        key = query, arguments, visibility.version(database)
        with self._cache_lock:
            cached = self._cache.get(key)
        if cached and time.monotonic() < cached.expires_at:
            known: _T = cached.answer
            return known

        with self.bounded(database):
            began = time.monotonic()
            answer = query(database, *arguments)
            seconds = time.monotonic() - began
        if seconds >= MIN_CACHED_SECONDS:
            with self._cache_lock:
                self._cache[key] = _CachedAnswer(answer, expires_at=began + CACHE_TIME_FACTOR * seconds)
        return answer

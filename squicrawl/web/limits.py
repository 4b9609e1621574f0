"""Bounds on what the Sites pages may cost, since a list can take a reading of every site."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, TypeVar

from squicrawl.model.errors import StoreError
from squicrawl.store import directory
from squicrawl.store.database import Database
from squicrawl.web.visit import Refusal

MAX_SECONDS = 5.0
AT_ONCE = 2  # the server's other threads stay free for searches
PATIENCE = 1.0  # seconds that a request waits for its turn
QUICK = 0.05  # an answer that took fewer seconds is not kept, so a small database is always shown as it stands
KEPT_FOR = 200  # times as long as it took
KEPT_ANSWERS = 50

_T = TypeVar("_T")


class Limits:
    def __init__(self) -> None:
        self._turns, self._lock = threading.BoundedSemaphore(AT_ONCE), threading.Lock()
        self._kept: OrderedDict[Hashable, tuple[float, Any]] = OrderedDict()

    @contextmanager
    def bounded(self, database: Database) -> Iterator[None]:
        if not self._turns.acquire(timeout=PATIENCE):
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "Too many lists are being made. Try again in a moment.")
        timer = threading.Timer(MAX_SECONDS, database.interrupt)
        began = time.monotonic()
        timer.start()
        try:
            yield
        except StoreError as error:
            if time.monotonic() - began < MAX_SECONDS:
                raise
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "This list took too long to make. Narrow it.") from error
        finally:
            timer.cancel()
            timer.join()
            self._turns.release()

    def kept(self, query: Callable[..., _T], database: Database, *arguments: Hashable) -> _T:
        """The answer to a query, which if it was costly is given again for a while."""
        key, began = (query, arguments, directory.edition(database)), time.monotonic()
        answer: _T
        expiry, answer = self._kept.get(key, (0.0, None))
        if began < expiry:
            return answer
        with self.bounded(database):
            began = time.monotonic()
            answer = query(database, *arguments)
        if (cost := time.monotonic() - began) >= QUICK:
            with self._lock:
                self._kept[key] = began + KEPT_FOR * cost, answer
                self._kept.move_to_end(key)
                if len(self._kept) > KEPT_ANSWERS:
                    self._kept.popitem(last=False)
        return answer

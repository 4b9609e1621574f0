"""Waits run on this process's steady clock, and are stored by the clock that all runs share."""

import time

from squicrawl.store.database import Database

JUMP = 5.0  # a larger change between the two means that the shared one was set


class SharedClock:
    """Reading the shared clock takes time, so the difference is known only within bounds. Conversions err late."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._least, self._most = self._measure()

    def _measure(self) -> tuple[float, float]:
        before, shared, after = time.monotonic(), self._database.now(), time.monotonic()
        return shared - after, shared - before

    def adjust(self) -> float:
        """Measure again. Returns how far the shared clock has jumped, or 0."""
        least, most = self._measure()
        jump = least - self._least if least > self._most + JUMP or most < self._least - JUMP else 0.0
        self._least, self._most = least, most
        return jump

    def now(self) -> float:
        return time.monotonic() + self._least

    def to_shared(self, moment: float) -> float:
        return moment + self._most

    def to_steady(self, moment: float) -> float:
        return moment - self._least

"""Waits run on this process's steady clock, and are stored by the clock that all runs share."""

import time

from squicrawl.store.database import SqlDatabase

JUMP = 5.0  # seconds; a larger change between the two means that the shared one was set


class SharedClock:
    """Converts between the two clocks, for all parts of the frontier.

    Reading the shared clock takes time, so their difference is known only to lie between a least and a most. Each
    conversion uses the bound that makes a wait longer.
    """

    def __init__(self, database: SqlDatabase) -> None:
        self._database = database
        self._measure()

    def _measure(self) -> None:
        before = time.monotonic()
        shared = self._database.now()
        after = time.monotonic()
        self._least = shared - after
        self._most = shared - before

    def adjust(self) -> float:
        """Measure again. Returns how far the shared clock has jumped, or 0."""
        last_least = self._least
        last_most = self._most
        self._measure()
        has_jumped = self._least > last_most + JUMP or self._most < last_least - JUMP
        return self._least - last_least if has_jumped else 0.0

    def now(self) -> float:
        return time.monotonic() + self._least

    def to_shared(self, moment: float) -> float:
        return moment + self._most

    def to_steady(self, moment: float) -> float:
        return moment - self._least

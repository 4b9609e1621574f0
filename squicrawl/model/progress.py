"""Progress of a long job, for whoever waits for it."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

CLEAR_LINE = "\r\x1b[K"
# In seconds
_QUIET_AT_FIRST = 2.0  # so that a short job says nothing
_EVERY_ON_A_TERMINAL = 0.2
_EVERY_IN_A_LOG = 10.0
_T = TypeVar("_T")


def progress(steps: Iterable[_T], label: str, total: int | None = None) -> Iterator[_T]:
    """The steps, counted on standard error: in one live line on a terminal, and in a line now and then elsewhere."""
    is_live = sys.stderr.isatty()
    interval = _EVERY_ON_A_TERMINAL if is_live else _EVERY_IN_A_LOG
    next_at = time.monotonic() + _QUIET_AT_FIRST
    has_shown = False
    for done, step in enumerate(steps):
        if time.monotonic() >= next_at:
            line = f"{label}: {min(done / total, 1):.0%}" if total else f"{label}: {done:,}"
            print(CLEAR_LINE + line if is_live else line + "\n", end="", file=sys.stderr, flush=True)
            next_at = time.monotonic() + interval
            has_shown = True
        yield step
    if is_live and has_shown:
        print(CLEAR_LINE, end="", file=sys.stderr, flush=True)

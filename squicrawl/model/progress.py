"""Progress of a long job, for whoever waits for it."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

CLEAR_LINE = "\r\x1b[K"
_QUIET_AT_FIRST = 2.0  # a short job says nothing
_EVERY, _EVERY_IN_A_LOG = 0.2, 10.0
_T = TypeVar("_T")


def progress(steps: Iterable[_T], label: str, total: int | None = None) -> Iterator[_T]:
    """The steps, counted on standard error: in one live line on a terminal, and in a line now and then elsewhere."""
    is_live, next_at, has_shown = sys.stderr.isatty(), time.monotonic() + _QUIET_AT_FIRST, False
    for done, step in enumerate(steps):
        if time.monotonic() >= next_at:
            line = f"{label}: {min(done / total, 1):.0%}" if total else f"{label}: {done:,}"
            print(CLEAR_LINE + line if is_live else line, end="" if is_live else "\n", file=sys.stderr, flush=True)
            next_at, has_shown = time.monotonic() + (_EVERY if is_live else _EVERY_IN_A_LOG), True
        yield step
    if is_live and has_shown:
        print(CLEAR_LINE, end="", file=sys.stderr, flush=True)

"""How a run began and ended."""

from enum import Enum, IntEnum, auto


class Opening(Enum):
    NEW = auto()
    RESUMED = auto()
    EDITED = auto()  # its seeds or filters have changed
    NEW_PASS = auto()


class RunState(IntEnum):
    RUNNING = 0
    FINISHED = 1
    STOPPED = 2
    FAILED = 3
    CRASHED = 4
    REFUSED = 5  # the same crawl was still running

"""How a run began and ended."""

from enum import Enum, IntEnum, auto


class Opening(Enum):
    """What a run is to its crawl. `frontier/opening.py` decides it."""

    NEW = auto()
    RESUMED = auto()
    EDITED = auto()  # its seeds or filters have changed
    NEW_PASS = auto()  # the crawl had finished, and is gone through again


class RunState(IntEnum):
    """Whether a run is going, or else how it ended. The numbers are stored in the table `runs`."""

    RUNNING = 0
    FINISHED = 1
    STOPPED = 2
    FAILED = 3
    CRASHED = 4
    REFUSED = 5  # the same crawl was still running

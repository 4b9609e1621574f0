"""Split a long series into lists of bounded size, for whoever reads or writes many rows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

# Enough to make a statement's own cost small, and little enough to keep whole documents in memory.
DEFAULT_SIZE = 500
_T = TypeVar("_T")


def batches(values: Iterable[_T], size: int = DEFAULT_SIZE) -> Iterator[list[_T]]:
    """Like `itertools.batched`, which Python 3.11 lacks, but it yields lists, as `in (?)` in our SQL needs."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch

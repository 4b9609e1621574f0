"""Helpers for what commands print and write."""

import gzip
import io
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from squicrawl.model.errors import Problem

_GZIP_LEVEL = 4  # nearly as small as the usual 6, in half the time


def listed(names: Sequence[str], most: int, total: int | None = None) -> str:
    """The first few of `total`, which is by default the number given."""
    more = (total or len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is whole. It is gzipped if its name says so."""
    target = Path(os.path.realpath(path))  # a symbolic link stays one
    partial = target.parent / f".{target.name}.{os.getpid()}.part"
    try:
        is_stream = path.exists() and not path.is_file()  # a pipe or a device must not be replaced
        with (path if is_stream else partial).open("wb") as raw:
            stream = gzip.GzipFile(path.name, "wb", _GZIP_LEVEL, raw) if path.suffix.lower() == ".gz" else raw
            with io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="") as file:
                yield file
        if not is_stream:
            with suppress(OSError):  # there may be no file yet
                shutil.copymode(target, partial)
            partial.replace(target)
    except OSError as error:
        raise Problem(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()

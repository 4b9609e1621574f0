"""A file that is written in step with the store's commits."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from squicrawl.model.errors import Problem

Rewrite = Callable[[IO[bytes], IO[bytes]], None]  # reads a file's old content, and writes its new


class OutputFile(io.RawIOBase):
    """Keeps what is written until `save`, which adds all of it to the file or none. Feeds and WARC files use it.

    Only `save` and `finish` raise. Scrapy would log an error from any other method and crawl on, whereas one from
    `save` stops the commit and ends the run.
    """

    def __init__(self, path: Path, mode: str) -> None:
        self.path = path
        self.rewrite: Rewrite | None = None  # to be applied to the whole file at the next save
        self._pending = bytearray()
        self._problem: Problem | None = None
        self._file: IO[bytes] = io.BytesIO()
        with self.deferring_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open(mode, buffering=0)

    @property
    def has_content(self) -> bool:
        return self.seekable() and self.tell() > 0

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        """A pipe or a device is not."""
        return self.path.is_file()

    def tell(self) -> int:
        return self._file.tell() + len(self._pending)

    def write(self, data: Any) -> int:
        if not self._problem:
            self._pending += data
        return len(data)

    def cut_to(self, size: int) -> None:
        self._file.truncate(size)
        self._file.seek(size)

    def save(self) -> None:
        """After a failure it raises every time, since what was lost must never be committed as done."""
        if not self._problem:
            with self.deferring_errors():
                self._write_pending()
                if self.rewrite:
                    self._replace(self.rewrite)
        if self._problem:
            raise self._problem

    def finish(self) -> None:
        try:
            self.save()
        finally:
            self._file.close()

    @contextmanager
    def deferring_errors(self) -> Iterator[None]:
        """After an error in the block, nothing more is written, and `save` raises it."""
        try:
            yield
        except Problem as problem:
            self._problem = problem
        except FileExistsError as error:
            advice = "; with FEED_MODE='create', remove it or use -O" if error.filename == str(self.path) else ""
            self._problem = Problem(f"cannot write {self.path}: {error.filename} exists{advice}")
        except OSError as error:
            self._problem = Problem(f"cannot write {self.path}: {error.strerror or error}")
        except UnicodeError as error:
            self._problem = Problem(f"cannot write {self.path}: {error}")

    def _write_pending(self) -> None:
        unwritten = memoryview(self._pending)
        self._pending = bytearray()
        written = 0
        try:
            while written < len(unwritten):
                written += self._file.write(unwritten[written:])
        except OSError:
            with suppress(OSError):
                self.cut_to(self._file.tell() - written)
            raise

    def _replace(self, rewrite: Rewrite) -> None:
        path = self.path.resolve()  # a symbolic link stays one
        partial = path.with_name(f".{path.name}.part")
        try:
            with path.open("rb") as source, partial.open("wb") as target:
                rewrite(source, target)
            partial.chmod(path.stat().st_mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        self._file.close()
        self._file = path.open("ab", buffering=0)
        self.rewrite = None

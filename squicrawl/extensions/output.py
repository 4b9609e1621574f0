"""What `-o` and `-O` write to. Items reach their file before the commit that marks their pages as done."""

import csv
import io
import json
import mmap
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from itemadapter import ItemAdapter
from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.exporters import CsvItemExporter
from scrapy.extensions.feedexport import FileFeedStorage

from squicrawl.engine.run import Run, run_of
from squicrawl.exports import as_cell
from squicrawl.model.errors import Problem

_LINE_FORMATS = ("jsonlines", "jsonl", "jl", "csv")
Rewrite = Callable[[IO[bytes], IO[bytes]], None]


class OutputFile(io.RawIOBase):
    """Keeps what is written until `save`, which adds all of it to the file or none."""

    def __init__(self, path: Path, mode: str) -> None:
        self.path = path
        self.rewrite: Rewrite | None = None  # to be applied to the whole file at the next save
        self._pending = bytearray()
        self._problem: Problem | None = None
        self._file: IO[bytes] = io.BytesIO()
        with self._noting_failure():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open(mode, buffering=0)

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        """Not so for a pipe or a device."""
        return self.path.is_file()

    def tell(self) -> int:
        return self._file.tell() + len(self._pending)

    def write(self, data: Any) -> int:
        if not self._problem:
            self._pending += data
        return len(data)

    def save(self) -> None:
        """After a failure it raises every time, since what was lost must never be committed as done."""
        if not self._problem:
            with self._noting_failure():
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

    def _write_pending(self) -> None:
        left, self._pending = memoryview(self._pending), bytearray()
        size = len(left)
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            with suppress(OSError):
                self._file.truncate(self._file.tell() - (size - len(left)))
            raise

    def _replace(self, rewrite: Rewrite) -> None:
        path = self.path.resolve()
        partial = path.with_name(f".{path.name}.part")
        try:
            with path.open("rb") as source, partial.open("wb") as target:
                rewrite(source, target)
            partial.chmod(path.stat().st_mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        self._file.close()
        self._file, self.rewrite = path.open("ab", buffering=0), None

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError, csv.Error) as error:
            self._problem = Problem(f"cannot write {self.path}: {getattr(error, 'strerror', None) or error}")


class LocalFeedStorage(FileFeedStorage):
    def __init__(self, uri: str, run: Run, feed_options: dict[str, Any]) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._run = run
        has_plain_newlines = "\n".encode(feed_options.get("encoding") or "utf-8").endswith(b"\n")
        is_plain = has_plain_newlines and not feed_options.get("postprocessing")
        self._holds_lines = is_plain and feed_options.get("format") in _LINE_FORMATS

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> FileFeedStorage:
        try:
            return cls(uri, run_of(crawler), feed_options)
        except NotConfigured:  # a plain spider has no commits
            return FileFeedStorage(uri, feed_options=feed_options)

    def open(self, spider: Spider) -> IO[bytes]:
        path = Path(self.path)
        if self.write_mode == "ab" and self._holds_lines and path.is_file():
            with suppress(OSError):  # opening it will say what is wrong
                _mend_last_line(path)
        file = OutputFile(path, self.write_mode)
        self._run.before_commit.append(file.save)
        return cast(IO[bytes], file)

    def store(self, file: IO[bytes]) -> None:
        assert isinstance(file, OutputFile)
        try:
            file.finish()
            self._run.before_commit.remove(file.save)
        except Problem as problem:
            self._run.fail(problem)


def _mend_last_line(path: Path) -> None:
    """Cut off a line that a kill left unfinished, and end any other that lacks its newline."""
    if not path.stat().st_size:
        return
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content.rfind(b"\n") + 1
            last_line, follows_csv_row = content[start:], content[max(start - 2, 0) : start] == b"\r\n"
        if _is_torn_json(last_line) if last_line.startswith(b"{") else follows_csv_row:
            file.truncate(start)
        elif last_line:
            file.seek(0, os.SEEK_END)
            file.write(b"\n")


def _is_torn_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


class CsvExporter(CsvItemExporter):
    """Unless the fields are given, it has a column for every field of every item, whenever that first comes.

    A local file is then written again with the wider heading. Any other destination gets its rows at the end.
    """

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        self._destination = self._rows = file
        self._finds_columns = not options.get("fields_to_export")
        self._columns: dict[str, None] = {}
        is_local = isinstance(file, OutputFile) and file.seekable()
        if self._finds_columns and not is_local:
            self._rows = tempfile.TemporaryFile()  # noqa: SIM115
        super().__init__(cast(io.BytesIO, self._rows), **options)
        self._has_heading = self.include_headers_line
        if isinstance(file, OutputFile) and is_local and file.tell() and self._has_heading:
            self.include_headers_line = False
            with file.path.open("rb") as existing:
                heading = next(self._read(existing, errors="replace"), [])
            self._columns = dict.fromkeys(name.removeprefix("\ufeff") for name in heading)  # Excel adds that mark

    def export_item(self, item: Any) -> None:
        if self._finds_columns:
            known = len(self._columns)
            self._columns |= dict.fromkeys(ItemAdapter(item).field_names())
            self.fields_to_export = self._columns.keys()
            if 0 < known < len(self._columns) and isinstance(self._rows, OutputFile):
                self._rows.rewrite = self._widen
        super().export_item(item)

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        value = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict) else value
        return as_cell(super().serialize_field(field, name, value))

    def finish_exporting(self) -> None:
        super().finish_exporting()
        if self._rows is not self._destination:
            self._rows.seek(0)
            self._widen(self._rows, self._destination)

    def _widen(self, source: IO[bytes], target: IO[bytes]) -> None:
        stream = io.TextIOWrapper(target, self.encoding, newline="", write_through=True)
        rows, writer = self._read(source), csv.writer(stream, self.csv_writer.dialect)
        if self._has_heading and next(rows, None):
            writer.writerow(self._columns)
        writer.writerows(row + [""] * (len(self._columns) - len(row)) for row in rows)
        stream.detach()

    def _read(self, source: IO[bytes], errors: str = "strict") -> Iterator[list[str]]:
        csv.field_size_limit(sys.maxsize)
        return csv.reader(io.TextIOWrapper(source, self.encoding, errors, newline=""), self.csv_writer.dialect)

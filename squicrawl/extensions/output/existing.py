"""Examine a file that `-o` is to add to. It may have been left by a kill, or saved by an editor or a spreadsheet."""

import csv
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from squicrawl.model.errors import BadArgument

_DELIMITERS = ",;\t|"
_BYTE_ORDER_MARK = "\ufeff"


class CannotAppend(BadArgument):
    """Adding to the file would spoil it, so it is left as it is."""

    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"cannot add to {path}: {why}; name another file")


class CsvForm(NamedTuple):
    """How a CSV file is written, so that new rows can be written alike."""

    heading: list[str]
    delimiter: str
    line_end: str
    missing_end: str  # what its last row lacks for another to follow


class JsonLinesEnd(NamedTuple):
    """What must happen to the end of a file of JSON lines before another line can follow."""

    torn_size: int = 0  # the bytes of a last line that a kill left unfinished, which are to be cut off
    missing_end: bytes = b""


def csv_form(path: Path, encoding: str, usual_delimiter: str) -> CsvForm:
    """A last row that looks unfinished is kept, since the user may have written it so, and not a killed run."""
    csv.field_size_limit(sys.maxsize)
    with _opened(path, encoding) as file:
        first_line = file.readline().removeprefix(_BYTE_ORDER_MARK)
        delimiter = max(usual_delimiter + _DELIMITERS, key=lambda each: len(_cells(first_line, each)))
        heading = _cells(first_line, delimiter)
        if not _is_heading(heading):
            raise CannotAppend(path, "its first line is not a heading that names each column once")
        lines = _LinesWithBlankLast(file, first_line)
        rows = csv.reader(lines, delimiter=delimiter)
        for last_row in rows:
            if len(last_row) > len(heading):
                raise CannotAppend(path, f"line {rows.line_num + 1} has more columns than its first line")
    line_end = first_line[len(first_line.rstrip("\r\n")) :] or "\r\n"
    if last_row:  # the blank line went into a quoted cell
        return CsvForm(heading, delimiter, line_end, missing_end='"' + line_end)
    has_line_end = lines.last.endswith(("\r", "\n"))
    return CsvForm(heading, delimiter, line_end, missing_end="" if has_line_end else line_end)


def json_lines_end(path: Path, encoding: str) -> JsonLinesEnd:
    """`encoding` must write a line break as one byte."""
    with path.open("rb") as file:
        last_line = b""
        has_record = False
        for line in file:
            last_line = line
            if not line.endswith(b"\n") and _is_torn(line):
                return JsonLinesEnd(torn_size=len(line))
            try:
                text = line.decode(encoding).removeprefix(_BYTE_ORDER_MARK).strip()
            except UnicodeError:
                raise CannotAppend(path, f"it is not in {encoding}") from None
            if text and not has_record and not _is_json_object(text):
                raise CannotAppend(path, "it does not hold one JSON object to a line")
            has_record = has_record or bool(text)
    return JsonLinesEnd(missing_end=b"" if last_line.endswith(b"\n") else b"\n")


class _LinesWithBlankLast:
    """A file's lines and then a blank one, which a CSV reader gives as an empty row unless a quote is left open."""

    def __init__(self, file: TextIO, line_before: str) -> None:
        self._file = file
        self.last = line_before  # of the file's own lines

    def __iter__(self) -> Iterator[str]:
        for line in self._file:
            self.last = line
            yield line
        yield "\n"


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise CannotAppend(path, f"it is not in {encoding}") from None


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter), [])


def _is_heading(cells: list[str]) -> bool:
    """A title that a spreadsheet has padded has blank cells, and a row of data has URLs or numbers."""
    names = [cell.strip() for cell in cells]
    if len(names) > 2 and not names[-1]:  # some programs end each line with a separator
        names.pop()
    are_names = all(name and name.isprintable() and "://" not in name and not name.isdigit() for name in names)
    return are_names and 0 < len(set(names)) == len(names)


def _is_torn(line: bytes) -> bool:
    """Whether it is the start of one of our lines. Those begin with a brace, and hold no control character."""
    return line.startswith(b"{") and min(line) >= ord(" ") and not _is_json_object(line.decode(errors="replace"))


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False

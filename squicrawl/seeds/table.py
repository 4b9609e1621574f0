"""Seeds from a list of URLs, or from a table with a column of them. Seed files and block lists are read through it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile, zip_longest
from typing import NamedTuple

from squicrawl.model.errors import BadArgument
from squicrawl.model.plan import Seed
from squicrawl.model.text import clean
from squicrawl.seeds.typed import required_seed, seed_of, split_seeds

_DELIMITERS = "\t;,|"
_URL_HEADING = re.compile("(?:url|link|href|seed|website|site|homepage|domain|host)s?|address(?:es)?")
_PADDING = " \t\xa0\u200b\ufeff\x1a"
_SAMPLED_LINES = 100  # from which the layout of a table is told
_RULER = re.compile(r"[-=_*~+|:.` ]+")
_MISTYPED_URL = re.compile(r"\w+(?::/|//)|\|\|")  # the start of a URL, or of an ad blocker's rule
_BULLET = re.compile(r"^(?:[-*+•]|\d+[.)])\s+")


class _Layout(NamedTuple):
    """How a table is written."""

    delimiter: str
    url_column: int
    headings: list[str]


class _Line(NamedTuple):
    """A line of a list, or a row of a table."""

    number: int
    words: list[str]  # each should be a seed
    notes: tuple[tuple[str, str], ...] = ()


def read_table(text: str) -> list[Seed]:
    """Lines before the first URL are titles or headings. After it, a line without one is an error."""
    lines = lines_of(text)
    layout = _layout_by_heading(lines, _DELIMITERS) or _layout_by_content(lines)
    seeds: list[Seed] = []
    for line in _table_lines(lines, layout) if layout else _list_lines(lines):
        is_title = not seeds and not _begins_like_a_seed(line.words[0])
        if is_title or _RULER.fullmatch(line.words[0]):
            continue
        try:
            seeds += [required_seed(word)._replace(notes=line.notes) for word in line.words]
        except BadArgument as error:
            raise BadArgument(f"line {line.number}: {error}") from None
    return seeds


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def is_headed_csv(text: str) -> bool:
    """Whether a heading names the column of the first URL. A table between bars is left to be read as Markdown."""
    lines = lines_of(text)
    layout = _layout_by_heading(lines, _DELIMITERS.replace("|", ""))
    if not layout:
        return False
    first_with_url = next((line for line in lines if "://" in line), "")
    return layout.url_column in _url_columns([first_with_url], layout.delimiter)


def _begins_like_a_seed(text: str) -> bool:
    """Such a line is never skipped as a title."""
    first_word = text.partition(" ")[0]
    return bool(seed_of(text) or seed_of(first_word) or _MISTYPED_URL.match(text))


def _list_lines(lines: list[str]) -> Iterator[_Line]:
    for number, line in enumerate(lines, 1):
        words = _words_of(line)
        full_urls = [word for word in words if "://" in word]
        if full_urls:  # the other words are a remark on them
            yield _Line(number, full_urls)
        elif not all(map(seed_of, words)):
            yield _Line(number, [" ".join(words)])
        elif words:
            yield _Line(number, words)


def _words_of(line: str) -> list[str]:
    """Without a bullet before them, or a comment after."""
    item = _BULLET.sub("", line.strip(_PADDING + ",;"))
    words = filter(None, map(_unquoted, split_seeds(item)))
    return list(takewhile(lambda word: not word.startswith("#"), words))


def _table_lines(lines: list[str], layout: _Layout) -> Iterator[_Line]:
    column = layout.url_column
    for number, row in _rows(lines, layout.delimiter):
        cell = _unquoted(row[column]) if len(row) > column else ""
        if row[0].startswith("# ") or _is_url_heading(cell) or _RULER.fullmatch(cell):
            continue
        lacks_its_url = (cell or len(row) == 1) and not seed_of(cell)
        if lacks_its_url and any("://" in other and seed_of(_unquoted(other)) for other in row):
            raise BadArgument(f"line {number}: column {column + 1} should hold the URL, but another does")
        if cell:
            yield _Line(number, [cell], _notes_in(row, layout))


def _notes_in(row: list[str], layout: _Layout) -> tuple[tuple[str, str], ...]:
    """The cells beside the URL, with e-mail addresses masked. A column with no heading is named by its number."""
    notes: dict[str, str] = {}
    for column, (heading, cell) in enumerate(zip_longest(layout.headings, row, fillvalue="")):
        if column == layout.url_column or not (heading or cell.strip()):
            continue
        name = heading if heading and heading not in notes else f"column_{column + 1}"
        notes[name] = clean(cell.strip(_PADDING))
    return tuple(notes.items())


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its first line. A stray quote is an error only where it would swallow other lines."""
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader = read(f"{line}\n" for line in lines)
    start = 0
    for row in reader:
        if reader.line_num > start + 1:
            try:
                next(read(lines[start : reader.line_num], strict=True))
            except csv.Error:
                raise BadArgument(f"line {start + 1}: a quote is not closed") from None
        if row:
            yield start + 1, row
        start = reader.line_num


def possible_headings(lines: list[str], delimiters: str = _DELIMITERS) -> Iterator[tuple[int, str, list[str]]]:
    """Each way to split a line above the first URL into several cells: its number, the delimiter and the cells."""
    for number, line in enumerate(lines[:_SAMPLED_LINES], 1):
        if "://" in line:
            return
        for delimiter in delimiters:
            cells = _cells(line, delimiter)
            if len(cells) > 1:
                yield number, delimiter, cells


def _layout_by_heading(lines: list[str], delimiters: str) -> _Layout | None:
    """For a table with a heading such as `url` or `Website` above a column that holds seeds."""
    for number, delimiter, headings in possible_headings(lines, delimiters):
        if not any(map(_is_url_heading, headings)):
            continue
        with_urls = _url_columns(lines[number : number + _SAMPLED_LINES], delimiter)
        columns = [at for at, heading in enumerate(headings) if at in with_urls and _is_url_heading(heading)]
        named_url = [at for at in columns if _words_in_heading(headings[at]) in (["url"], ["urls"])]
        candidates = named_url or columns
        if len(candidates) > 1:
            names = " and ".join(repr(headings[at]) for at in columns)
            raise BadArgument(f"line {number}: the columns {names} both hold URLs; name just one of them 'url'")
        if candidates:
            return _Layout(delimiter, candidates[0], [*map(clean, headings)])
    return None


def _layout_by_content(lines: list[str]) -> _Layout | None:
    """For a table with no heading that we know: its rows have one width, and words beside the URL."""
    sample = [line for line in lines[:_SAMPLED_LINES] if "." in line and not line.startswith("#")]
    for delimiter in _DELIMITERS:
        all_rows = (_cells(line, delimiter) for line in sample)
        rows = [row for row in all_rows if any(map(seed_of, row))]
        widths = {len(row) for row in rows}
        if len(widths) != 1 or len(rows[0]) < 2 or _is_plain_list(sample, delimiter, len(rows)):
            continue
        evidence = _url_columns(sample, delimiter)
        column, *tied = [column for column in evidence if evidence[column] == max(evidence.values())]
        if tied:
            raise BadArgument(f"columns {column + 1} and {tied[0] + 1} both hold URLs; head one of them 'url'")
        return _Layout(delimiter, column, _headings_above(rows[0], lines, delimiter))
    return None


def _is_plain_list(sample: list[str], delimiter: str, row_count: int) -> bool:
    """Whether what looks like a table is one line of seeds side by side, or URLs with the delimiter inside them."""
    word_lists = [split_seeds(line) for line in sample if delimiter in line]
    holds_only_seeds = all(seed_of(word) for words in word_lists for word in words)
    return holds_only_seeds and (row_count == 1 or max(map(len, word_lists)) == 1)


def _headings_above(first_row: list[str], lines: list[str], delimiter: str) -> list[str]:
    """The cells of the last line before the first row that is as wide as that row, if there is one."""
    above = takewhile(lambda row: row != first_row, (_cells(line, delimiter) for line in lines))
    as_wide = [row for row in above if len(row) == len(first_row) and any(row)]
    return [*map(clean, as_wide[-1])] if as_wide else []


def _url_columns(lines: list[str], delimiter: str) -> Counter[int]:
    """The evidence that each column holds seeds. A full URL counts for more than something like a host name."""
    evidence: Counter[int] = Counter()
    for line in lines:
        for column, cell in enumerate(_cells(line, delimiter)):
            if seed := seed_of(cell):
                evidence[column] += 1 if seed.has_no_scheme else 2
    return evidence


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [_unquoted(cell) for cell in row]


def _unquoted(cell: str) -> str:
    cell = cell.strip(_PADDING + '"“”<>').lstrip("'")
    return cell.removesuffix("'") if cell.count("'") == 1 else cell


def _is_url_heading(cell: str) -> bool:
    """Such as `url`, `Feed URL` or `Websites`."""
    if "." in cell or "://" in cell:
        return False
    words = _words_in_heading(cell)
    return bool(words and _URL_HEADING.fullmatch(words[-1]))


def _words_in_heading(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", heading.lower())

"""Seeds from a list of URLs, or from a table with a column of them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from squicrawl.model.errors import BadArgument
from squicrawl.model.plan import Seed
from squicrawl.seeds.typed import required_seed, seed_of, split_seeds

_DELIMITERS = "\t;,|"
_HEADINGS = ("url", "link", "href", "seed", "website", "site", "homepage", "address", "domain", "host")
_PADDING = " \t\xa0\u200b\ufeff\x1a"
_SAMPLE = 100
_RULER = re.compile(r"[-=_*~+|:.` ]+")
_MISTYPED = re.compile(r"\w+(?::/|//)|\|\|")  # the start of a URL, or of an ad blocker's rule
_BULLET = re.compile(r"^(?:[-*+•]|\d+[.)])\s+")


def read_table(text: str) -> list[Seed]:
    """Lines before the first URL are titles or headings. After it, a line without one is an error."""
    lines = lines_of(text)
    layout = _headed_layout(lines, _DELIMITERS) or _bare_layout(lines)
    seeds: list[Seed] = []
    for number, words in _column(lines, *layout) if layout else _listed(lines):
        if (seeds and not _RULER.fullmatch(words[0])) or _begins_like_a_seed(words[0]):
            try:
                seeds += map(required_seed, words)
            except BadArgument as error:
                raise BadArgument(f"line {number}: {error}") from None
    return seeds


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def is_headed_csv(text: str) -> bool:
    """Whether a heading names the column of the first URL. A table between bars is left to be read as Markdown."""
    lines = lines_of(text)
    if not (layout := _headed_layout(lines, _DELIMITERS.replace("|", ""))):
        return False
    delimiter, column = layout
    return column in _filled_columns([next((line for line in lines if "://" in line), "")], delimiter)


def _begins_like_a_seed(text: str) -> bool:
    """Such a line is never skipped as a title."""
    return bool(seed_of(text) or seed_of(text.partition(" ")[0]) or _MISTYPED.match(text))


def _listed(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        words = [_bare(word) for word in split_seeds(_BULLET.sub("", line.strip(_PADDING + ",;")))]
        words = list(takewhile(lambda word: not word.startswith("#"), filter(None, words)))
        if words:
            urls = [word for word in words if "://" in word]  # around a full URL, other words are a note on it
            yield number, urls or (words if all(map(seed_of, words)) else [" ".join(words)])


def _column(lines: list[str], delimiter: str, column: int) -> Iterator[tuple[int, list[str]]]:
    for number, row in _rows(lines, delimiter):
        cell = _bare(row[column]) if len(row) > column else ""
        if row[0].startswith("# ") or _rank(cell) is not None or _RULER.fullmatch(cell):
            continue
        is_displaced = (cell or len(row) == 1) and not seed_of(cell)
        if is_displaced and any("://" in other and seed_of(_bare(other)) for other in row):
            raise BadArgument(f"line {number}: column {column + 1} should hold the URL, but another does")
        if cell:
            yield number, [cell]


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its first line. A stray quote is an error only where it would swallow other lines."""
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader, start = read(f"{line}\n" for line in lines), 0
    for row in reader:
        if reader.line_num > start + 1:
            try:
                next(read(lines[start : reader.line_num], strict=True))
            except csv.Error:
                raise BadArgument(f"line {start + 1}: a quote is not closed") from None
        if row:
            yield start + 1, row
        start = reader.line_num


def _headed_layout(lines: list[str], delimiters: str) -> tuple[str, int] | None:
    """The delimiter and the column that a heading names."""
    for number, line in enumerate(lines[:_SAMPLE], 1):
        if "://" in line:
            break
        for delimiter in delimiters:
            cells = _cells(line, delimiter)
            ranked = sorted((rank, at) for at, cell in enumerate(cells) if (rank := _rank(cell)) is not None)
            if len(cells) < 2 or not ranked:
                continue
            filled = _filled_columns(lines[number : number + _SAMPLE], delimiter)
            ranked = [(rank, at) for rank, at in ranked if at in filled]
            if len(ranked) > 1 and (ranked[0][0] > 0 or ranked[1][0] == 0):
                names = " and ".join(repr(cells[at]) for _, at in ranked)
                raise BadArgument(f"line {number}: the columns {names} both hold URLs; name just one of them 'url'")
            if ranked:
                return delimiter, ranked[0][1]
    return None


def _bare_layout(lines: list[str]) -> tuple[str, int] | None:
    """The same for a table without a heading that we know: its rows have one width, and words beside the URL."""
    sample = [line for line in lines[:_SAMPLE] if "." in line and not line.startswith("#")]
    for delimiter in _DELIMITERS:
        rows = [row for line in sample if any(map(seed_of, row := _cells(line, delimiter)))]
        if not rows or len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
            continue
        listed = [split_seeds(line) for line in sample if delimiter in line]
        if all(seed_of(word) for words in listed for word in words) and (len(rows) == 1 or max(map(len, listed)) == 1):
            continue  # seeds side by side, or URLs with the delimiter inside them
        (column, most), *others = _filled_columns(sample, delimiter).most_common()
        if others and others[0][1] == most:
            raise BadArgument(f"columns {column + 1} and {others[0][0] + 1} both hold URLs; head one of them 'url'")
        return delimiter, column
    return None


def _filled_columns(lines: list[str], delimiter: str) -> Counter[int]:
    """How well each column holds seeds. A full URL is better evidence than something like a host name."""
    filled: Counter[int] = Counter()
    for line in lines:
        for at, cell in enumerate(_cells(line, delimiter)):
            if seed := seed_of(cell):
                filled[at] += 1 if seed.is_bare else 2
    return filled


def _cells(line: str, delimiter: str) -> list[str]:
    return [_bare(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _bare(cell: str) -> str:
    cell = cell.strip(_PADDING + '"“”<>').lstrip("'")
    return cell.removesuffix("'") if cell.count("'") == 1 else cell


def _rank(heading: str) -> int | None:
    """0 for `url`, 1 for another heading of a URL column, such as `Feed URL` or `Websites`."""
    words = re.findall(r"[a-z]+", heading.lower())
    if not words or "." in heading or "://" in heading or words[-1].removesuffix("s") not in (*_HEADINGS, "addres"):
        return None
    return 0 if words in (["url"], ["urls"]) else 1

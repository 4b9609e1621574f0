"""What a page says, once all that changes by itself is set aside: request ids, clocks, dates and calendar grids.

`policy.traps` compares this between the pages of a site.
"""

import re
import string
from itertools import filterfalse, pairwise
from typing import NamedTuple
from zlib import crc32

from squicrawl.extract.fingerprints import DIGIT, MAX_COMPARED, STAMP, without_stamps
from squicrawl.extract.html import Html
from squicrawl.model.urls import host_of, path_of

_MAX_STAMPS = 6  # a judgement: with more ids and times than this, they are what the page is about
_SHORTEST_MONTH = range(1, 29)
_WEEKS_IN_GRID = 4
_BREAKS = (string.digits + string.punctuation + "\r\t").encode()
_TO_LINES = bytes.maketrans(_BREAKS, b"\n" * len(_BREAKS))
_NUMBER = re.compile(r"\d{1,18}")
_YEAR = r"(?:19|20|21)\d\d"
_DATE = re.compile(
    rf"""(?x) (?<![\d.]) (?:
    \d{{4}} ([-/.]) \d\d? \1 \d\d? T? | \d\d? ([-/.]) \d\d? \2 (?:\d\d){{1,2}}     # 2030-03-05, 5.3.30
    | {_YEAR} (?:[-/.]|-?W) \d\d? | \d\d? [-/.] {_YEAR}                          # 2030-03, 2030-W10, 3/2030
    | {_YEAR} [^\W\d] \ ?\d\d? [^\W\d] (?:\ ?\d\d?)?                             # 2030年3月5日
    | (?:\d\d? [^\d\n]{{1,14}} (?<=[-–]) \ ?)? \d\d? [^\d\n]{{1,18}} {_YEAR}       # 5 March 2030, March 5 - 11, 2030
    | {_YEAR}
    ) (?!\d)"""
)


class Content(NamedTuple):
    """What a page says, in the parts that can be new."""

    phrases: set[bytes]  # the runs of words between numbers and punctuation, and the images
    figures: list[int]  # the numbers that neither a date nor the URL explains
    is_numbered: bool  # its title has a number that is no date, and its text has no id or time


def content_of(url: str, page: Html) -> Content:
    host = host_of(url)
    title = (page.title or "").replace(host, "")
    body = page.raw_text[:MAX_COMPARED].replace(host, "")
    lines = [title, *filter(str.strip, body.split("\n"))]
    # Most lines have no number, and are spared the slow patterns.
    wording = "\n".join(filterfalse(DIGIT.search, lines))
    text = "\n".join(filter(DIGIT.search, lines))
    unstamped, stamp_count = STAMP.subn("\n", text)
    if stamp_count <= _MAX_STAMPS:
        text = _DATE.sub(_without_numbers, unstamped)
    phrases = _phrases_of(f"{wording}\n{text}")
    phrases.add(_images_of(page).replace(host, "").encode(errors="replace"))
    # A page that names its own number, or its neighbours', says nothing by that.
    numbers_of_url = {int(number) + step for number in _NUMBER.findall(path_of(url)) for step in (-1, 0, 1)}
    numbers = _without_grids(list(map(int, _NUMBER.findall(text))))
    is_numbered = not stamp_count and _NUMBER.search(_DATE.sub("", title)) is not None
    figures = [number for number in numbers if number not in numbers_of_url]
    return Content(phrases, figures, is_numbered)


def fingerprint(phrases: set[bytes]) -> int:
    return crc32(b"\n".join(sorted(phrases)))


def _phrases_of(text: str) -> set[bytes]:
    one_to_a_line = text.encode(errors="replace").translate(_TO_LINES)
    return set(map(bytes.strip, one_to_a_line.split(b"\n")))


def _without_numbers(date: re.Match[str]) -> str:
    return _NUMBER.sub("\n", date[0])


def _images_of(page: Html) -> str:
    """A photograph's name may well look like an id. In a query, an id only defeats caches."""
    return re.sub(r"\?\S+", lambda query: without_stamps(query[0]), page.images)


def _without_grids(numbers: list[int]) -> list[int]:
    """Without the days of a month laid out side by side, and the numbers of the weeks between them."""
    if not set(numbers).issuperset(_SHORTEST_MONTH):
        return numbers
    # A number is taken for a day if it is the day after the number before it, or the day before the next.
    are_consecutive = [_is_next_day(first, second) for first, second in pairwise(numbers)]
    is_day = [before or after for before, after in pairwise([False, *are_consecutive, False])]
    if sum(is_day) < len(_SHORTEST_MONTH) - _WEEKS_IN_GRID:
        return numbers
    # A number that is no day, and stands just before one, may be that of a week.
    is_week = [not here and after for here, after in pairwise([*is_day, False])]
    has_weeks = sum(is_week) >= _WEEKS_IN_GRID
    is_in_grid = [day or (has_weeks and week) for day, week in zip(is_day, is_week, strict=True)]
    return [number for number, in_grid in zip(numbers, is_in_grid, strict=True) if not in_grid]


def _is_next_day(first: int, second: int) -> bool:
    is_new_month = second == 1 and first >= _SHORTEST_MONTH[-1]
    return second == first + 1 or is_new_month

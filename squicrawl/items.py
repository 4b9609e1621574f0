"""The items that our spiders yield, and the values that each of their fields can be stored with.

Both are dicts, so any pipeline or exporter takes them. `StorePipeline` checks what other pipelines made of them.
"""

import json
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, Self

from squicrawl.extract.dates import parse_date
from squicrawl.model.outcome import Outcome
from squicrawl.model.text import printable, timestamp
from squicrawl.model.urls import resolve

_LARGEST_COUNT = 2**31 - 1  # that a column of either store holds


class _Item(dict[str, Any]):
    """A copy keeps its class, by which a feed's `item_classes` may choose."""

    def copy(self) -> Self:
        return type(self)(self)

    def __or__(self, fields: Any) -> Self:  # type: ignore[override]
        return type(self)({**self, **fields})


class PageItem(_Item):
    """The record of one URL that was requested, whatever came of it."""


class EntryItem(_Item):
    """A new or changed entry of a feed."""


def page_item(
    outcome: Outcome, root: str, found_on: str | None, status: int | None, title: str | None, error: str | None = None
) -> PageItem:
    """`error` stands in for the wording of the outcome's reason."""
    return PageItem(
        url=outcome.record.url,
        root=root,
        indexed=outcome.is_indexed,
        status=status,
        title=title,
        depth=outcome.record.depth,
        found_on=found_on,
        fetched_at=timestamp(),
        error=error or (outcome.reason and outcome.reason.value),
    )


def storable(name: str, value: Any) -> Any:
    """The value as one of our fields is stored. Raises a ValueError that says what the field takes instead."""
    if value is None and name not in _REQUIRED:
        return None
    clean: Callable[[Any], Any] = _CLEANERS.get(name, _line)
    return clean(value)


def as_json(value: Any) -> Any:
    """The value of a field that the user added, in JSON's types. Raises a ValueError if it has no such form."""
    try:
        return json.loads(json.dumps(value, default=str, skipkeys=True, allow_nan=False))
    except (ValueError, RecursionError):
        raise ValueError("a value that JSON can hold") from None


def _line(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return printable(value)


def _lines(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return "\n".join(map(printable, value.splitlines()))


def _boolean(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("True or False")
    return bool(value)


def _count(value: Any) -> int:
    if type(value) is not int or not 0 <= value <= _LARGEST_COUNT:
        raise ValueError("a whole number")
    return value


def _counts(value: Any) -> dict[str, int]:
    try:
        return {_line(word): _count(count) for word, count in value.items()}
    except (AttributeError, ValueError):
        raise ValueError("a dict of words and their counts") from None


def _time(value: Any) -> str:
    """Dates are compared as text, so all must have one form."""
    text = value.isoformat() if isinstance(value, date) else value
    if not isinstance(text, str) or not (moment := parse_date(text)):
        raise ValueError("a date, such as 2027-01-31T12:00:00Z")
    return moment


def _url(value: Any) -> str:
    if not isinstance(value, str) or not (url := resolve(printable(value))):
        raise ValueError("an http or https URL")
    return url


_REQUIRED = frozenset(("indexed", "depth", "fetched_at", "keywords"))
# Any other field of ours holds one line of text.
_CLEANERS: Mapping[str, Callable[[Any], Any]] = {
    "indexed": _boolean,
    "status": _count,
    "depth": _count,
    "fetched_at": _time,
    "keywords": _counts,
    "published": _time,
    "updated": _time,
    "content": _lines,
    "enclosure": _url,
}

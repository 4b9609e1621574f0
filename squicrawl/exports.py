"""The file formats of the `export` command. Each `write_` function streams its records, and returns their number."""

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO
from xml.sax.saxutils import escape, quoteattr

import msgspec

Record = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_json(value: Any) -> str:
    """As `json.dumps` spaces it, in less than half the time."""
    try:
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    except UnicodeEncodeError:  # a field from a user's pipeline may hold half of a surrogate pair
        return json.dumps(value, ensure_ascii=False)


def write_json_lines(records: Iterable[Record], file: TextIO) -> int:
    count = 0
    for record in records:
        file.write(_as_json(record) + "\n")
        count += 1
    return count


def write_json_array(records: Iterable[Record], file: TextIO) -> int:
    count = 0
    file.write("[")
    for record in records:
        file.write(",\n" if count else "\n")
        file.write(_as_json(record))
        count += 1
    file.write("\n]\n")
    return count


def write_csv(records: Iterable[Record], fields: list[str], file: TextIO) -> int:
    count = 0
    writer = csv.writer(file)
    writer.writerow(map(as_cell, fields))
    for record in records:
        writer.writerow([as_cell(record.get(field)) for field in fields])
        count += 1
    return count


def write_opml(subscriptions: Iterable[Record], file: TextIO, title: str = "Feeds found by squicrawl") -> int:
    count = 0
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<opml version="2.0">\n')
    file.write(f"  <head><title>{escape(title)}</title></head>\n  <body>\n")
    for subscription in subscriptions:
        file.write(f"    {_outline(subscription)}\n")
        count += 1
    file.write("  </body>\n</opml>\n")
    return count


def _outline(subscription: Record) -> str:
    feed = subscription["feed"]
    scheme = feed.partition(":")[0]
    name = quoteattr(subscription["title"] or subscription["root"])
    home = quoteattr(subscription["home"] or f"{scheme}://{subscription['root']}/")
    return f'<outline type="rss" text={name} title={name} xmlUrl={quoteattr(feed)} htmlUrl={home}/>'


def as_cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return _as_json(value) if isinstance(value, (bool, list, dict)) else value

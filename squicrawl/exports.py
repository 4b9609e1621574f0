"""Write records as JSON lines, CSV or OPML."""

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO
from xml.sax.saxutils import quoteattr

Record = dict[str, Any]

_as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_json_lines(records: Iterable[Record], file: TextIO) -> None:
    file.writelines(_as_json(record) + "\n" for record in records)


def write_csv(records: Iterable[Record], fields: list[str], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(map(as_cell, fields))
    writer.writerows([as_cell(record.get(field)) for field in fields] for record in records)


def write_opml(subscriptions: Iterable[Record], file: TextIO) -> None:
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<opml version="2.0">\n')
    file.write("  <head><title>Feeds found by squicrawl</title></head>\n  <body>\n")
    for each in subscriptions:
        name, feed = quoteattr(each["title"] or each["root"]), each["feed"]
        home = quoteattr(each["home"] or f"{feed.partition(':')[0]}://{each['root']}/")
        file.write(f'    <outline type="rss" text={name} title={name} xmlUrl={quoteattr(feed)} htmlUrl={home}/>\n')
    file.write("  </body>\n</opml>\n")


def as_cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return _as_json(value) if isinstance(value, (bool, list, dict)) else value

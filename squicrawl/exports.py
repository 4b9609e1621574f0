"""Write records as JSON lines, CSV or OPML."""

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO
from xml.sax.saxutils import quoteattr

Record = dict[str, Any]


def write_json_lines(records: Iterable[Record], fields: list[str], file: TextIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    file.writelines(encode(record) + "\n" for record in records)


def write_csv(records: Iterable[Record], fields: list[str], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(fields)
    writer.writerows(map(as_cell, record.values()) for record in records)


def write_opml(sites: Iterable[Record], fields: list[str], file: TextIO) -> None:
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<opml version="2.0">\n')
    file.write("  <head><title>Feeds found by squicrawl</title></head>\n  <body>\n")
    for site in sites:
        if feed := site["feed"]:
            name, scheme = quoteattr(site["title"] or site["root"]), feed.partition(":")[0]
            home = quoteattr(f"{scheme}://{site['root']}/")
            file.write(f'    <outline type="rss" text={name} title={name} xmlUrl={quoteattr(feed)} htmlUrl={home}/>\n')
    file.write("  </body>\n</opml>\n")


WRITERS = {".jsonl": write_json_lines, ".jl": write_json_lines, ".csv": write_csv, ".opml": write_opml}


def as_cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

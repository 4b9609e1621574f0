"""Read RSS, Atom and JSON feeds into a `Feed` of `Entry` records, for `extract/document.py`."""

from squicrawl.extract.feed.json_feed import read_json_feed
from squicrawl.extract.feed.records import Entry, Feed
from squicrawl.extract.feed.salvage import salvage_feed
from squicrawl.extract.feed.xml_feed import read_well_formed_feed
from squicrawl.extract.markup import Damaged

__all__ = ["Entry", "Feed", "read_json_feed", "read_xml_feed"]


def read_xml_feed(text: str, url: str) -> Feed:
    try:
        return read_well_formed_feed(text, url)
    except Damaged:
        return salvage_feed(text, url)

"""Where a request comes from. Our spiders describe each link that they find as a FoundLink."""

from typing import NamedTuple

from scrapy.spiders import Rule

from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes
from squicrawl.model.urls import Target

_NO_NOTES = Notes()


class FoundLink(NamedTuple):
    """A link that one of our spiders has found. It becomes a Request only if the crawl may follow it."""

    target: Target
    notes: Notes = _NO_NOTES
    hint: str | None = ""  # its place and words, to rank it by; with None, `priority` is its rank as it stands
    refusal: Reason | None = None  # why the spider wants it recorded, but not followed
    priority: int = 0  # if not 0, it stands in for what the crawl has learnt
    rule: Rule | None = None  # the one that found it
    text: str = ""

"""What the spider notes with each URL that it asks for. A redirect carries the notes on."""

from enum import StrEnum
from typing import NamedTuple, TypedDict, cast

from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import Target
from squicrawl.policy.ranking import SEED


class Role(StrEnum):
    """What a URL was named as. What it is, only its content tells."""

    SOURCE = "source"  # it is on the list, or is where one of those has moved
    FOUND = "found"  # a home page's feed
    OLDER = "older"  # an earlier page of a feed
    SITEMAP = "sitemap"
    PAGE = "page"  # of a sitemap
    ENTRY = "entry"  # an entry's own page


PRIORITIES = {Role.SOURCE: SEED, Role.FOUND: SEED, Role.OLDER: 300, Role.SITEMAP: 300, Role.ENTRY: 100, Role.PAGE: 1}


class Own(TypedDict, total=False):
    role: str
    source: int  # the listed URL that it is asked for
    # Of a poll
    leads_to: tuple[int, str]  # the id and URL to poll from now on, should this lead to a feed
    is_detour: bool  # a redirect on the way was only temporary
    is_second_try: bool  # at the listed URL, since the feed's last address has failed
    # Of an older page
    feed_id: int
    feed: str
    stale: int  # pages in a row with nothing new
    # Of a sitemap
    site: int  # that it speaks for, besides its own
    sites: list[int]  # all that it speaks for
    # Of an entry's page
    entry: int
    failures: int


class Onward(NamedTuple):
    """A URL that a document leads to."""

    target: Target
    own: Own
    version: str | None = None  # it is fetched again when offered with a later one
    refusal: Reason | None = None


def own_of(record: UrlRecord) -> Own:
    return cast(Own, record.notes.get("own", {}))


def role_of(record: UrlRecord) -> Role:
    return Role(own_of(record).get("role", Role.SOURCE))

"""The URLs on the list of a `feeds` crawl, and how their polls have gone. `store/feeds/feeds.py` keeps both."""

from enum import IntEnum
from typing import NamedTuple, Self

from squicrawl.model.secrets import has_secret


class SubscriptionKind(IntEnum):
    """What a listed URL has proved to be. Once that is a feed or a list, anything else there is a failure."""

    UNKNOWN = 0
    LISTED_AS_FEED = 1
    FEED = 2
    HOME = 3  # a page that names a feed
    LIST = 4
    SITE = 5  # a sitemap, or a page that leads to one


class Poll(NamedTuple):
    """Where and when a listed URL is asked next, and how that last went. `policy/polling.py` revises it.

    Times are seconds since 1970.
    """

    url_id: int  # of the URL to ask: the listed one, or where its feed has moved or was found
    awaited: int | None = None  # the URL that an answer led on to, as by a redirect, until that answers too
    error: str | None = None  # why it fails, or else what could not be read
    failing_since: int | None = None
    retry_at: int | None = None
    reported_at: int | None = None  # when it had failed for long enough to be reported


class Subscription(NamedTuple):
    """A URL that is or was on a crawl's list, as a seed or through an OPML file. The schema explains each field."""

    id: int
    url: str
    address: str
    kind: SubscriptionKind
    poll: Poll
    is_seed: bool = False
    is_listed: bool = True
    is_retired: bool = False
    feed_id: int | None = None
    read_from: int | None = None
    title: str | None = None
    home: str | None = None
    is_history_whole: bool = False
    name: str | None = None
    has_login: bool = False
    deny: str | None = None

    @classmethod
    def new(cls, key: int, url: str, kind: SubscriptionKind = SubscriptionKind.UNKNOWN) -> Self:
        return cls(id=key, url=url, address=url, kind=kind, poll=Poll(key))

    @property
    def is_private(self) -> bool:
        return self.has_login or has_secret(self.url) or has_secret(self.address)


class PartKind(IntEnum):
    """What a document is to the listed URL that led to it."""

    OLDER_PAGE = 0  # of its feed
    SITEMAP = 1  # that an index names
    SITEMAP_FOR_FEED = 2  # of a home page that names no feed

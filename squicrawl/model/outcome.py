"""How a request ended. It is immutable: each stage returns a fuller copy, and the last is committed whole."""

import json
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, Protocol

from msgspec import Struct

from squicrawl.model.pages import PageContent
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Memo, Revisit, UrlRecord
from squicrawl.model.sites import Lane, SiteFacts
from squicrawl.model.urls import Target


class Ending(Enum):
    """The way in which a request ended. `policy/merge.py` turns it into the URL's next state."""

    FETCHED = auto()
    UNCHANGED = auto()  # a 304
    REDIRECTED = auto()
    FAILED = auto()
    SKIPPED = auto()  # we chose not to ask
    RETRY = auto()  # it failed, and has tries left
    POSTPONED = auto()  # through no fault of the site, so it loses none of its tries


class Change(Enum):
    """Whether a page has changed since its last fetch. `policy/refresh.py` times the next fetch by it."""

    NO_COPY = auto()  # it was never fetched, or it failed
    NONE = auto()
    UNSURE = auto()  # its bytes differ, as a dynamic page's always do
    CHANGED = auto()


class Link(Struct, frozen=True, gc=False):
    """A URL on its way into the frontier, with the place that its site gets should that be new."""

    record: UrlRecord
    root: str
    lane: Lane = Lane.KNOWN
    site_priority: int = 0


class StagedRow(Protocol):
    """Anything else that is stored in a request's commit. Each kind lives in store/, beside its SQL."""

    @staticmethod
    def save(database: Any, crawl: int, rows: Any) -> None: ...


class StoredItem(Struct, frozen=True):
    """A page's item, as the pipelines have left it."""

    fields: Mapping[str, Any]
    extra: str | None = None  # JSON: the fields that they added

    def revised(self, fields: Mapping[str, Any]) -> "StoredItem":
        added = {name: value for name, value in fields.items() if name not in self.fields}
        return StoredItem(fields, json.dumps(added) if added else None)


class Outcome(Struct, frozen=True):
    """How one request ended, with all that is to be stored for it."""

    record: UrlRecord  # as it was queued
    ending: Ending
    reason: Reason | None = None  # why it failed, or the flaw that it was kept with
    memo: Memo | None = None  # None keeps the last one
    targets: Collection[Target] | None = None  # all that it leads to; None keeps the last ones
    is_list: bool = False  # what it no longer leads to is dropped
    change: Change = Change.NO_COPY
    schedule: tuple[Revisit, int | None] | None = None  # in place of the usual refreshing, with the due time
    content: PageContent | None = None  # if it was fetched in full
    item: StoredItem | None = None  # if its item has got through the pipelines
    is_private: bool = False  # it was sent with a login or a body, so its response is not what the web shows all
    site_facts: SiteFacts | None = None
    links: Sequence[Link] = ()  # to the URLs that the crawl may not know yet
    rows: Sequence[StagedRow] = ()

    @property
    def text(self) -> str:
        """The page's main text, if that is kept."""
        return self.content.text.main if self.content and self.content.text else ""

    @property
    def is_indexed(self) -> bool:
        """As in the records: fetched successfully, whether or not its text goes into the search index."""
        return self.ending is Ending.FETCHED or self.ending is Ending.UNCHANGED

    @property
    def is_new_page(self) -> bool:
        """Whether it adds one to the count of its site's pages."""
        return self.ending is Ending.FETCHED and self.change is Change.NO_COPY and "was_sound" not in self.record.notes

    @property
    def is_page(self) -> bool:
        """Whether it counts as a page that was requested, and so has an item."""
        return self.is_indexed or self.ending is Ending.REDIRECTED or self.ending is Ending.FAILED

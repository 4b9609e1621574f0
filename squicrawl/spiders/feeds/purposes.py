"""Why the `feeds` spider asks for a URL. What is really there, only the answer tells.

A purpose is stored with its URL in the frontier, under its `role` and the names of its fields, and a redirect carries
it on. So those names are part of the stored format.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

from squicrawl.model.feeds import PartKind
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import Target
from squicrawl.policy.ranking import SEED


@dataclass(frozen=True)
class Purpose:
    """What all purposes have. Of the priorities only the order matters: polls first, and a sitemap's pages last."""

    role: ClassVar[str]
    priority: ClassVar[int]

    source: int  # the id of the subscription that the URL is asked for

    @property
    def part_kind(self) -> PartKind | None:
        """For a document whose failure `status` should tell of."""
        return None

    def as_notes(self) -> dict[str, Any]:
        """The stored form, without the fields that have their defaults."""
        notes: dict[str, Any] = {"role": self.role}
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                notes[field.name] = value
        return notes


@dataclass(frozen=True)
class ForPoll(Purpose):
    """A listed URL, or one that it redirects to."""

    role = "source"
    priority = SEED

    leads_to: tuple[int, str] | None = None  # the id and URL to ask from now on, should a feed be found
    is_detour: bool = False  # a redirect on the way here was only temporary
    is_second_try: bool = False  # at the listed URL, since the feed's last address has failed


@dataclass(frozen=True)
class ForDeclaredFeed(ForPoll):
    """The feed that a listed home page names."""

    role = "found"


@dataclass(frozen=True)
class ForHistory(Purpose):
    """An older page or an archive of a feed."""

    role = "older"
    priority = 300

    feed_id: int
    feed: str  # the address of its first page
    stale: int = 0  # pages in a row, up to this one, with nothing new

    @property
    def part_kind(self) -> PartKind:
        return PartKind.OLDER_PAGE


@dataclass(frozen=True)
class ForSitemap(Purpose):
    """A sitemap that a home page's robots.txt or an index names."""

    role = "sitemap"
    priority = 300

    site: int | None = None  # of the home page that named it; it may list that site's pages besides its own site's
    sites: Sequence[int] = ()  # if an index named it: the only sites whose pages it may list

    @property
    def part_kind(self) -> PartKind:
        return PartKind.SITEMAP if self.site is None else PartKind.SITEMAP_FOR_FEED


@dataclass(frozen=True)
class ForEntryText(Purpose):
    """An entry's own page, with `full_text=1`."""

    role = "entry"
    priority = 100

    entry: int  # its id
    failures: int = 0  # runs in which the page could not be fetched


@dataclass(frozen=True)
class ForListedPage(Purpose):
    """A page that a sitemap lists."""

    role = "page"
    priority = 1

    runs_unlisted: int = 0  # how many runs have asked for it since its sitemap dropped it


_BY_ROLE: dict[str, type[Purpose]] = {
    kind.role: kind for kind in (ForPoll, ForDeclaredFeed, ForHistory, ForSitemap, ForEntryText, ForListedPage)
}


class NextUrl(NamedTuple):
    """A URL that a feed, a list or a sitemap leads to. The spider makes a link of it."""

    target: Target
    purpose: Purpose
    version: str | None = None  # it is fetched again when offered with a later one
    refusal: Reason | None = None


def purpose_of(record: UrlRecord) -> Purpose:
    """A URL with no notes is a seed, and so a poll of itself."""
    notes = {"source": record.id} | record.notes.get("own", {})
    kind = _BY_ROLE[str(notes.get("role", ForPoll.role))]
    return kind(**{field.name: notes[field.name] for field in fields(kind) if field.name in notes})

"""The documents that one search may show, as the index and the database have them now."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, cast

from tantivy import Order, Searcher

from squicrawl.model.documents import Document
from squicrawl.search import clauses
from squicrawl.search.clauses import Clause
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports.members import Members
from squicrawl.store.shared import documents
from squicrawl.store.shared.documents import SiteSignals, StoredDocument

# Naming more sites than this to the index costs more than it saves. Timed on a million pages.
MAX_SITES_IN_CLAUSE = 1000
_MAX_REMEMBERED = 300  # documents


class Match(NamedTuple):
    """A document that a clause matches."""

    score: float  # or the value of the field by which the matches were ordered
    id: int
    site: int
    number: int


class Corpus:
    """The index and the database, as all steps of a search read them, so that each leaves out the same pages.

    It lasts for one request, and remembers what it has read from the database.
    """

    def __init__(self, database: SqlDatabase, searcher: Searcher, members: Members | None = None) -> None:
        self.searcher = searcher
        self._database = database
        self._members = members
        self._sites = members.site_ids if members else None
        self._signals: dict[int, SiteSignals] = {}
        self._stored: dict[int, StoredDocument] = {}

    def matches(self, clause: Clause, most: int, highest: str | None = None) -> tuple[list[Match], int]:
        """The best by score or by a field, and how many match in all. The caller must check them with `admitted`."""
        return self._search(self._among_members(clause), most, highest, Order.Desc)

    def find(self, clause: Clause, most: int, lowest: str = "number") -> list[Match]:
        """Those with the lowest value of a field, if they are `admitted`."""
        # A query makes a dozen of these lookups, and most match so little that naming the sites would only slow them.
        matches, count = self._search(clause, most, lowest, Order.Asc)
        if count > most and (narrower := self._among_members(clause)) is not clause:
            matches, _ = self._search(narrower, most, lowest, Order.Asc)
        return self.admitted(matches)

    def count(self, clause: Clause) -> int:
        _, count = self._search(self._among_members(clause), 1, "number", Order.Asc)
        return count

    def count_tagged(self, tag: str) -> int:
        """Quick, but it includes documents that were deleted or are not admitted."""
        return self.searcher.doc_freq("tags", tag)

    def admitted(self, matches: list[Match]) -> list[Match]:
        """Those of `on_admitted_sites` that are members and were not removed since they were indexed."""
        matches = self.on_admitted_sites(matches)
        if not matches:
            return []
        if self._members:
            kept = self._members.pages_among(self._database, [(match.site, match.id) for match in matches])
        else:
            kept = documents.still_stored(self._database, [match.id for match in matches])
        return [match for match in matches if match.id in kept]

    def on_admitted_sites(self, matches: list[Match]) -> list[Match]:
        """Without the pages of placeholder sites, and of sites that are known to have no member."""
        if self._sites is not None:
            matches = [match for match in matches if match.site in self._sites]
        if unknown_sites := {match.site for match in matches} - self._signals.keys():
            self._signals |= dict.fromkeys(unknown_sites, SiteSignals())
            self._signals |= documents.site_signals(self._database, list(unknown_sites))
        return [match for match in matches if not self._signals[match.site].is_placeholder]

    def signals_of(self, site: int) -> SiteSignals:
        """For the site of a match that was admitted."""
        return self._signals[site]

    def documents(self, ids: Iterable[int]) -> list[Document]:
        """In the order of the ids. One that is no longer stored is left out."""
        ids = list(ids)
        if unread := [key for key in ids if key not in self._stored]:
            self._stored |= documents.stored_with_ids(self._database, unread)
        return [self._stored[key].document for key in ids if key in self._stored]

    def first_seen(self, document: Document) -> str:
        """For one that `documents` has just given."""
        return self._stored[document.id].first_seen

    def limit_memory(self) -> None:
        """Forget the documents that were read, if they are many. Call it between batches of them."""
        if len(self._stored) > _MAX_REMEMBERED:
            self._stored.clear()

    def _among_members(self, clause: Clause) -> Clause:
        """Narrowed to the members' sites, if those are few enough to name."""
        if self._sites is None or len(self._sites) > MAX_SITES_IN_CLAUSE:
            return clause
        return clauses.boolean(must=[clause, _on_sites(self._sites)])

    def _search(self, clause: Clause, most: int, field: str | None, order: Order) -> tuple[list[Match], int]:
        found = self.searcher.search(clause, most, order_by_field=field, order=order)
        hits = found.hits
        addresses = [address for _, address in hits]
        scores = [score for score, _ in hits]
        columns = (cast(list[int], self.searcher.fast_field_values(name, addresses)) for name in Match._fields[1:])
        return list(map(Match, scores, *columns)), found.count  # type: ignore[attr-defined]


@lru_cache(maxsize=4)
def _on_sites(sites: frozenset[int]) -> Clause:
    return clauses.one_of("site", sites)

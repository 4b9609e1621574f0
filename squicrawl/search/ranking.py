"""The order of a query's results: by their text, then by what is known of their sites."""

import math
from collections import Counter
from typing import NamedTuple, cast

import tantivy

from squicrawl.store import documents
from squicrawl.store.database import Database
from squicrawl.store.documents import SiteSignals

GROUP = 500  # results that are reordered among themselves; fixed, so that no order depends on how much is asked for
MAX_EXAMINED = 20_000
INBOUND_BOOST = 0.12  # for a site that MANY_INBOUND others link to, or more
MANY_INBOUND = 1000
NEARNESS_BOOST = 0.1
FREE_RESULTS_PER_SITE = 3
CROWDING_WEIGHT = 0.75  # of a site's further results


class Candidate(NamedTuple):
    score: float
    id: int
    site: int
    url_hash: int


class Ranking:
    """The start of an order. It only ever grows at its end, so pages cut from it neither overlap nor leave gaps."""

    def __init__(self) -> None:
        self.ranked: list[Candidate] = []
        self.total = 0
        self._examined: set[int] = set()
        self._urls: set[int] = set()
        self._per_site: Counter[int] = Counter()

    def extend(self, database: Database, searcher: tantivy.Searcher, query: tantivy.Query, length: int) -> None:
        """Rank at least so many, if there are that many."""
        while len(self.ranked) < length and len(self._examined) < MAX_EXAMINED:
            wanted = max(length - len(self.ranked), len(self._examined) - len(self.ranked))
            depth = len(self._examined) + GROUP * math.ceil(wanted / GROUP)
            best, matches = _best(searcher, query, depth)
            new = [candidate for candidate in best if candidate.id not in self._examined]
            for start in range(0, len(new), GROUP):
                self._append(database, new[start : start + GROUP])
            self.total = len(self.ranked) + matches - len(best)
            if matches <= depth:
                break

    def _append(self, database: Database, group: list[Candidate]) -> None:
        self._examined.update(candidate.id for candidate in group)
        # The index may be some seconds behind a removal, and knows nothing of sites.
        stored = documents.still_stored(database, [candidate.id for candidate in group])
        standings = documents.site_signals(database, list({candidate.site for candidate in group}))
        weighed = []
        for score, key, site, url_hash in sorted(group, key=_best_first):
            standing = standings.get(site, SiteSignals())
            if key in stored and not standing.is_placeholder and url_hash not in self._urls:
                self._urls.add(url_hash)  # an entry and its page are one result
                self._per_site[site] += 1
                crowding = CROWDING_WEIGHT if self._per_site[site] > FREE_RESULTS_PER_SITE else 1
                weighed.append(Candidate((score or 1) * _prior(standing) * crowding, key, site, url_hash))
        self.ranked += sorted(weighed, key=_best_first)


def _best(searcher: tantivy.Searcher, query: tantivy.Query, most: int) -> tuple[list[Candidate], int]:
    """The best by their text alone, of all that match; and how many match."""
    found = searcher.search(query, most)
    scores, addresses = zip(*hits, strict=True) if (hits := found.hits) else ((), ())
    columns = (cast(list[int], searcher.fast_field_values(name, [*addresses])) for name in Candidate._fields[1:])
    return list(map(Candidate, scores, *columns)), found.count  # type: ignore[attr-defined]


def _prior(standing: SiteSignals) -> float:
    fame = min(math.log1p(max(standing.inbound, 0)) / math.log1p(MANY_INBOUND), 1)
    return 1 + INBOUND_BOOST * fame + NEARNESS_BOOST * standing.nearness


def _best_first(candidate: Candidate) -> tuple[float, int]:
    return -candidate.score, candidate.id

"""The order of a query's results. The index orders matches by their text; this goes on from there."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.documents import Document
from squicrawl.search import clauses
from squicrawl.search.clauses import Clause
from squicrawl.search.corpus import Corpus, Match
from squicrawl.search.folding import Folded, fold_copies
from squicrawl.search.lists import ListJudge
from squicrawl.search.matching import Forms
from squicrawl.search.query import Period, Query
from squicrawl.store.shared.documents import SiteSignals

GROUP = 500  # matches that are reordered among themselves; fixed, so that no order depends on how much is asked for
MAX_FETCHED = 20_000
_READ_AT_ONCE = 12  # documents
_FEW_MATCHES = 30  # when no more matches than this are left, they are all judged, so that a small total is exact

# These are judgements. They are to decide between pages whose text scores about the same, and no more.
INBOUND_BOOST = 0.12  # for a site that MANY_INBOUND others link to, or more
MANY_INBOUND = 1000
NEARNESS_BOOST = 0.1
FREE_RESULTS_PER_SITE = 3
CROWDING_WEIGHT = 0.75  # of a site's further results


@dataclass(frozen=True)
class Criteria:
    """A query in the form in which a ranking needs it."""

    matching: Clause
    words: Query | None = None  # what a match has in its text
    forms: Forms = field(default_factory=dict)
    bonuses: list[Clause] = field(default_factory=list)
    named: frozenset[int] = frozenset()  # the ids of the pages that the query names
    periods: tuple[Period, ...] = ()  # in which a result's date must lie
    date_field: str | None = None  # of the index, if the newest come first


class Ranked(NamedTuple):
    """One result of a `ResultRanking`, with the score that placed it."""

    score: float
    folded: Folded


class ResultRanking:
    """A query's first results, for `results`. It grows only at its end, so its pages neither overlap nor leave gaps.

    Matches are fetched from the index in groups, and reordered by what is known of their sites. Each then waits its
    turn to be read, which is when a list that only quotes is left out, and copies are folded.
    """

    def __init__(self, criteria: Criteria) -> None:
        self.criteria = criteria
        self.results: list[Ranked] = []
        self._waiting: deque[Match] = deque()
        self._fetched: set[int] = set()
        self._admitted_count = 0
        self._unfetched_count: int | None = None  # not known before the first group
        self._judged: set[int] = set()  # the ids of the matches whose turn has come
        self._folded: set[int] = set()  # and of those that are part of a result already
        self._matches_of_site: defaultdict[int, list[int]] = defaultdict(list)  # their ids, the best first

    @property
    def is_complete(self) -> bool:
        return not self._waiting and self._unfetched_count == 0

    @property
    def total(self) -> int:
        """An estimate, until the ranking is complete."""
        waiting = sum(match.id not in self._folded for match in self._waiting)
        unfetched = max((self._unfetched_count or 0) - len(self._folded - self._fetched), 0)
        return len(self.results) + waiting + round(unfetched * self._admitted_count / max(len(self._fetched), 1))

    def extend(self, corpus: Corpus, length: int) -> None:
        """Rank at least so many, if there are that many."""
        judge = ListJudge(corpus, self.criteria.words, self.criteria.forms, self._matches_of_site)
        while len(self.results) < length or (self._unfetched_count == 0 and len(self._waiting) <= _FEW_MATCHES):
            if not self._waiting and not self._fetch(corpus):
                break
            self._judge_next(corpus, judge)

    def _fetch(self, corpus: Corpus) -> bool:
        """Returns whether the index had more."""
        if self._unfetched_count == 0 or len(self._fetched) >= MAX_FETCHED:
            return False
        # Each search starts from the best match again, so a long ranking is fetched in ever larger steps.
        depth = GROUP * max(2 * math.ceil(len(self._fetched) / GROUP), 1)
        clause = clauses.boolean(must=[self.criteria.matching], should=self.criteria.bonuses)
        matches, count = corpus.matches(clause, depth, highest=self.criteria.date_field)
        self._unfetched_count = count - len(matches)
        new = [match for match in matches if match.id not in self._fetched]
        self._fetched.update(match.id for match in new)
        # Each page is checked when its turn comes. To check them all now serves only to count them.
        admit = corpus.on_admitted_sites if self._unfetched_count else corpus.admitted
        for batch in batches(new, GROUP):
            group = sorted(admit(batch), key=_best_first)
            self._admitted_count += len(group)
            weighed = self._weigh(corpus, group)
            self._waiting += group if self.criteria.date_field else sorted(weighed, key=_best_first)
        return True

    def _weigh(self, corpus: Corpus, group: list[Match]) -> list[Match]:
        """Score the matches by their sites, and add each to its site's list. The group must have the best first."""
        weighed = []
        for score, key, site, number in group:
            of_site = self._matches_of_site[site]
            of_site.append(key)
            crowding = CROWDING_WEIGHT if len(of_site) > FREE_RESULTS_PER_SITE else 1
            text_score = score or 1  # a query of filters alone scores nothing
            weighed.append(Match(text_score * _site_weight(corpus.signals_of(site)) * crowding, key, site, number))
        return weighed

    def _judge_next(self, corpus: Corpus, judge: ListJudge) -> None:
        matches = list(islice(self._waiting, _READ_AT_ONCE))
        scores = {match.id: match.score for match in corpus.admitted(matches) if match.id not in self._folded}
        for document in corpus.documents(scores):
            self._judged.add(document.id)
            if document.id in self._folded:
                continue
            if document.id not in self.criteria.named and judge.only_quotes(document):
                continue
            if folded := self._fold(corpus, document):
                self.results.append(Ranked(0.0 if self.criteria.date_field else scores[document.id], folded))
        for _ in matches:
            self._waiting.popleft()
        corpus.limit_memory()

    def _fold(self, corpus: Corpus, document: Document) -> Folded | None:
        """None if the document makes no new result, or not at this place."""
        folded = fold_copies(corpus, self.criteria.matching, document)
        if self.criteria.date_field and folded.dated_by not in self._judged:
            return None  # another copy gives the result its date, so the result is placed in that copy's turn
        is_new = self._folded.isdisjoint(folded.ids)
        self._folded |= folded.ids
        return folded if is_new and self._is_in_periods(corpus, folded) else None

    def _is_in_periods(self, corpus: Corpus, folded: Folded) -> bool:
        """The index dates a page that states no date by our crawl, but its entry may know better."""
        if folded.entry is None or not self.criteria.periods:
            return True
        dates = [page.published for page in corpus.documents([folded.shown, folded.entry]) if page.published]
        return not dates or all(period.holds(dates[0]) for period in self.criteria.periods)


@lru_cache(maxsize=1024)
def _site_weight(signals: SiteSignals) -> float:
    inbound_share = min(math.log1p(max(signals.inbound, 0)) / math.log1p(MANY_INBOUND), 1)
    return 1 + INBOUND_BOOST * inbound_share + NEARNESS_BOOST * signals.nearness


def _best_first(match: Match) -> tuple[float, int]:
    return -match.score, match.id

"""Keep each visitor's ranking, so that a running crawl cannot move results from one of their pages to another."""

import secrets
import threading
from collections.abc import Hashable
from dataclasses import dataclass, field

from cachetools import TTLCache

from squicrawl.search.ranking import ResultRanking

KEPT_RANKINGS = 300  # each takes about 100 KB
KEPT_SECONDS = 1800


@dataclass
class KeptRanking:
    """A ranking, with the token that the links to its other pages carry."""

    ranking: ResultRanking
    is_partial: bool
    token: str = field(default_factory=lambda: secrets.token_hex(4))
    lock: threading.Lock = field(default_factory=threading.Lock)  # held while the ranking grows or is read


# Each ranking is here twice: under its token, and as its query's latest, for a client that sends no token.
_rankings: TTLCache[tuple[Hashable, str | None], KeptRanking] = TTLCache(2 * KEPT_RANKINGS, KEPT_SECONDS)
_rankings_lock = threading.Lock()


def keep(query_key: Hashable, kept: KeptRanking) -> None:
    with _rankings_lock:
        _rankings[query_key, kept.token] = kept
        _rankings[query_key, None] = kept


def forget_latest(query_key: Hashable) -> None:
    with _rankings_lock:
        _rankings.pop((query_key, None), None)


def look_up(query_key: Hashable, token: str | None) -> KeptRanking | None:
    with _rankings_lock:
        return _rankings.get((query_key, token))

"""How many new sites to expect of a link."""

import json
import math
import re
from functools import lru_cache
from urllib.parse import unquote

from squicrawl.lists import read_list
from squicrawl.model.records import UrlRecord
from squicrawl.model.text import clean
from squicrawl.model.urls import path_of
from squicrawl.policy.site import Site

MOST_PER_PAGE = 30  # so that one huge directory does not teach that its kind of page is everything
MAX_FEATURES = 30_000
HUB_WORDS = read_list("hub-words")
HUB_FACTOR = 8
_PRIOR_FETCHES = 2.0  # after which a feature's own record outweighs the more general guess
_WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(r"\d+")
Record = list[float]  # [pages fetched, new sites that they named]


@lru_cache(maxsize=4096)  # menus and "read more" recur on page after page
def hint_for(place: str, anchor_text: str) -> str:
    """What a link shows besides its URL, in a few bytes: "Our friends" in a footer gives "fo our friends"."""
    return f"{place[:2]} {' '.join(_WORD.findall(clean(anchor_text[:200]).lower())[:3])[:24]}"


def names_too_many(site: Site) -> bool:
    """Whether a site has named more new sites than the links to it vouch for."""
    return site.history.introduced >= 100 * (1 + math.log2(1 + site.inbound) / 2)


class YieldModel:
    """Learns which links lead to new sites, from the general to the particular.

    Each level corrects the one before it as far as it has evidence: the outline of the path with the link's place
    on the page, then the words, then the kind of page, then that kind on this very site.
    """

    def __init__(self, saved: str | None, first_guess: float) -> None:
        self._first_guess = first_guess
        self._records: dict[str, Record] = json.loads(saved) if saved else {}
        self._estimates: dict[tuple[str, str], tuple[float, str]] = {}

    def dumps(self) -> str:
        return json.dumps(self._records)

    def expected(self, url: str, hint: str, site: Site | None = None) -> float:
        key = _masked(path_of(url)), hint
        estimate, kind = self._estimates.get(key) or self._estimate(*key)
        if site and site.history.yields:
            estimate = _corrected(
                min(estimate, 0.1) if names_too_many(site) else estimate, site.history.yields.get(kind)
            )
        return estimate

    def _estimate(self, path: str, hint: str) -> tuple[float, str]:
        outline, words, kind = _features(path, hint)
        records = self._records
        is_deep = "0" in outline or outline.count("/") > 1
        estimate = _corrected(self._first_guess / (2 if is_deep else 1), records.get(outline))
        if words:
            by_word = (
                _corrected(estimate * (HUB_FACTOR if word in HUB_WORDS else 1), records.get(word)) for word in words
            )
            estimate = sum(by_word) / len(words)
        if len(self._estimates) > MAX_FEATURES:
            self._estimates.clear()
        self._estimates[path, hint] = result = _corrected(estimate, records.get(kind)), kind
        return result

    def learn(self, record: UrlRecord, site: Site, new_sites: int) -> None:
        if record.hint is None:
            return
        reward = min(new_sites, MOST_PER_PAGE)
        outline, words, kind = _features(_masked(path_of(record.url)), record.hint)
        for feature in (outline, *words, kind):
            _add(self._records, feature, reward)
        site.add_yield(kind, reward)
        self._estimates.clear()
        if len(self._records) > MAX_FEATURES:
            best_known = sorted(self._records.items(), key=lambda item: -sum(item[1]))
            self._records = dict(best_known[: MAX_FEATURES // 2])


@lru_cache(maxsize=4096)  # many sites have the same paths
def _masked(path: str) -> str:
    """A path and query, readable, with 0 for each number."""
    return _NUMBER.sub("0", unquote(path[:300]))


def _corrected(guess: float, record: Record | None) -> float:
    return (record[1] + _PRIOR_FETCHES * guess) / (record[0] + _PRIOR_FETCHES) if record else guess


def _add(records: dict[str, Record], feature: str, reward: int) -> None:
    record = records.setdefault(feature, [0, 0])
    record[0] += 1
    record[1] += reward


@lru_cache(maxsize=8192)
def _features(path: str, hint: str) -> tuple[str, tuple[str, ...], str]:
    """The outline, the words and the kind."""
    place, _, anchor = hint.partition(" ")
    path, mark, query = path.lower().partition("?")
    segments = path.split("/")[1:]
    segments = segments[:-1] if len(segments) > 1 and not segments[-1] else segments
    shapes = ["0" if "0" in part else "w-w" if part.count("-") > 1 else "w" if part else "" for part in segments[:4]]
    outline = "/" + "/".join(shapes) + mark
    words = dict.fromkeys([*_WORD.findall(segments[-1].rsplit(".", 1)[0] + " " + query)[:5], *anchor.split()])
    if len(segments) == 1 and shapes != ["w-w"]:
        kind = f"={segments[0][:30]}{mark}{query[:30]}"
    else:
        kind = f"={segments[0][:30] if len(segments) > 1 else ''}{outline}"
    return f"{place}{outline}", tuple(words), kind

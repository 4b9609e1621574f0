"""How many new sites to expect of a link, which is its yield. `ranking.py` orders a site's URLs by it."""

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

# The numbers here are judgements.
MOST_PER_PAGE = 30  # so that one huge directory does not teach that its kind of page is everything
MAX_FEATURES = 30_000
HUB_WORDS = read_list("hub-words")  # that mark a page of links, such as a blogroll
HUB_FACTOR = 8  # how much more is expected of such a word before anything is learnt
_PRIOR_FETCHES = 2.0  # after which a feature's own count outweighs the more general guess
_WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(r"\d+")
YieldCount = list[float]  # [pages fetched, new sites that they named]


@lru_cache(maxsize=4096)  # menus and "read more" recur on page after page
def hint_for(landmark: str, anchor_text: str) -> str:
    """What a link shows besides its URL, in a few bytes: "Our friends" in a footer gives "fo our friends".

    It is stored with each queued URL, and `_features` takes it apart, so hints that are stored must keep their meaning.
    """
    words = _WORD.findall(clean(anchor_text[:200]).lower())
    first_words = " ".join(words[:3])
    return f"{landmark[:2]} {first_words[:24]}"


def names_too_many(site: Site) -> bool:
    """Whether a site has named more new sites than the links to it vouch for."""
    return site.history.introduced >= 100 * (1 + math.log2(1 + site.inbound) / 2)


class YieldModel:
    """Learns which links lead to new sites, from the general to the particular.

    Each level corrects the one before it as far as it has evidence: the shape of the path with the link's landmark
    on the page, then the words, then the kind of page, then that kind on this very site. So a later level with many
    fetches outweighs all before it.
    """

    def __init__(self, saved: str | None, first_guess: float) -> None:
        self._first_guess = first_guess
        self._counts: dict[str, YieldCount] = json.loads(saved) if saved else {}
        self._estimates: dict[tuple[str, str], tuple[float, str]] = {}

    def dumps(self) -> str:
        return json.dumps(self._counts)

    def expected(self, url: str, hint: str, site: Site | None = None) -> float:
        key = _masked(path_of(url)), hint
        estimate, kind = self._estimates.get(key) or self._estimate(*key)
        if site and site.history.yields:
            estimate = _corrected(estimate, site.history.yields.get(kind))
        return estimate

    def _estimate(self, path: str, hint: str) -> tuple[float, str]:
        """The yield on any site, with the kind of page. Both are cached until more is learnt."""
        shape, words, kind = _features(path, hint)
        counts = self._counts
        is_deep = "0" in shape or shape.count("/") > 1
        # Without this halving, hub pages with unknown names are found later: see tests/frontier/test_order.py.
        first_guess = self._first_guess / 2 if is_deep else self._first_guess
        estimate = _corrected(first_guess, counts.get(shape))
        if words:
            by_word = (
                _corrected(estimate * (HUB_FACTOR if word in HUB_WORDS else 1), counts.get(word)) for word in words
            )
            estimate = sum(by_word) / len(words)
        if len(self._estimates) > MAX_FEATURES:
            self._estimates.clear()
        estimate = _corrected(estimate, counts.get(kind))
        self._estimates[path, hint] = estimate, kind
        return estimate, kind

    def learn(self, record: UrlRecord, site: Site, new_sites: int) -> None:
        if record.hint is None:
            return
        reward = min(new_sites, MOST_PER_PAGE)
        shape, words, kind = _features(_masked(path_of(record.url)), record.hint)
        for feature in (shape, *words, kind):
            _add(self._counts, feature, reward)
        site.add_yield(kind, reward)
        self._estimates.clear()
        if len(self._counts) > MAX_FEATURES:
            best_known = sorted(self._counts.items(), key=lambda item: -sum(item[1]))
            self._counts = dict(best_known[: MAX_FEATURES // 2])


@lru_cache(maxsize=4096)  # many sites have the same paths
def _masked(path: str) -> str:
    """A path and query, readable, with 0 for each number."""
    return _NUMBER.sub("0", unquote(path[:300]))


def _corrected(guess: float, count: YieldCount | None) -> float:
    """The mean yield of a count, taking the guess as a few more fetches."""
    if not count:
        return guess
    fetched, new_sites = count
    return (new_sites + _PRIOR_FETCHES * guess) / (fetched + _PRIOR_FETCHES)


def _add(counts: dict[str, YieldCount], feature: str, reward: int) -> None:
    count = counts.setdefault(feature, [0, 0])
    count[0] += 1
    count[1] += reward


@lru_cache(maxsize=8192)
def _features(path: str, hint: str) -> tuple[str, tuple[str, ...], str]:
    """A link's shape, its words and its kind of page. They are stored, as the keys of the model's counts.

    With the hint "fo our friends", /blog/0/links has the shape "fo/w/0/w", the words "links", "our" and "friends",
    and the kind "=blog/w/0/w".
    """
    landmark, _, anchor = hint.partition(" ")
    path, question_mark, query = path.lower().partition("?")
    segments = path.split("/")[1:]
    if len(segments) > 1 and not segments[-1]:
        segments.pop()
    shapes = list(map(_shape_of, segments[:4]))
    shape = "/" + "/".join(shapes) + question_mark

    file_stem = segments[-1].rsplit(".", 1)[0]
    url_words = _WORD.findall(f"{file_stem} {query}")[:5]
    words = dict.fromkeys([*url_words, *anchor.split()])

    if len(segments) > 1:
        kind = f"={segments[0][:30]}{shape}"
    elif shapes == ["w-w"]:  # posts at the top level are all of one kind
        kind = f"={shape}"
    else:
        kind = f"={segments[0][:30]}{question_mark}{query[:30]}"
    return f"{landmark}{shape}", tuple(words), kind


def _shape_of(segment: str) -> str:
    """`0` for a segment with a number, `w-w` for a slug of three words or more, and `w` for any other."""
    if "0" in segment:
        return "0"
    if segment.count("-") > 1:
        return "w-w"
    return "w" if segment else ""

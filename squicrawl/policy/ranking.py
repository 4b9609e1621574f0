"""How much a request is worth: the new sites expected of it, and what its site has earned.

A priority is 16 times the binary logarithm of a worth, so that factors add up. Two bands lie far from those:
sites never seen stand above them all, and the sites named by one that names too many stand below.
"""

import json
import math
import re
from functools import lru_cache
from urllib.parse import unquote

from squicrawl.frontier.records import Lead, Queue, Site
from squicrawl.lists import read_list
from squicrawl.model.text import clean
from squicrawl.model.urls import path_of

NEW_SITE, PUT_OFF = 10_000, -10_000
LANE_FLOORS = (NEW_SITE // 2, PUT_OFF // 2, 2 * PUT_OFF)  # new sites, known sites, new sites put off
SEED = 1000
MOST_PER_PAGE = 30  # so that one huge directory does not teach that its kind of page is everything
MAX_FEATURES = 30_000
HUB_WORDS = read_list("hub-words")
_PATIENCE = 2.0  # fetches after which a feature's own record outweighs the more general guess
_WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(r"\d+")

Record = list[float]  # [pages fetched, new sites that they named]


def points(worth: float) -> int:
    return round(16 * math.log2(max(worth, 1e-9)))


def lane_of(priority: int) -> int:
    return 0 if priority >= LANE_FLOORS[0] else 1 if priority >= LANE_FLOORS[1] else 2


def is_new(queue: Queue) -> bool:
    """A site stays new through the redirects at its door."""
    return not queue.reached and queue.pages < 4 and lane_of(queue.priority) != 1


def hint_for(place: str, anchor_text: str) -> str:
    """What a link shows besides its URL, in a few bytes."""
    return f"{place[:2]} {' '.join(_WORD.findall(clean(anchor_text[:200]).lower())[:3])[:24]}"


def is_minting(site: Site) -> bool:
    """Whether a site has named more new sites than the links to it vouch for."""
    return site.memory.introduced >= 100 * (1 + math.log2(1 + site.inbound) / 2)


def new_site_priority(sponsor: Site, position: int) -> int:
    """Lines of discovery take turns: the more sites a line has brought in, the longer its next one waits."""
    dilution = sponsor.memory.dilution + points(sponsor.memory.introduced + position)
    return (PUT_OFF if is_minting(sponsor) else NEW_SITE) - min(dilution, 4000)


def dilution_of(priority: int) -> int:
    return (NEW_SITE - priority, 0, PUT_OFF - priority)[lane_of(priority)]


def standing(site: Site) -> int:
    """Falls as a site spends its budget, which it earns by new sites and by inbound links, as in IRLbot."""
    earned = 0 if is_minting(site) else math.sqrt(site.memory.introduced)
    budget = 2 + earned + math.log2(1 + site.inbound)
    return points(budget / (budget + site.queue.pages))


class YieldModel:
    """Learns which links lead to new sites, from the general to the particular.

    Each level corrects the one before it as far as it has evidence: the outline of the path with the link's place
    on the page, then the words, then the kind of page, then that kind on this very site.
    """

    def __init__(self, saved: str | None = None) -> None:
        self._records: dict[str, Record] = json.loads(saved) if saved else {}
        self._estimates: dict[tuple[str, str], tuple[float, str]] = {}

    def dumps(self) -> str:
        return json.dumps(self._records)

    def score(self, url: str, hint: str, site: Site | None = None) -> int:
        key = _masked_path(url), hint
        estimate, kind = self._estimates.get(key) or self._estimate(*key)
        if site and site.memory.yields:
            estimate = _corrected(min(estimate, 0.1) if is_minting(site) else estimate, site.memory.yields.get(kind))
        return points(estimate)

    def _estimate(self, path: str, hint: str) -> tuple[float, str]:
        outline, words, kind = _features(path, hint)
        records = self._records
        estimate = _corrected(0.25 if "0" in outline or outline.count("/") > 1 else 0.5, records.get(outline))
        if words:
            by_word = (_corrected(estimate * (8 if word in HUB_WORDS else 1), records.get(word)) for word in words)
            estimate = sum(by_word) / len(words)
        if len(self._estimates) > MAX_FEATURES:
            self._estimates.clear()
        self._estimates[path, hint] = result = _corrected(estimate, records.get(kind)), kind
        return result

    def learn(self, lead: Lead, site: Site, new_sites: int) -> None:
        yields, was_minting = site.memory.yields, is_minting(site)
        site.memory.introduced += new_sites
        if is_minting(site) and not was_minting:
            yields.clear()
        if lead.hint is None:
            return
        reward = 0 if was_minting else min(new_sites, MOST_PER_PAGE)
        outline, words, kind = _features(_masked_path(lead.url), lead.hint)
        for feature in (outline, *words, kind):
            _add(self._records, feature, reward)
        if kind in yields or len(yields) < 48:
            _add(yields, kind, reward)
        self._estimates.clear()
        if len(self._records) > MAX_FEATURES:
            best_known = sorted(self._records.items(), key=lambda item: -sum(item[1]))
            self._records = dict(best_known[: MAX_FEATURES // 2])


class NoYield(YieldModel):
    """Within given sites there are no new ones to expect, so every link is as good as another."""

    def score(self, url: str, hint: str, site: Site | None = None) -> int:
        return 0

    def learn(self, lead: Lead, site: Site, new_sites: int) -> None:
        pass


def handicap(lead: Lead) -> int:
    """Of equals, nearer pages go first. Suspects wait for their betters, a retry for the rest, and a page of the
    last pass for one never fetched."""
    barren, tries = min(lead.notes.get("barren", 0), 60), min(lead.notes.get("tries", 0), 8)
    return min(lead.depth, 16) + 24 * barren + 64 * tries + 48 * bool(lead.memo)


def _masked_path(url: str) -> str:
    """The path and query, readable, with 0 for each number."""
    return _NUMBER.sub("0", unquote(path_of(url)[:300]))


def _corrected(guess: float, record: Record | None) -> float:
    return (record[1] + _PATIENCE * guess) / (record[0] + _PATIENCE) if record else guess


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

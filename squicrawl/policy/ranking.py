"""All ranking: what a URL is worth, what its site has earned, and the lane that the site waits in.

A priority is 16 times the binary logarithm of a worth, so that factors add up.
"""

import json
import math
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from squicrawl.lists import read_list
from squicrawl.model.plan import Plan
from squicrawl.model.records import Tier, UrlRecord
from squicrawl.model.sites import Lane, SiteQueue
from squicrawl.model.text import clean
from squicrawl.model.urls import path_of
from squicrawl.policy.site import QueuedUrl, Site

SEED = 1000
CHOSEN = 200  # puts a priority that a spider chose beyond those that are learnt
MAX_PRIORITY = 4000
NEW_SITE = 10_000  # added to a Request's priority, so that other components see it outrank the rest
CLEARLY_BETTER = 16  # twice the worth
MOST_PER_PAGE = 30  # so that one huge directory does not teach that its kind of page is everything
MAX_FEATURES = 30_000
MAX_KINDS_PER_SITE = 48
DOOR_REQUESTS = 4  # a site stays new through so many redirects or failures
HUB_WORDS = read_list("hub-words")
HUB_FACTOR = 8
_FOUND_ON_A_HUNTS_SEED = 750  # the user vouches for these links, so they go with the best
_PRIOR_FETCHES = 2.0  # after which a feature's own record outweighs the more general guess
_WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(r"\d+")

Record = list[float]  # [pages fetched, new sites that they named]


class Rank(NamedTuple):
    """A link's place among its site's URLs, and the site's place should it be new."""

    priority: int
    hint: str | None = None
    lane: Lane = Lane.KNOWN
    site_priority: int = 0


SEED_RANK = Rank(SEED, lane=Lane.NEW)


def points(worth: float) -> int:
    return round(16 * math.log2(max(worth, 1e-9)))


def hint_for(place: str, anchor_text: str) -> str:
    """What a link shows besides its URL, in a few bytes."""
    return f"{place[:2]} {' '.join(_WORD.findall(clean(anchor_text[:200]).lower())[:3])[:24]}"


def chosen(priority: int) -> int:
    """For a priority that a spider gave its request."""
    return max(-MAX_PRIORITY, min(priority + CHOSEN * ((priority > 0) - (priority < 0)), MAX_PRIORITY))


def hunt_priority(matches: int, is_seed: bool) -> int:
    """Scaled so that the count outweighs what a site's spent budget takes away."""
    return _FOUND_ON_A_HUNTS_SEED if is_seed else min(1 + 8 * points(1 + matches), _FOUND_ON_A_HUNTS_SEED)


def handicap(record: UrlRecord) -> int:
    """Of equals, nearer pages go first. A likely trap, a retry and a page of the last pass each wait for the rest."""
    repeats, tries = min(record.notes.get("repeats", 0), 60), min(record.notes.get("tries", 0), 8)
    return min(record.depth, 16) + 24 * repeats + 64 * tries + 48 * (record.spacing is not None)


def names_too_many(site: Site) -> bool:
    """Whether a site has named more new sites than the links to it vouch for."""
    return site.history.introduced >= 100 * (1 + math.log2(1 + site.inbound) / 2)


def standing(site: Site) -> int:
    """Falls as a site spends its budget, which it earns by new sites and by inbound links, as in IRLbot."""
    earned = 0 if names_too_many(site) else math.sqrt(site.history.introduced)
    budget = 2 + earned + math.log2(1 + site.inbound)
    return points(budget / (budget + site.queue.requests))


class Ranking:
    """One crawl's order, with what it has learnt."""

    def __init__(self, plan: Plan, saved: str | None = None) -> None:
        # Within given sites there are no new ones to expect, so every link is as good as another.
        self._model = YieldModel(saved) if plan.scope == "web" else None
        self._site_pages = plan.site_pages

    def dumps(self) -> str | None:
        return self._model.dumps() if self._model else None

    def url_priority(self, url: str, hint: str, site: Site | None) -> int:
        return self._model.score(url, hint, site) if self._model else 0

    def reranked(self, queued: QueuedUrl, site: Site) -> int:
        """A queued URL's priority by what is known now."""
        record = queued.record
        if record.hint is None:
            return record.priority
        return self.url_priority(record.url, record.hint, site) - handicap(record)

    def new_site(self, sponsor: Site, position: int) -> tuple[Lane, int]:
        """Lines of discovery take turns: the more sites a line has brought in, the longer its next one waits."""
        wait = sponsor.history.ancestry + points(sponsor.history.introduced + position)
        return Lane.PUT_OFF if names_too_many(sponsor) else Lane.NEW, -min(wait, MAX_PRIORITY)

    def taken_up(self, site: Site) -> None:
        """A site comes into memory."""
        if not site.queue.requests and site.queue.lane in (Lane.NEW, Lane.PUT_OFF):
            site.history.ancestry = -site.queue.priority

    def place(self, site: Site, tier: Tier, best_url: int) -> tuple[Lane, int]:
        """A site's lane and its priority there, given the best of its queued URLs."""
        queue = site.queue
        if tier is Tier.DUE:
            return Lane.REFRESH, best_url
        if _is_new(queue):
            return queue.lane, queue.priority
        if self._is_unfinished(queue):
            return Lane.NEW, queue.pages
        return Lane.KNOWN, best_url + standing(site)

    def place_with(self, queue: SiteQueue, record: UrlRecord, offered: tuple[Lane, int]) -> tuple[Lane, int]:
        """The place of a site that may not be in memory, once it has one more URL, whose link offered a place."""
        if record.tier is Tier.DUE:
            offered = Lane.REFRESH, record.priority
        elif _is_new(queue):
            offered = offered if offered[0] is not Lane.KNOWN else (queue.lane, queue.priority)
        elif self._is_unfinished(queue):
            offered = Lane.NEW, queue.pages
        elif queue.requests or queue.queued or offered[0] is Lane.KNOWN:
            offered = Lane.KNOWN, record.priority + queue.standing
        is_better = (-offered[0], offered[1]) > (-queue.lane, queue.priority)
        return offered if is_better or not queue.queued else (queue.lane, queue.priority)

    def _is_unfinished(self, queue: SiteQueue) -> bool:
        """With `site_pages`, a site that is begun is read before others are."""
        return self._site_pages is not None and 0 < queue.pages < self._site_pages

    def has_enough_pages(self, site: Site) -> bool:
        return self._site_pages is not None and site.queue.pages >= self._site_pages

    def may_have_enough_pages(self, site: Site) -> bool:
        """Whether the requests that are under way may be all that the site needs."""
        return self._site_pages is not None and site.queue.pages + len(site.unfinished) >= self._site_pages

    def learn(self, record: UrlRecord, site: Site, new_sites: int) -> None:
        if self._model:
            self._model.learn(record, site, new_sites)


def _is_new(queue: SiteQueue) -> bool:
    return queue.lane in (Lane.NEW, Lane.PUT_OFF) and not queue.pages and queue.requests < DOOR_REQUESTS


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
        if site and site.history.yields:
            estimate = _corrected(
                min(estimate, 0.1) if names_too_many(site) else estimate, site.history.yields.get(kind)
            )
        return points(estimate)

    def _estimate(self, path: str, hint: str) -> tuple[float, str]:
        outline, words, kind = _features(path, hint)
        records = self._records
        estimate = _corrected(0.25 if "0" in outline or outline.count("/") > 1 else 0.5, records.get(outline))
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
        yields, named_too_many = site.history.yields, names_too_many(site)
        site.history.introduced += new_sites
        if names_too_many(site) and not named_too_many:
            yields.clear()
        if record.hint is None:
            return
        reward = 0 if named_too_many else min(new_sites, MOST_PER_PAGE)
        outline, words, kind = _features(_masked_path(record.url), record.hint)
        for feature in (outline, *words, kind):
            _add(self._records, feature, reward)
        if kind in yields or len(yields) < MAX_KINDS_PER_SITE:
            _add(yields, kind, reward)
        self._estimates.clear()
        if len(self._records) > MAX_FEATURES:
            best_known = sorted(self._records.items(), key=lambda item: -sum(item[1]))
            self._records = dict(best_known[: MAX_FEATURES // 2])


def _masked_path(url: str) -> str:
    """The path and query, readable, with 0 for each number."""
    return _NUMBER.sub("0", unquote(path_of(url)[:300]))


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

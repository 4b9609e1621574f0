"""Every place in the order of a `links` crawl is decided here, on evidence from yields.py and nearness.py.

`url_priority` orders a site's URLs, `standing` and `place` order known sites, and `new_site` orders untried ones.
A worth is a gain that is expected, such as a number of new sites. A priority is 16 times the binary logarithm of a
worth, so that factors add up. A site's standing is the part of its priority that does not depend on its best URL.
"""

import math

from msgspec import Struct

from squicrawl.model.plan import Plan
from squicrawl.model.records import Tier, UrlRecord
from squicrawl.model.sites import Lane, SiteQueue
from squicrawl.policy.likeness import Topic
from squicrawl.policy.nearness import NEAR, SiteNode
from squicrawl.policy.site import QueuedUrl, Site
from squicrawl.policy.yields import YieldModel, names_too_many

SEED = 1000
GIVEN_PRIORITY_OFFSET = 200  # puts a priority that a spider chose beyond those that are learnt
MAX_PRIORITY = 4000
NEW_SITE = 10_000  # added to a Request's priority, so that other components see it outrank the rest
CLEARLY_BETTER = 16  # twice the worth
MAX_REQUESTS_WHILE_NEW = 4  # that a site may spend on redirects and failures
_FOUND_ON_A_HUNTS_SEED = 750  # the user vouches for these links, so they go with the best

# Penalties. They are judgements, and give the order that `penalty_of` describes.
_MAX_DEPTH_PENALTY = 16
_PER_REPEAT = 24
_PER_TRY = 64
_ONCE_FETCHED = 48

# For `order=near`. The first four are judgements.
UNVOTED = -160  # the standing of a site that no known link leads to
FIRST_TRIALS = 16  # pages that are asked for at once, at the start
SITES_PER_TRIAL = 25  # one more page is asked for at once for so many sites that are read
_WORTH_A_WRITE = 3  # a smaller change of standing is not stored
# These are checked on Indie Map, a published graph of personal sites, and on the benchmark `near`. Without any one,
# fewer members are reached.
_INNER_PAGE = 0.5  # of its site's vote
_FIRST_PAGES = 3  # of a site, for which the votes for it still count
_SEED_PROMISE = 100  # a seed's worth, in place of the votes for it
_FULL_YIELD = 8  # new sites expected of a page, for it to have all of its site's worth


class Rank(Struct, frozen=True, gc=False):
    """A link's place among its site's URLs, and the site's place should it be new."""

    priority: int
    hint: str | None = None
    lane: Lane = Lane.KNOWN
    site_priority: int = 0


SEED_RANK = Rank(SEED, lane=Lane.NEW)


def points(worth: float) -> int:
    """The priority that stands for a worth."""
    return round(16 * math.log2(max(worth, 1e-9)))


def given_priority(priority: int) -> int:
    """For a priority that a spider gave its request."""
    if priority > 0:
        return min(priority + GIVEN_PRIORITY_OFFSET, MAX_PRIORITY)
    if priority < 0:
        return max(priority - GIVEN_PRIORITY_OFFSET, -MAX_PRIORITY)
    return 0


def hunt_priority(matches: int, is_seed: bool) -> int:
    """Scaled so that the count outweighs what a site's spent budget takes away."""
    return _FOUND_ON_A_HUNTS_SEED if is_seed else min(1 + 8 * points(1 + matches), _FOUND_ON_A_HUNTS_SEED)


def penalty_of(record: UrlRecord) -> int:
    """Of equals, nearer pages go first. A likely trap, a retry and a page of the last pass each wait for the rest.

    This lowers seeds and given priorities too. What should weigh only on links belongs in `Ranking.url_priority`.
    """
    total = min(record.depth, _MAX_DEPTH_PENALTY)
    if record.was_fetched:
        total += _ONCE_FETCHED
    if notes := record.notes:
        total += _PER_REPEAT * min(notes.get("repeats", 0), 60)
        total += _PER_TRY * min(notes.get("tries", 0), 8)
    return total


class Ranking:
    """The order of `order=new`, with what the crawl has learnt. The frontier asks it for every priority."""

    _FIRST_GUESS = 0.5  # new sites on a kind of page never tried

    def __init__(self, plan: Plan, saved: str | None = None) -> None:
        # Within given sites there are no new ones to expect, so every link is as good as another.
        self._model = YieldModel(saved, self._FIRST_GUESS) if plan.scope == "web" else None
        self._site_pages = plan.site_pages
        self._interval = plan.interval

    def dumps(self) -> str | None:
        return self._model.dumps() if self._model else None

    def url_priority(self, url: str, hint: str, site: Site | None) -> int:
        return points(self._model.expected(url, hint, site)) if self._model else 0

    def reranked(self, queued: QueuedUrl, site: Site) -> int:
        """A queued URL's priority by what is known now."""
        record = queued.record
        if record.hint is None:
            return record.priority
        return self.url_priority(record.url, record.hint, site) - penalty_of(record)

    def new_site(self, sponsor: Site, position: int) -> tuple[Lane, int]:
        """The lane and priority of an untried site that `sponsor` links to, as the page's new site at `position`.

        The more sites the sponsor and those that led to it have brought in, the longer this one waits. So no single
        chain of links takes over the crawl.
        """
        lane = Lane.PUT_OFF if names_too_many(sponsor) else Lane.NEW
        penalty = sponsor.history.ancestry + points(sponsor.history.introduced + position)
        return lane, -min(penalty, MAX_PRIORITY)

    def note_loaded(self, site: Site) -> None:
        """An untried site keeps the penalty that it was queued with, to pass it on to the sites that it names."""
        if not site.queue.requests and site.queue.lane in (Lane.NEW, Lane.PUT_OFF):
            site.set_ancestry(-site.queue.priority)

    def standing(self, site: Site) -> int:
        """Falls as a site spends its budget, which it earns by new sites and by inbound links.

        The idea of such a budget comes from IRLbot, a research crawler.
        """
        earned = 0 if names_too_many(site) else math.sqrt(site.history.introduced)
        budget = 2 + earned + math.log2(1 + site.inbound)
        return points(budget / (budget + site.queue.requests))

    def place(self, site: Site, tier: Tier, best_url: int) -> tuple[Lane, int]:
        """A site's lane and its priority there, given the best of its queued URLs."""
        queue = site.queue
        if tier is Tier.DUE:
            return Lane.REFRESH, best_url
        if _is_new(queue):
            return queue.lane, queue.priority
        if self._is_unfinished(queue):
            return Lane.NEW, queue.pages
        if best_url < 0 and names_too_many(site):  # it names no more until those that it has named are tried
            return Lane.PUT_OFF, -MAX_PRIORITY + self.standing(site)
        return Lane.KNOWN, self._known_priority(queue, self.standing(site), best_url)

    def place_with(self, queue: SiteQueue, record: UrlRecord, offered: tuple[Lane, int]) -> tuple[Lane, int]:
        """The place of a site that may not be in memory, once it has one more URL, whose link offered a place."""
        present = queue.lane, queue.priority
        if record.tier is Tier.DUE:
            offered = Lane.REFRESH, record.priority
        elif _is_new(queue):
            if offered[0] is Lane.KNOWN:
                return present
        elif self._is_unfinished(queue):
            offered = Lane.NEW, queue.pages
        elif queue.requests or queue.queued or offered[0] is Lane.KNOWN:
            offered = Lane.KNOWN, self._known_priority(queue, queue.standing, record.priority)
        lane, priority = offered
        is_better = lane < queue.lane or (lane == queue.lane and priority > queue.priority)
        return offered if is_better or not queue.queued else present

    def _known_priority(self, queue: SiteQueue, standing: int, best_url: int) -> int:
        return standing + best_url

    def _is_unfinished(self, queue: SiteQueue) -> bool:
        """With `site_pages`, a site that is begun is read before others are."""
        return self._site_pages is not None and 0 < queue.pages < self._site_pages

    def has_room_for(self, site: Site, url: UrlRecord, now: float) -> bool:
        """Whether `site_pages` allows this page. A full site gets as many again in each `refresh`, for late links.

        A link is late if its page has gained it since it was last read.
        """
        most = self._most_pages(site.queue)
        if site.queue.pages < most:
            return True
        is_retry = "tries" in url.notes
        return "is_late" in url.notes and (is_retry or len(site.late_pages_since(now - self._interval)) < most)

    def note_request(self, site: Site, url: UrlRecord, now: float) -> None:
        is_first_try = "tries" not in url.notes and not url.was_fetched
        if "is_late" in url.notes and is_first_try and site.queue.pages >= self._most_pages(site.queue):
            site.add_late_page(now, self._interval)

    def may_have_enough_pages(self, site: Site) -> bool:
        """Whether the requests that are under way may be all that the site needs."""
        return site.queue.pages + len(site.unfinished) >= self._most_pages(site.queue)

    def _most_pages(self, queue: SiteQueue) -> float:
        return self._site_pages or math.inf

    def learn(self, record: UrlRecord, site: Site, new_sites: int) -> None:
        """Learn from a fetched page how many new sites such links lead to."""
        if self._model:
            named_too_many = names_too_many(site)
            site.add_introduced(new_sites)
            if names_too_many(site) and not named_too_many:
                site.forget_yields()
            self._model.learn(record, site, 0 if named_too_many else new_sites)


class NearRanking(Ranking):
    """`order=near`. Tried and untried sites share one lane, where a site's standing is the worth of its next page."""

    _FIRST_GUESS = _FULL_YIELD  # inner pages compete with new sites, so a low guess would never be put right

    def __init__(self, plan: Plan, saved: str | None = None) -> None:
        super().__init__(plan, saved)
        # frontier/nearness.py keeps these two up to date.
        self.sites_read = 0
        self.topic = Topic({}, set())

    def trials_at_once(self, workers: int) -> int:
        """How many sites one worker may try at a time. The more have been read, the less one page changes the order."""
        return math.ceil((FIRST_TRIALS + self.sites_read / SITES_PER_TRIAL) / workers)

    def rerank(self, queue: SiteQueue, node: SiteNode) -> bool:
        """Bring a site's standing in line with its node. Returns whether the queue has changed."""
        change = points(_worth_of_next_page(queue, node)) - queue.standing
        is_near = node.nearness >= NEAR
        if abs(change) < _WORTH_A_WRITE and is_near == queue.is_near:
            return False
        queue.set_standing(queue.standing + change, is_near)
        if queue.lane is Lane.KNOWN and self._is_unfinished(queue):
            queue.move_to(Lane.NEW, queue.pages)
        elif queue.lane is Lane.KNOWN:
            queue.move_to(Lane.KNOWN, queue.priority + change)
        return True

    def was_cut_short(self, queue: SiteQueue) -> bool:
        """Whether a site that has just proved near may have pages that were left."""
        return self._site_pages is not None and self._trial_pages() <= queue.pages < self._site_pages

    def new_site(self, sponsor: Site, position: int) -> tuple[Lane, int]:
        return Lane.KNOWN, 0  # the commit ranks it, by all the links that lead to it

    def standing(self, site: Site) -> int:
        return site.queue.standing

    def _known_priority(self, queue: SiteQueue, standing: int, best_url: int) -> int:
        has_given_priority = abs(best_url) >= GIVEN_PRIORITY_OFFSET - _MAX_DEPTH_PENALTY
        if has_given_priority:
            return standing + best_url
        if not queue.pages:  # each request that gave no page counts against it, but one redirect is usual
            return standing - 2 * points(max(queue.requests, 1))
        return standing + min(best_url - points(_FULL_YIELD), 0)

    def _is_unfinished(self, queue: SiteQueue) -> bool:
        return queue.is_near and super()._is_unfinished(queue)

    def _most_pages(self, queue: SiteQueue) -> float:
        return self._trial_pages() if self._site_pages and not queue.is_near else super()._most_pages(queue)

    def _trial_pages(self) -> int:
        """How many of its `site_pages` a site gets before it has proved near."""
        return 2 if (self._site_pages or 0) > 2 else 1

    def learn(self, record: UrlRecord, site: Site, new_sites: int) -> None:
        """A site that names very many is not held back: its vote shows what they are worth."""
        if self._model:
            self._model.learn(record, site, new_sites)


def _worth_of_next_page(queue: SiteQueue, node: SiteNode) -> float:
    if not node.is_read:
        return node.promise
    worth = _INNER_PAGE * node.vote
    if queue.pages < _FIRST_PAGES:
        # A front page with few links says little, so its promise still holds for a look inside. That is worth double,
        # as it takes one request where an untried site takes two.
        promise = _SEED_PROMISE if node.is_seed else node.promise * math.exp(min(node.likeness, 0))
        worth += 2 * promise / (1 + node.links / 4) ** 2
    return worth


def ranking_for(plan: Plan, saved: str | None) -> Ranking:
    return NearRanking(plan, saved) if seeks_near(plan) else Ranking(plan, saved)


def seeks_near(plan: Plan) -> bool:
    """Whether `order=near` applies. In a narrower scope than the web every site is a seed, so it does not."""
    return plan.order == "near" and plan.scope == "web"


def _is_new(queue: SiteQueue) -> bool:
    return queue.lane in (Lane.NEW, Lane.PUT_OFF) and not queue.pages and queue.requests < MAX_REQUESTS_WHILE_NEW

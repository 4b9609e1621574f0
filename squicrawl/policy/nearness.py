"""How near to the seeds a site is, and which untried sites are likely to be near. `frontier/nearness.py` drives it.

Nearness. A site's score is the chance that a walk from it stops on a seed (`walks.py`). The walk takes links in either
direction, but a site that is only linked to is no member, so a second walk, along the links alone, caps the score. A
site is near if its score passes a bar, which is set by how the seeds score for one another.

Order. Each site that has been read votes for those that it links to, and `NearRanking` tries the best voted first.

A site is judged when it is read, from the stored figures of its neighbours. What it changes for them is found by
reviews, each of which judges a bounded number of sites again. So no step grows with the size of the crawl.
"""

import math
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from statistics import median
from typing import NamedTuple, Protocol

from squicrawl.policy import walks

NEAR = 0.5  # a site is near from this nearness up

# Limits on what is stored, and on the work of one step
MAX_TARGETS = 4096  # of one site's links; the rest do not count
MAX_SOURCES = 512
MEASURED_SEEDS = 32  # that set the bar
REVIEWED_SITES = 4000
_MOST_RESENT_LINKS = 100_000

# Tuned on two neighbouring communities of political blogs, and checked on the other graphs in docs/performance.md
_BAR = 0.7  # of the median seed's score
_MOST_BY_INBOUND = 8  # a score is at most so many times the chance along the links alone

# Tuned on Indie Map, a published graph of personal sites, for the members reached in 6,000 requests
_BASE_ODDS = 0.02  # of a site for which no link speaks
_FAR_LINK = 10  # a link from a far site says as much against an untried site as so many from near ones

# A judgement: so few seeds, with so few of them linked to, are taken for lists of a community and not for its members
_MOST_LISTS = 4
_MOST_LINKED_LISTS = 2

_STALE_VOTE = 1.5  # a vote is sent again when it has changed by this factor


class Estimate(NamedTuple):
    """What was last worked out for a site that has been read. It is all that the site's neighbours need of it."""

    nearness: float = 0.0
    either_way: float = 0.0  # the chance of the walk that takes links in either direction
    along: float = 0.0  # the chance of the walk that follows links


@dataclass(slots=True, eq=False)
class SiteNode:
    """A site in one crawl's graph: a row of the table `nearness`."""

    site: int
    is_seed: bool = False
    is_read: bool = False
    likeness: float = 0.0  # of its text to the seeds', in log odds
    turn: float = 0.0  # the sites with the lowest are reviewed next
    inbound: int = 0
    near_inbound: float = 0.0  # the `sent_nearness` of its sources, summed
    votes: float = 0.0  # the `vote` of its sources, summed
    sent_nearness: float = 0.0  # its nearness, as last added to its targets' `near_inbound`
    vote: float = 0.0  # as last added to its targets' `votes`
    estimate: Estimate = field(default_factory=Estimate)
    targets: "array[int]" = field(default_factory=partial(array, "q"))
    sources: "array[int]" = field(default_factory=partial(array, "q"))  # the first MAX_SOURCES of the `inbound`

    @property
    def nearness(self) -> float:
        return self.estimate.nearness

    @property
    def links(self) -> int:
        return len(self.targets)

    @property
    def promise(self) -> float:
        """What a first look at it is worth. A site that many link to is likelier to be famous than to be a member."""
        far_inbound = max(self.inbound - self.near_inbound, 0.0)
        return self.votes / math.sqrt(1 + self.near_inbound + _FAR_LINK * far_inbound)


@dataclass(slots=True)
class Reviews:
    """What the reviews of one crawl have come to, for all its runs and workers: a row of `nearness_reviews`."""

    bar: float = 0.0  # the score at which a site is as likely near as not; 0 while no seed leads to another
    turn: float = 0.0  # the latest that has come
    pending: int = 0  # sites that were read, or showed new links, since the last review

    def is_due(self, sites_read: int) -> bool:
        """When a tenth of the graph has changed, or as many sites as one review judges."""
        return self.pending >= min(max(sites_read // 10, 1), REVIEWED_SITES)


class StoredGraph(Protocol):
    """Where a `NearGraph` finds the sites that it has not got in memory. Both leave out those that are not stored."""

    def nodes(self, sites: Collection[int]) -> Iterable[SiteNode]: ...

    def estimates(self, sites: Collection[int]) -> Mapping[int, Estimate]:
        """Of the sites that have been read."""


class NearGraph:
    """The part of a crawl's graph that one commit touches. Its caller stores the nodes in `changed` afterwards."""

    def __init__(self, stored: StoredGraph, reviews: Reviews, sites_read: int) -> None:
        self.nodes: dict[int, SiteNode] = {}
        self.changed: set[SiteNode] = set()
        self.reviews = reviews
        self._stored = stored
        self._sites_read = sites_read
        self._has_all_read = False  # whether each site that has been read is in `nodes`

    def load(self, sites: Iterable[int]) -> list[SiteNode]:
        """The nodes of these sites. Those that the graph lacks are made."""
        wanted = dict.fromkeys(sites)
        self.load_stored(wanted)
        for site in wanted:
            if site not in self.nodes:
                self.nodes[site] = SiteNode(site)
        return [self.nodes[site] for site in wanted]

    def load_stored(self, sites: Collection[int]) -> list[SiteNode]:
        """The nodes of those among these sites that the graph has."""
        if missing := [site for site in sites if site not in self.nodes]:
            self.nodes |= {node.site: node for node in self._stored.nodes(missing)}
        return [self.nodes[site] for site in sites if site in self.nodes]

    def measured_seeds(self, stored: Iterable[int]) -> list[SiteNode]:
        """The stored choice of seeds, brought up to date with the nodes that have changed."""
        return _fair_sample(node for node in {*self.load(stored), *self.changed} if node.is_seed and node.is_read)

    # What pages show

    def link(self, source: SiteNode, sites: Iterable[int]) -> list[SiteNode]:
        """Add the links that are new, and return their targets. A link counts once, however many pages hold it."""
        known = {source.site, *source.targets}
        new_sites = [site for site in dict.fromkeys(sites) if site not in known]
        targets = self.load(new_sites[: MAX_TARGETS - source.links])
        for target in targets:
            source.targets.append(target.site)
            if len(target.sources) < MAX_SOURCES:
                target.sources.append(source.site)
            target.inbound += 1
            target.near_inbound += source.sent_nearness
            target.votes += source.vote
        self.changed.update([source, *targets])
        return targets

    def redirect(self, source: SiteNode, sites: Iterable[int]) -> None:
        """The votes for an old address are meant for the new one. Those for a link shortener are shared out."""
        for target in self.link(source, sites):
            target.votes += source.votes / source.links

    # Judging

    def judge(self, nodes: Collection[SiteNode], seeds: Sequence[SiteNode]) -> None:
        """Work out the nearness and the votes of these sites, which have been read. `seeds` are the measured ones."""
        self._judge(nodes, seeds, is_review=False)

    def review(self, nodes: Collection[SiteNode], due: Sequence[int], seeds: Sequence[SiteNode]) -> None:
        """As `judge`, but also set the bar anew, and judge again the REVIEWED_SITES whose turn it is."""
        nodes = {*nodes, *self.load(due), *seeds}
        self._has_all_read = len(due) < REVIEWED_SITES
        self.reviews.turn = max([self.reviews.turn, *(self.nodes[site].turn for site in due)])
        self._judge(nodes, seeds, is_review=True)
        self.reviews.pending = 0

    def _judge(self, nodes: Collection[SiteNode], seeds: Sequence[SiteNode], is_review: bool) -> None:
        ordered = sorted(nodes, key=lambda node: node.site)  # so that the same pages give the same figures
        stand_ins = _stand_ins_for(seeds)
        around = self._estimates_around(ordered)
        self._walk(ordered, around, stand_ins)
        if is_review:
            self.reviews.bar = self._bar(seeds, stand_ins)
        for node in ordered:
            nearness = _nearness(node, self.reviews.bar, is_stand_in=node.site in stand_ins)
            node.estimate = node.estimate._replace(nearness=nearness)
            around[node.site] = node.estimate
            # The nearer a site, the sooner its next turn, so a large crawl spends its reviews on the community.
            node.turn = self.reviews.turn + 1 / max(nearness, _BASE_ODDS)
        self.changed.update(ordered)
        self._send_votes(ordered, around)

    def _estimates_around(self, nodes: Iterable[SiteNode]) -> dict[int, Estimate]:
        if self._has_all_read:
            return {node.site: node.estimate for node in self.nodes.values() if node.is_read}
        neighbours: set[int] = set()
        for node in nodes:
            neighbours.update(node.targets, node.sources)
        loaded = [self.nodes[site] for site in neighbours if site in self.nodes]
        stored = self._stored.estimates([site for site in neighbours if site not in self.nodes])
        return {**stored, **{node.site: node.estimate for node in loaded if node.is_read}}

    def _walk(self, nodes: Sequence[SiteNode], around: Mapping[int, Estimate], stand_ins: Set[int]) -> None:
        """Bring the two chances of each node up to date."""
        either_way = walks.solve(
            {node.site: self._either_way(node, stand_ins) for node in nodes},
            {site: estimate.either_way for site, estimate in around.items()},
        )
        along = walks.solve(
            {node.site: self._along(node, stand_ins) for node in nodes},
            {site: estimate.along for site, estimate in around.items()},
        )
        for node in nodes:
            node.estimate = Estimate(node.nearness, either_way[node.site], along[node.site])

    def _either_way(self, node: SiteNode, stand_ins: Set[int]) -> walks.Place:
        if self._is_giant(node):
            return _DEAD_END
        exit_count = max(node.links + node.inbound, 1)
        is_goal = node.is_seed or node.site in stand_ins
        return walks.Place(node.targets + node.sources, exit_count, is_goal, node.estimate.either_way)

    def _along(self, node: SiteNode, stand_ins: Set[int]) -> walks.Place:
        if self._is_giant(node):
            return _DEAD_END
        is_goal = node.is_seed or node.site in stand_ins
        return walks.Place(node.targets, max(node.links, 1), is_goal, node.estimate.along)

    def _is_giant(self, node: SiteNode) -> bool:
        """Most sites link to it, and it does not link back. It belongs to no community, and joins no two."""
        half = self._sites_read / 2
        if node.is_seed or node.inbound <= half:
            return False
        return node.inbound - len(set(node.targets).intersection(node.sources)) > half

    def _bar(self, seeds: Sequence[SiteNode], stand_ins: Set[int]) -> float:
        """Score each seed as if it were no seed. If most lead to no other, the weakest that does sets the bar."""
        examples = _fair_sample(self._read_among(stand_ins)) if stand_ins else seeds
        either_way = partial(self._places, partial(self._either_way, stand_ins=stand_ins))
        along = partial(self._places, partial(self._along, stand_ins=stand_ins))
        scores = [
            _score(walks.chance_of_another_goal(node.site, either_way), walks.chance_of_another_goal(node.site, along))
            for node in examples
        ]
        if not any(scores):
            return 0.0
        return _BAR * max(median(scores), min(filter(None, scores)))

    def _places(self, place_of: Callable[[SiteNode], walks.Place], sites: Collection[int]) -> dict[int, walks.Place]:
        return {node.site: place_of(node) for node in self._read_among(sites)}

    def _read_among(self, sites: Collection[int]) -> list[SiteNode]:
        if not self._has_all_read:
            self.load_stored(sites)
        return [node for node in map(self.nodes.get, sites) if node and node.is_read]

    def _send_votes(self, nodes: Iterable[SiteNode], around: Mapping[int, Estimate]) -> None:
        votes = {node: _vote(node, around) for node in nodes}
        stale = _votes_to_send(votes)
        self.load(site for node in stale for site in node.targets)
        for node in stale:
            more_nearness = node.nearness - node.sent_nearness
            more_votes = votes[node] - node.vote
            node.sent_nearness = node.nearness
            node.vote = votes[node]
            for site in node.targets:
                target = self.nodes[site]
                target.near_inbound += more_nearness
                target.votes += more_votes
                self.changed.add(target)


_DEAD_END = walks.Place(exits=(), exit_count=1, is_goal=False, chance=0.0)


def _fair_sample(nodes: Iterable[SiteNode]) -> list[SiteNode]:
    """Ids are hashes, so the lowest are a fair sample."""
    return sorted(nodes, key=lambda node: node.site)[:MEASURED_SEEDS]


def _stand_ins_for(seeds: Sequence[SiteNode]) -> set[int]:
    """The sites that a walk may stop on as well: where the seeds are lists, those that they list."""
    if len(seeds) > _MOST_LISTS or sum(seed.inbound > 0 for seed in seeds) > _MOST_LINKED_LISTS:
        return set()
    return {site for seed in seeds for site in seed.targets}


def shown(nearness: float) -> float:
    """Rounded down, so that only a near site shows as 0.5, and only a seed as 1."""
    return math.floor(round(nearness * 100, 9)) / 100


def _score(either_way: float, along: float) -> float:
    return max(min(either_way, _MOST_BY_INBOUND * along), 0.0)


def _nearness(node: SiteNode, bar: float, is_stand_in: bool) -> float:
    if node.is_seed:
        return 1.0
    own_part = walks.STOP * is_stand_in  # being listed is no proof
    score = _score(node.estimate.either_way - own_part, node.estimate.along - own_part)
    by_links = score / bar if bar else float(score > 0)  # while no seed leads to another, any way to one will do
    odds = (_BASE_ODDS + by_links) * math.exp(node.likeness)
    return odds / (1 + odds)


def _vote(node: SiteNode, around: Mapping[int, Estimate]) -> float:
    """Many links to near sites make a good guide, and more so if it has few others.

    The form was tuned on the Indie Map graph, together with the worth of an inner page in `ranking.py`.
    """
    near_links = sum(around[site].nearness for site in node.targets if site in around)
    return node.nearness * (2 + near_links) ** 2 / math.pow(10 + node.links, 1.25)


def _votes_to_send(votes: Mapping[SiteNode, float]) -> list[SiteNode]:
    """Sending a vote writes each of the site's targets. So of those sent before, only the most changed go again."""
    chosen = [node for node in votes if not node.vote]
    sent_before = [node for node in votes if node.vote]
    stale = [node for node in sent_before if max(votes[node] / node.vote, node.vote / votes[node]) > _STALE_VOTE]
    room = _MOST_RESENT_LINKS
    for node in sorted(stale, key=lambda node: -abs(votes[node] - node.vote)):
        room -= node.links
        if room < 0:
            break
        chosen.append(node)
    return chosen

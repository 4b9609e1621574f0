"""How near to the seeds a site is, and which untried sites are likely to be near.

Two things flow along a link. The source's vote goes forward, and ranks the target. The target's credit goes back,
and makes the source near. Each is sent again only when it has changed much, so work grows as the links do.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

from squicrawl.policy.likeness import Topic, Words

NEAR = 0.5  # a site has proved near from here up
MAX_TARGETS, MAX_SOURCES = 4096, 512  # that are kept for one site
SAMPLE_SIZES = {True: 64, False: 128}  # the first seeds and other sites, which all are measured against
_FAR_LINK = 10  # a link from a far site says as much against a site as so many from near ones
_GIANT = 500  # the fame at which a site passes on half
_LISTED_SITES = 10  # the seeds vouch for as many sites, spread over all that they link to
_MAX_LISTED_ODDS = 0.8  # being listed is no proof
_BASE_ODDS = 0.02
_MIN_BAR = 0.002
_MUCH = 1.5  # times
_FEW_SITES, _GROWTH = 32, 1.25  # a crawl is measured anew while it is so small, and whenever it has grown so much
_ROUNDS = 3  # links that a change travels in one go; the rest follows when those sites are next touched


@dataclass(slots=True, eq=False)
class Node:
    """A site in one crawl's graph. Its `nearness`, `vote` and `credit` are those that its neighbours were sent."""

    site: int
    is_seed: bool = False
    is_listed: bool = False  # a seed links to it
    is_read: bool = False
    inbound: int = 0
    near_inbound: float = 0.0  # the nearness of its sources, summed
    votes: float = 0.0  # of its sources
    credits: float = 0.0  # of its targets
    likeness: float = 0.0  # of its text, in log odds
    nearness: float = 0.0
    vote: float = 0.0
    credit: float = 0.0
    targets: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()

    @property
    def links(self) -> int:
        return len(self.targets)

    @property
    def share(self) -> float:
        """Of its links, that lead back to near sites."""
        return max(self.credits, 0.0) / (1 + self.links)

    @property
    def far_inbound(self) -> float:
        return max(self.inbound - self.near_inbound, 0.0)

    @property
    def fame(self) -> float:
        return self.near_inbound + _FAR_LINK * self.far_inbound

    @property
    def promise(self) -> float:
        """What a first look at it is worth."""
        return self.votes / math.sqrt(1 + self.fame)


class Scale(NamedTuple):
    """What sites are measured against. Communities differ in how much they link among themselves."""

    bar: float = _MIN_BAR  # the share at which a site is as likely near as not
    listed_odds: float = 0.0
    sites_read: int = 1


def scale_of(sample: Sequence[Node], sites_read: int) -> Scale:
    seeds = [node for node in sample if node.is_seed]
    # Seeds that others link to are a community. Those that nobody links to may be mere lists of one.
    doubt = 1 + sum(node.links for node in seeds) + sum(node.inbound for node in seeds) ** 2
    scale = Scale(listed_odds=min(_LISTED_SITES / doubt, _MAX_LISTED_ODDS), sites_read=max(sites_read, 1))
    known = sorted((node.share, 1 if node.is_seed else _listed_odds(node, scale)) for node in sample if node.links)
    totals = list(accumulate(weight for _, weight in known))
    median = next((share for (share, _), total in zip(known, totals, strict=True) if total >= totals[-1] / 2), 0.0)
    return scale._replace(bar=_MIN_BAR + median / 4)


def _listed_odds(node: Node, scale: Scale) -> float:
    return node.is_listed * scale.listed_odds * (1 + node.near_inbound) / (1 + node.fame)


def _rarity(node: Node, scale: Scale) -> float:
    """Next to 0 for a giant: a site that very many link to, or most of the few that were read."""
    not_linking = 1.0 if node.is_seed else max(1 - node.inbound / scale.sites_read, 0.0)
    return not_linking**3 / (1 + (node.fame / _GIANT) ** 2)


def judge(node: Node, scale: Scale) -> tuple[float, float, float]:
    """The nearness, vote and credit of a site that has been read."""
    # Less than one link's worth of credit counts for less still, or far sites would vouch for each other.
    by_links = (node.share / scale.bar) ** 2 * min(node.credits, 1.0)
    odds = (_BASE_ODDS + _listed_odds(node, scale) + by_links) * math.exp(node.likeness)
    odds /= 1 + (node.far_inbound / min(_GIANT / 5, 2 + scale.sites_read / 4)) ** 4  # a giant belongs to no community
    nearness = 1.0 if node.is_seed else odds / (1 + odds)
    credit = nearness * _rarity(node, scale)
    # Many links to near sites make a good guide, and more so if it has few others.
    return nearness, credit * (2 + node.credits) ** 2 / (1 + node.links / 3) ** 1.4, credit


class Graph:
    """The nodes that one batch of pages touches."""

    def __init__(self, read: Callable[[Collection[int]], Iterable[Node]]) -> None:
        self.nodes: dict[int, Node] = {}
        self.verdicts: dict[int, float] = {}  # the exact nearness of those that were judged
        self._read = read
        self._unsettled: set[Node] = set()

    def load(self, sites: Iterable[int]) -> None:
        if missing := set(sites) - self.nodes.keys():
            self.nodes |= {node.site: node for node in self._read(missing)}
            self.nodes |= {site: Node(site) for site in missing - self.nodes.keys()}

    def link(self, source: Node, sites: Iterable[int]) -> None:
        """A site's links count once, however many of its pages hold them."""
        known = {source.site, *source.targets}
        added = [site for site in dict.fromkeys(sites) if site not in known][: MAX_TARGETS - source.links]
        source.targets += tuple(added)
        for site in added:
            target = self.nodes[site]
            target.is_listed |= source.is_seed
            target.inbound += 1
            target.near_inbound += source.nearness
            target.votes += source.vote
            if target.inbound <= MAX_SOURCES:
                target.sources += (source.site,)
                source.credits += target.credit
            if target.is_read:
                self._unsettled.add(target)
        self._unsettled.add(source)

    def redirect(self, source: Node, sites: Iterable[int]) -> None:
        """What was said of an old address is meant for the new one. A shortener's share is less for each."""
        for site in set(sites).difference(source.targets):
            target = self.nodes[site]
            target.votes += source.votes / (1 + source.links)
            target.is_listed |= source.is_listed
            self.link(source, [site])

    def settle(self, scale: Scale, also: Iterable[Node] = ()) -> None:
        self._unsettled.update(also)
        for _ in range(_ROUNDS):
            nodes, self._unsettled = sorted(self._unsettled, key=lambda node: node.site), set()
            verdicts = [(node, *judge(node, scale)) for node in nodes if node.is_read]
            self.verdicts |= {node.site: nearness for node, nearness, *_ in verdicts}
            forward = [verdict for verdict in verdicts if _has_moved(*verdict[:3])]
            backward = [(node, credit) for node, *_, credit in verdicts if _differ(node.credit, credit, 0.02)]
            self.load(chain(*(node.targets for node, *_ in forward), *(node.sources for node, _ in backward)))
            for node, nearness, vote, _ in forward:
                self._send_forward(node, nearness, vote)
            for node, credit in backward:
                self._send_back(node, credit)

    def _send_forward(self, node: Node, nearness: float, vote: float) -> None:
        more_nearness, more_votes = nearness - node.nearness, vote - node.vote
        node.nearness, node.vote = nearness, vote
        for site in node.targets:
            target = self.nodes[site]
            target.near_inbound += more_nearness
            target.votes += more_votes
            if target.is_read:
                self._unsettled.add(target)

    def _send_back(self, node: Node, credit: float) -> None:
        more, node.credit = credit - node.credit, credit
        for site in node.sources:
            source = self.nodes[site]
            source.credits += more
            self._unsettled.add(source)


class Gauge:
    """The scale and the topic. Each run works them out from the stored sample."""

    def __init__(self) -> None:
        self.scale, self.topic = Scale(), Topic({}, set())
        self._sampled = 0

    def is_due(self, sites_read: int, sampled: int) -> bool:
        has_grown = sites_read > _GROWTH * self.scale.sites_read or sampled > _GROWTH * self._sampled
        return has_grown or sites_read < _FEW_SITES

    def calibrate(self, graph: Graph, sample: Mapping[int, Words], sites_read: int) -> None:
        """Measure anew, and judge the sample again."""
        graph.load(sample)
        nodes = [graph.nodes[site] for site in sample]
        if len(sample) != self._sampled:
            self._sampled = len(sample)
            self.topic = _topic_of(nodes, {site: words for site, words in sample.items() if words})
            for node in nodes:
                node.likeness = self.topic.evidence(node.site, sample[node.site])
        for _ in range(2):  # the scale and the verdicts depend on each other
            self.scale = scale_of(nodes, sites_read)
            graph.settle(self.scale, also=nodes)


def _topic_of(nodes: Sequence[Node], texts: Mapping[int, Words]) -> Topic:
    seeds = {node.site for node in nodes if node.is_seed}
    if (topic := Topic(texts, seeds)) or len(seeds) >= _LISTED_SITES:
        return topic
    # A seed that is only a list has no topic of its own, so the sites that it lists stand in.
    return Topic(texts, {node.site for node in nodes if node.is_listed})


def _has_moved(node: Node, nearness: float, vote: float) -> bool:
    is_other_verdict = (nearness >= NEAR) != (node.nearness >= NEAR) or abs(nearness - node.nearness) > 0.25
    return not node.vote or is_other_verdict or _differ(node.vote, vote, 0.02)


def _differ(sent: float, now: float, least: float) -> bool:
    return max(sent, now) > _MUCH * min(sent, now) + least

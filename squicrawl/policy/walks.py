"""The chance that a random walk over a graph stops on a goal. `nearness.py` measures sites by it.

At each site the walk stops with the chance `STOP`, or else takes one of the site's exits. An exit to a site that has
no known chance, such as one that has not been read, ends the walk in failure.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

STOP = 0.15  # PageRank's; from 0.05 to 0.15 it made little difference on the graphs in docs/performance.md
_GO_ON = 1 - STOP

# These trade accuracy for time. Each leaves an error of a few per cent.
_MAX_ROUNDS = 30
_SETTLED = 0.005  # a round that changes the chances by less than this share of their sum is the last
_NEGLIGIBLE = 0.0005  # an exit that is less likely than this to be taken is not followed


class Place(NamedTuple):
    """A site, as one kind of walk sees it."""

    exits: Sequence[int]
    exit_count: int  # at least 1, and more than the `exits` if not all are stored
    is_goal: bool
    chance: float  # as last worked out


def solve(places: Mapping[int, Place], around: Mapping[int, float]) -> dict[int, float]:
    """The chance from each of these places, given the chances from the sites around them."""
    chances = dict.fromkeys(places, 0.0)  # the last ones would leave a trace of goals that are gone
    inner_exits = {site: list(filter(places.__contains__, place.exits)) for site, place in places.items()}
    from_outside = dict.fromkeys(places, 0.0)
    if outside := {site: chance for site, chance in around.items() if chance and site not in places}:
        from_outside = {site: sum(map(outside.get, place.exits, repeat(0.0))) for site, place in places.items()}
    for _ in range(_MAX_ROUNDS):
        change = 0.0
        total = 0.0
        for site, place in places.items():
            onward = _GO_ON * sum(map(chances.__getitem__, inner_exits[site]), from_outside[site]) / place.exit_count
            chance = STOP * place.is_goal + onward
            change += abs(chance - chances[site])
            total += onward
            chances[site] = chance
        if change <= _SETTLED * total:
            break
    return chances


def chance_of_another_goal(start: int, places_of: Callable[[Collection[int]], Mapping[int, Place]]) -> float:
    """The chance that a walk from one goal stops on another. `places_of` leaves out the sites at which a walk fails.

    The likely walks are followed step by step. Where one has become unlikely, the stored chance is taken for its rest.
    """
    origin = places_of([start]).get(start)
    if origin is None:
        return 0.0
    chance = 0.0
    arrivals: dict[int, float] = defaultdict(float)
    _spread(origin, 1.0, arrivals)
    while arrivals:
        following: dict[int, float] = defaultdict(float)
        for site, place in places_of(arrivals).items():
            share = arrivals[site]
            if share >= _NEGLIGIBLE * place.exit_count:
                chance += share * STOP * (place.is_goal and site != start)
                _spread(place, share, following)
            elif site != start:
                straight_back = _GO_ON * origin.chance * place.exits.count(start) / place.exit_count
                chance += share * max(place.chance - straight_back, 0.0)
        arrivals = following
    return chance


def _spread(place: Place, share: float, arrivals: dict[int, float]) -> None:
    """Of the `share` of all walks that is at this place, add those that go on to the arrivals at its exits."""
    each = _GO_ON * share / place.exit_count
    for site in place.exits:
        arrivals[site] += each

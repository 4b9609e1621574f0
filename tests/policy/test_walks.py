import random

import pytest

from squicrawl.policy.walks import STOP, Place, chance_of_another_goal, solve


def places_in(links, goals, chances=None):
    chances = chances or {}
    return {site: Place(to, max(len(to), 1), site in goals, chances.get(site, 0.0)) for site, to in links.items()}


def test_the_chance_fades_along_a_chain():
    chances = solve(places_in({0: [], 1: [0], 2: [1], 3: []}, goals={0}), {})
    assert chances == pytest.approx({0: STOP, 1: 0.85 * STOP, 2: 0.85**2 * STOP, 3: 0})


def test_an_exit_leads_to_a_known_chance_outside_or_fails():
    assert solve(places_in({0: [1, 2]}, goals=()), {1: 0.5}) == pytest.approx({0: 0.85 * 0.5 / 2})


@pytest.mark.parametrize("degree", [2, 5, 20])
def test_a_goal_is_scored_as_if_it_were_none(degree):
    rng = random.Random(degree)
    links = {site: [] for site in range(150)}
    for site in links:
        for other in rng.sample(range(150), degree):
            links[site].append(other)
            links[other].append(site)
    goals = set(range(6))
    places = places_in(links, goals, solve(places_in(links, goals), {}))
    exact = solve(places_in(links, goals - {0}), {})[0]
    estimate = chance_of_another_goal(0, lambda sites: {site: places[site] for site in sites})
    assert estimate == pytest.approx(exact, rel=0.2)


def test_a_goal_that_leads_only_to_itself_has_no_chance():
    links = {0: [1], 1: [0]}
    places = places_in(links, {0}, solve(places_in(links, {0}), {}))
    assert chance_of_another_goal(0, lambda sites: {site: places[site] for site in sites}) == 0

"""The order of sites and of their URLs."""

import pytest
from msgspec.structs import replace

from squicrawl.model.plan import Plan
from squicrawl.model.records import Tier, UrlRecord
from squicrawl.model.sites import Lane, SiteQueue
from squicrawl.policy.ranking import MAX_PRIORITY, Ranking, given_priority, penalty_of
from squicrawl.policy.site import Site, SiteHistory

URL = UrlRecord(1, 2, "http://a.test/people-i-like", depth=1, hint=" friends")


def site(inbound=0, introduced=0, **queue):
    return Site(2, "a.test", SiteQueue(2, **queue), SiteHistory(introduced=introduced), inbound)


@pytest.fixture
def ranking():
    return Ranking(Plan("links"))


def test_a_site_stands_lower_as_it_spends_requests(ranking):
    assert ranking.standing(site(requests=50)) < ranking.standing(site(requests=5))


@pytest.mark.parametrize("merit", [{"inbound": 20}, {"introduced": 20}])
def test_a_site_earns_standing_by_links_to_it_and_by_new_sites(ranking, merit):
    assert ranking.standing(site(requests=50, **merit)) > ranking.standing(site(requests=50))


@pytest.mark.parametrize(("inbound", "lane"), [(0, Lane.PUT_OFF), (100, Lane.NEW)])
def test_the_finds_of_a_site_that_names_more_than_its_links_vouch_for_are_put_off(ranking, inbound, lane):
    assert ranking.new_site(site(inbound, introduced=150), 1)[0] is lane


def test_a_kind_of_page_that_names_new_sites_rises_on_other_sites_too(ranking):
    before = ranking.url_priority("http://b.test/people-i-like", URL.hint, None)
    ranking.learn(URL, site(), new_sites=20)
    assert ranking.url_priority("http://b.test/people-i-like", URL.hint, None) > before


def test_a_url_that_is_due_puts_its_site_in_the_lane_of_refreshing(ranking):
    assert ranking.place(site(pages=3), Tier.DUE, 0)[0] is Lane.REFRESH


@pytest.mark.parametrize(
    "worse", [replace(URL, depth=5), replace(URL, spacing=1.0), URL.noting(tries=1), URL.noting(repeats=1)]
)
def test_penalties(worse):
    assert penalty_of(worse) > penalty_of(URL)


def test_given_priorities_keep_their_order_within_bounds():
    ranks = [given_priority(priority) for priority in (-(10**9), -1, 0, 1, 10**9)]
    assert ranks == sorted(set(ranks))
    assert ranks[0] == -MAX_PRIORITY
    assert ranks[-1] == MAX_PRIORITY

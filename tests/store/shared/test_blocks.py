import pytest
from msgspec.structs import replace

from squicrawl.model.pages import PageRecord
from squicrawl.model.urls import site_id, twin_id
from squicrawl.policy.blocks import Block
from squicrawl.store import open_database
from squicrawl.store.shared import blocks, graph, pages, sites
from squicrawl.store.shared.pages import PageChange

SITE = site_id("a.test")
OTHER_SITE = site_id("b.test")
WHOLE_SITE = Block("a.test")


@pytest.fixture
def database():
    with open_database(":memory:", "crawl") as database:
        sites.add(database, {SITE: "a.test", OTHER_SITE: "b.test"})
        yield database


def test_an_uncounted_page_of_a_site_that_was_blocked_and_unblocked_is_passed_over(database):
    blank = PageRecord(twin_id("http://a.test/"), SITE, "http://a.test/")
    change = PageChange(blank, replace(blank, links={twin_id("http://b.test/"): OTHER_SITE}))
    pages.write(database, [change])
    graph.save(database, [change])

    blocks.block(database, [WHOLE_SITE])
    blocks.unblock(database, [WHOLE_SITE])
    graph.catch_up(database)

    assert database.query("select * from edges") == []


def test_a_block_removes_the_robots_files_of_its_site_alone(database):
    numbers = dict(database.query("select id, number from sites"))
    columns = "site_number, id, site, expires_at, checked_at, has_answered"
    places = [(numbers[SITE], 1, SITE), (0, 2, SITE), (numbers[OTHER_SITE], 3, OTHER_SITE), (0, 4, OTHER_SITE)]
    database.put("robots", columns, [(*place, 0, 0, True) for place in places])

    blocks.block(database, [WHOLE_SITE])

    assert database.query("select id from robots order by id") == [(3,), (4,)]

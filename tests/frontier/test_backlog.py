"""Links between sites wait before they enter the frontier and the graph, and none is lost."""

import pytest

from squicrawl.policy.blocks import Block
from squicrawl.store import open_database
from squicrawl.store.shared import blocks
from tests.loopback import page

BLOGS = [f"http://blog{n}.test/" for n in range(12)]
LATE = {f"http://big.test/late/blog{n}" for n in range(12)}


def routes(hit):
    """Once `big` has a long queue, each blog links to a further page of it."""
    if hit.path == "/robots.txt":
        return None
    if hit.url == "http://start.test/":
        return page("http://big.test/", "/list")
    if hit.url == "http://start.test/list":
        return page(*BLOGS, wait=2)
    if hit.url == "http://big.test/":
        return page(*(f"/{n}" for n in range(40)))
    if hit.host == "big.test":
        return page(title=hit.path, wait=1)
    return page(f"http://big.test/late/{hit.host.removesuffix('.test')}")


@pytest.fixture
def killed(simulate, db):
    run = simulate(routes, db=db, kill_after=40)
    assert run.query("select count(*) from deferred_urls") == [(len(LATE),)]
    return run


def test_links_that_waited_are_followed_in_the_same_run(simulate, db):
    run = simulate(routes, db=db)
    assert set(run.pages()) >= LATE
    assert run.figures()["urls"] == len(run.pages())


def test_a_run_that_is_stopped_leaves_none_waiting(simulate, db):
    assert simulate(routes, db=db, requests=40).reasons().keys() >= LATE


def test_the_next_run_enters_what_a_killed_one_left(simulate, db, killed):
    run = simulate(routes, db=db)
    assert set(run.pages()) >= LATE
    assert run.query("select inbound from sites where root = 'big.test'") == [(len(BLOGS) + 1,)]


def test_a_block_removes_links_that_wait(db, killed):
    with open_database(db, "edit") as database:
        blocks.block(database, [Block("big.test")])
    assert killed.query("select count(*) from deferred_urls") == [(0,)]

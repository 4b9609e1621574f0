"""Reading a database from Python."""

import datetime

import pytest

from squicrawl.api import Database, Problem
from tests.loopback import page

ROUTES = {"start.test/": page(text="Otters swim"), "other.test/": page(text="Otters dive")}


@pytest.fixture
def database(simulate, clock, db):
    simulate(ROUTES, db=db, text="1", crawl="first", scope="site")
    clock.now += 10 * 86_400
    simulate(ROUTES, db=db, text="1", crawl="second", scope="site", seed="http://other.test/")
    with Database(db) as database:
        yield database


def roots(records):
    return sorted(record["root"] for record in records)


def test_search_takes_a_limit_and_a_crawl(database):
    assert roots(database.search("otters")) == ["other.test", "start.test"]
    assert len(database.search("otters", limit=1)) == 1
    assert roots(database.search("otters", crawl="first")) == ["start.test"]


def test_export_takes_a_crawl_and_a_time_in_any_form(database, clock):
    yesterday = datetime.datetime.fromtimestamp(clock.wall() - 86_400, datetime.UTC)
    assert roots(database.export("pages", crawl="first")) == ["start.test"]
    for since in ("1d", yesterday, yesterday.date(), yesterday.isoformat(), yesterday.timestamp()):
        assert roots(database.export("pages", since=since)) == ["other.test"]


def test_a_mistake_raises_a_problem_at_once(database):
    with pytest.raises(Problem, match="choose from pages"):
        database.export("page")
    with pytest.raises(Problem, match="choose from second, first"):
        database.export("pages", crawl="third")
    with pytest.raises(Problem, match="neither a date"):
        database.export("pages", since="soon")


def test_a_missing_database_is_not_made(tmp_path):
    with pytest.raises(Problem):
        Database(tmp_path / "missing.db")
    assert not list(tmp_path.iterdir())

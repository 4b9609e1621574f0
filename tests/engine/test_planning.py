"""Which crawl a run means, and which names belong to the user."""

import json
from pathlib import Path

import pytest
from scrapy import Request

from squicrawl.engine.planning import digest_of
from squicrawl.model.errors import BadArgument
from squicrawl.store import open_database
from squicrawl.store.crawl import crawls
from squicrawl.store.reports import overview
from tests.engine.parts import HOME, WEB, own_items, spider_with


async def start(self):
    yield Request(HOME + self.category, self.report)


def report(self, response):
    yield {"saw": response.url}


BY_CATEGORY = spider_with(start=start, report=report)


def test_the_users_own_arguments_tell_crawls_apart(simulate, db):
    runs = [simulate(WEB, db=db, spider=BY_CATEGORY, seed=None, category=category) for category in "aba"]
    assert [run.crawl_id for run in runs] == [1, 2, 1]
    assert own_items(runs[1]) == [{"saw": HOME + "b"}]


def test_scrapyds_arguments_do_not(simulate, db):
    runs = [simulate(WEB, db=db, spider=spider_with(), _job=job, _version=job) for job in "12"]
    assert runs[0].crawl_id == runs[1].crawl_id


def test_a_crawl_of_an_earlier_release_adopts_the_arguments_of_its_next_run(simulate, db):
    first = simulate(WEB, db=db, spider=spider_with())
    with open_database(db, "edit") as database:
        (crawl,) = crawls.select(database)
        del crawl.arguments["own_digest"]
        database.query("update crawls set arguments = ?", json.dumps(crawl.arguments))
    assert simulate(WEB, db=db, spider=spider_with(), category="a").crawl_id == first.crawl_id
    assert simulate(WEB, db=db, spider=spider_with(), category="b").crawl_id != first.crawl_id


def test_with_no_seed_the_latest_crawl_with_those_arguments_is_meant(simulate, db):
    first = simulate(WEB, db=db, spider=spider_with(), category="a")
    simulate(WEB, db=db, spider=spider_with(), seed=HOME + "b", category="b")
    assert simulate(WEB, db=db, spider=spider_with(), seed=None, category="a").crawl_id == first.crawl_id


def test_a_digest_is_the_same_for_values_that_mean_the_same():
    first = digest_of((), {"pages": 3, "tags": {"a", "b"}, "sink": object(), "folder": Path("x")})
    assert first == digest_of((), {"folder": "x", "sink": object(), "tags": {"b", "a"}, "pages": "3"})


def test_the_listed_arguments_hold_no_secret(simulate, tmp_path):
    db = tmp_path / "db"
    simulate(WEB, db=str(db), spider=spider_with(), seed=HOME + "?token=abc123", scope="site", password="hush")
    with open_database(str(db)) as database:
        (crawl,) = overview.of_crawls(database)
    assert crawl["arguments"]["scope"] == "site"
    assert crawl["arguments"]["seed"] == [HOME + "?token=…"]
    assert "own_digest" not in crawl["arguments"]
    assert b"hush" not in db.read_bytes()


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [(HOME, "start.test", True), ("start.test", HOME, True), (HOME, "https://start.test/", False)],
)
def test_a_seed_with_no_scheme_is_the_same_as_with_one(simulate, db, caplog, first, second, is_same):
    caplog.set_level("INFO")
    runs = [simulate(WEB, db=db, seed=seed) for seed in (first, second)]
    assert (runs[0].crawl_id == runs[1].crawl_id) is is_same
    assert ("This is a new crawl, links-2" in caplog.text) is not is_same


def test_a_mistyped_seed_does_not_become_the_default_crawl(simulate, db):
    good = simulate(WEB, db=db)
    assert simulate(WEB, db=db, seed="http://dead.test/").failure
    with open_database(db) as database:
        assert crawls.select(database)[0].id == good.crawl_id
    assert simulate(WEB, db=db, seed=None).crawl_id == good.crawl_id


@pytest.mark.parametrize("name", ["found", "run", "follow", "examine", "arguments", "checked", "keywords"])
def test_ordinary_names_are_the_users(simulate, name):
    assert len(simulate(WEB, spider=spider_with(**{name: 0})).pages()) == 3


@pytest.mark.parametrize(("name", "value"), [("language", "python"), ("allow", ["a"]), ("_run", 0), ("_examine", 0)])
def test_a_name_that_clashes_is_named(simulate, caplog, name, value):
    with pytest.raises(BadArgument, match=rf"Mine\.{name} .*rename it"):
        simulate(WEB, spider=spider_with(**{name: value}))
    assert caplog.records[-1].levelname == "ERROR"

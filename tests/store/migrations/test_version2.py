"""Databases of release 0.1.0 open whole, and their crawls go on."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from squicrawl.search.results import search
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from squicrawl.store import exporting, open_database
from squicrawl.store.reports import overview
from tests.loopback import page
from tests.store.released import restore
from tests.store.version1.web import ROUTES, atom
from tests.store.version2.web import DESCRIBED, ENGLISH

FOLDER = Path(__file__).parents[1] / "version1"
EXPORTS = json.loads((FOLDER / "exports.json").read_text())  # as release 0.1.0 gave them
AS_BEFORE = {"text": "1", "render": "auto"}


@pytest.fixture
def old(db, clock):
    clock.now += 3600
    return restore(1, db)


def test_it_opens_whole(old):
    with open_database(old) as database:
        for name in ("pages", "urls", "sites", "links", "entries"):
            records = [
                {field: record[field] for field in EXPORTS[name][0]} for record in exporting.records(database, name)
            ]
            assert sorted(records, key=json.dumps) == EXPORTS[name]
        for crawl, figures in enumerate(EXPORTS["figures"], 1):
            assert overview.figures(database, crawl).items() >= figures.items()
        assert [search(database, word).total for word in ("narwhals", "newts")] == [1, 4]
        assert database.value("select count(*) from hits") == 2


def test_its_crawls_resume_under_the_commands_that_made_them(old, simulate):
    stopped = simulate(ROUTES, db=old, **AS_BEFORE)
    assert len(stopped.pages()) == EXPORTS["figures"][0]["queued"]
    assert stopped.figures()["queued"] == 0
    assert "http://start.test/" not in stopped.pages()
    finished = simulate(ROUTES, db=old, seed="http://done.test/", scope="site", **AS_BEFORE)
    assert sorted(item["status"] for item in finished.items) == [200, 304, 404]
    routes = ROUTES | {"blog.test/feed": atom([5, 4, 3], '<link rel="next" href="/feed?page=2"/>')}
    feeds = simulate(routes, db=old, spider=FeedsSpider, seed="http://list.test/", **AS_BEFORE)
    assert [item["title"] for item in feeds.items if "feed" in item] == ["Post 5"]
    assert len(feeds.table("entries")) == 5
    hunt = simulate(ROUTES, db=old, spider=HuntSpider, keywords="otter", depth="1", **AS_BEFORE)
    assert [run.crawl_id for run in (stopped, finished, feeds, hunt)] == [1, 2, 3, 4]
    assert simulate(ROUTES, db=old, seed="http://b.test/").crawl_id == 5


def test_a_seed_that_was_read_still_stands_for_its_folder(tmp_path):
    db = restore(1, str(tmp_path / "old.db"))
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("update crawls set arguments = json_set(arguments, '$.scope', 'path') where id = 2")
        connection.execute("update frontier set url = url || 'docs/intro' where crawl = 2 and depth = 0")
    with open_database(db) as database:
        folders = json.loads(database.value("select redirects from crawls where id = 2"))
    assert folders == {"http://done.test/docs/intro": "http://done.test/docs/"}


def test_a_change_of_refresh_keeps_every_due_time(old, simulate):
    def without_one():
        with open_database(old) as database:
            return database.value("select count(*) from frontier where due is null and state = 0")

    before = without_one()
    simulate(ROUTES, db=old, refresh="30d", max_pages=1)
    assert without_one() == before


def test_its_sites_are_described_though_their_pages_have_not_changed(old, simulate):
    text = f"{ENGLISH} You can watch it from the bridge, and this is the place that the children like best."
    home = page("/page", title="Done", text=text, head=DESCRIBED, headers={"ETag": '"1"'})
    run = simulate(ROUTES | {"done.test/": home}, db=old, seed="http://done.test/", scope="site", **AS_BEFORE)
    (site,) = (site for site in run.table("sites") if site["root"] == "done.test")
    assert site["description"] == "Notes on river animals"
    assert site["language"] == "en"

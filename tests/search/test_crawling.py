"""The index beside real crawls."""

import json

from squicrawl.extensions.indexer import MIN_BACKLOG
from squicrawl.search.index import Folder
from squicrawl.search.results import search
from squicrawl.search.upkeep import purge
from squicrawl.store import open_database
from squicrawl.store.shared import documents
from tests.cli import only_on, until
from tests.loopback import Reply, page, prose
from tests.search.pages import page as stored_page
from tests.search.pages import store


def endless(hit):
    if hit.path != "/robots.txt":
        return page(f"/{int(hit.path[1:] or 0) + 1}", text=f"otters {prose(hit.path)}", wait=0.1)
    return None


def indexed(db):
    """How many documents the index holds, without the mending that a search would do."""
    with open_database(db) as database:
        return Folder.of(database).searcher().num_docs


def test_the_index_is_whole_when_a_crawl_exits(cli, web):
    web.routes = {
        "start.test/": page("/ruby", "/other", text="Sea otters"),
        "start.test/ruby": Reply("<html><p><ruby>大<rt>おお</rt>阪</ruby> and a ﬂounder"),
        "start.test/other": page(text="A beaver"),
    }
    cli.crawl(seed="http://start.test/")
    assert indexed(cli.db) == 3
    (record,) = map(json.loads, cli.run("search", "大阪 flounder unicorn", "--json").out.splitlines())
    assert record.items() >= {"url": "http://start.test/ruby", "partial": True}.items()


@only_on("sqlite")
def test_a_running_crawl_indexes_and_purges_for_others_and_may_be_killed(cli, web):
    web.routes = endless
    with open_database(cli.db, "crawl") as database:
        folder = Folder.of(database)
        backlog = [stored_page(f"http://c.test/{number}", "otters") for number in range(MIN_BACKLOG)]
        store(database, stored_page("http://b.test/", "heron"), *backlog)
        crawl = cli.start(seed="http://start.test/")
        until(folder.cursor)  # which the crawl's follower saves when it takes the index
        until(lambda: search(database, "heron").hits)
        until(lambda: search(database, "otters").total > MIN_BACKLOG)
        store(database, gone=["http://b.test/"])
        purge(database)
        assert crawl.poll() is None
        assert not folder.searcher().doc_freq("main", "heron")
        crawl.kill()
        crawl.wait()
        until(lambda: search(database, "otters").total == documents.count(database))

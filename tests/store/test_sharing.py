"""Different crawls at once in one store, and a store that is held to a size."""

import json
from itertools import pairwise

import pytest

from squicrawl.model.errors import AlreadyRunning
from squicrawl.spiders.feeds import FeedsSpider
from tests.cli import only_on, until
from tests.graph import Simulation, together
from tests.loopback import Reply, page, prose
from tests.store.version1.web import atom


def endless_site(hit):
    return page(*(f"/{prose((hit.path, n), 1)}" for n in range(2)), title=hit.url)


def shortest_gap(hits):
    return min(later - earlier for earlier, later in pairwise(sorted(hit.time for hit in hits)))


@only_on("sqlite")
def test_a_site_that_one_crawl_is_busy_on_is_handed_to_another_with_its_delay(clock, db):
    routes = {"a.test": endless_site, "a.test/feed": atom([1])}
    options = {"settings": {"DOWNLOAD_DELAY": 1}}
    links, feeds = together(
        Simulation(routes, clock, db, seed="http://a.test/", requests=30, **options),
        Simulation(routes, clock, db, FeedsSpider, seed="http://a.test/feed", **options),
    )
    assert feeds.hits[-1].path == "/feed"
    assert feeds.hits[-1].time < links.hits[10].time
    assert shortest_gap(links.hits + feeds.hits) >= 1


def test_a_running_crawl_cannot_be_edited(clock, db):
    routes = {"a.test": endless_site}
    with pytest.raises(AlreadyRunning, match="stop it to edit"):
        together(
            Simulation(routes, clock, db, crawl="c", seed="http://a.test/", requests=9),
            Simulation(routes, clock, db, crawl="c", seed="http://b.test/"),
        )


@only_on("sqlite")
def test_feeds_runs_on_the_file_of_a_running_links_crawl(cli, web):
    web.routes = {"a.test/": page("/slow"), "a.test/slow": Reply(wait=60), "blog.test/feed": atom([1])}
    cli.start(seed="http://a.test/")
    until(lambda: len(web.pages()) == 2)
    assert cli.crawl("feeds", seed="http://blog.test/feed").items[-1]["title"] == "Post 1"
    runs = json.loads(cli.run("status", "--json").out)["runs"]
    assert [(run["spider"], run["outcome"]) for run in runs] == [("feeds", "finished"), ("links", "running")]


def test_a_run_stops_at_the_size_limit_with_all_saved(simulate, db, caplog):
    def routes(hit):
        return page(*(f"/{prose((hit.path, n), 1)}" for n in range(3)), text=prose(hit.path, 3000))

    limited = {"db": db, "text": "1", "settings": {"SQUICRAWL_MAX_SIZE": "2MB"}}
    first = simulate(routes, 2000, **limited)
    assert 10 < len(first.items) == len(first.table("pages")) < 200
    assert "SQUICRAWL_MAX_SIZE" in caplog.text
    assert simulate(routes, 2000, **limited).hits == []
    assert not set(simulate(routes, 5, db=db, text="1").pages()) & set(first.pages())

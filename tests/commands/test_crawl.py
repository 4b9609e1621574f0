"""`crawl links` and the commands around it, end to end on both stores."""

import csv
import json
import random
import re
import signal
import time
from collections import Counter

from squicrawl.store import open_database
from tests.cli import only_on, until
from tests.loopback import Reply, page, prose, robots

SMALL_WEB = {
    "a.test/": page(
        "/x", "/missing", "http://b.test/", "http://dead.test/", "/secret", title="Home of A", headers={"ETag": '"1"'}
    ),
    "a.test/robots.txt": robots("Disallow: /secret"),
    "a.test/x": page("http://b.test/", title="X", text="otters", headers={"ETag": '"2"'}),
    "b.test/": page("http://a.test/x", title="=1+1", text="walruses"),
}


def tree(sites, size, wait=0.0):
    def routes(hit):
        if hit.path == "/robots.txt":
            return None
        site, n = int(hit.host[1:-5]), int(hit.path[1:] or 0)
        onward = [f"/{k}" for k in (2 * n + 1, 2 * n + 2) if k < size]
        return page(*onward, *(f"http://s{k}.test/" for k in range(sites) if site == n == 0), title=hit.url, wait=wait)

    return routes


def test_one_item_for_each_page_requested(cli, web):
    web.routes = SMALL_WEB
    outcome = cli.crawl(seed="http://a.test/")
    items = outcome.by_url
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", items["http://a.test/x"].pop("fetched_at"))
    assert items["http://a.test/x"] == {
        "url": "http://a.test/x",
        "root": "a.test",
        "indexed": True,
        "status": 200,
        "title": "X",
        "depth": 1,
        "found_on": "http://a.test/",
        "error": None,
    }
    failures = {url: (item["status"], item["error"]) for url, item in items.items() if not item["indexed"]}
    assert failures == {"http://a.test/missing": (404, "HTTP 404"), "http://dead.test/": (None, "no such host")}
    assert len(outcome.items) == 5
    assert "Finished" in outcome.log
    assert len(outcome.log.splitlines()) < 12
    exported = [json.loads(line) for line in cli.run("export", "pages").out.splitlines()]
    assert {record["url"]: record["indexed"] for record in exported} == {
        url: item["indexed"] for url, item in items.items()
    }
    with open_database(cli.db) as database:
        unindexed = database.query("select url, root from urls where indexed is false")
    assert sorted(root for _, root in unindexed) == ["a.test", "a.test", "dead.test"]


def test_seeing_a_crawl(cli, web):
    web.routes = SMALL_WEB
    cli.crawl(seed="http://a.test/")
    status = json.loads(cli.run("status", "--json").out)
    assert status["sites"] == 2
    assert status["pages"] == 5
    assert status["queued"] == 0
    assert status["errors"] == {"HTTP 404": 1, "no such host": 1}
    assert status["runs"][0]["outcome"] == "finished"
    assert re.findall(r"  (http\S+)", cli.run("why", "http://a.test/x#top").out) == [
        "http://a.test/",
        "http://a.test/x",
    ]
    assert "skipped: forbidden by robots.txt" in cli.run("why", "http://a.test/secret").out
    assert {(link["source"], link["target"]) for link in cli.table("links")} == {
        ("a.test", "b.test"),
        ("b.test", "a.test"),
        ("a.test", "dead.test"),
    }
    cli.run("export", "sites", "-o", "sites.csv")
    sites = {row["root"]: row for row in csv.DictReader((cli.folder / "sites.csv").open())}
    assert [sites["a.test"][field] for field in ("title", "pages", "inbound")] == ["Home of A", "2", "1"]
    assert sites["b.test"]["title"] == "'=1+1"


def test_a_finished_crawl_makes_a_new_pass_with_conditional_requests(cli, web):
    web.routes = dict(SMALL_WEB)
    first = cli.crawl(seed="http://a.test/")
    web.routes["b.test/"] = page("/new", text="narwhals")
    second = cli.crawl().by_url
    assert second.keys() == first.by_url.keys() | {"http://b.test/new"}
    assert [second["http://a.test/x"][field] for field in ("status", "indexed", "title")] == [304, True, "X"]
    assert cli.search("otters OR narwhals OR walruses")
    assert not cli.search("walruses")
    del web.routes["a.test/x"]
    cli.crawl(seed="http://a.test/")
    assert cli.search("otters OR narwhals") == ["http://b.test/"]


def test_another_crawl_gets_the_answer_of_an_empty_database(cli, web):
    web.routes = SMALL_WEB
    cli.crawl(seed="http://a.test/", text=0)
    assert not cli.search("otters")
    other = cli.crawl(seed="http://b.test/").items
    assert [(item["url"], item["depth"], item["status"]) for item in other] == [
        ("http://b.test/", 0, 200),
        ("http://a.test/x", 1, 200),
    ]
    urls = [record["url"] for record in cli.table("urls")]
    assert len(urls) == len(set(urls)) == 6


def test_max_pages_is_exact_and_the_next_run_resumes(cli, web):
    web.routes = tree(8, 10)
    assert len(cli.crawl(seed="http://s0.test/", max_pages=25).items) == len(web.pages()) == 25
    assert len(cli.crawl(seed="http://s0.test/").items) == 55
    assert len(web.pages()) == len(set(web.pages())) == 80


def test_a_signal_stops_it_with_everything_saved(cli, web):
    web.routes = lambda hit: Reply(wait=60) if hit.path == "/5" and not resumed else tree(4, 12)(hit)
    for stop in (signal.SIGINT, signal.SIGTERM):
        resumed, before = False, len(web.hits)
        process = cli.start(seed="http://s0.test/")
        until(lambda before=before: any(hit.path == "/5" for hit in web.hits[before:]))
        process.send_signal(stop)
        outcome = cli.finish(process, seconds=15)
        assert outcome.code == 0
        assert "Stopped" in outcome.log
    resumed = True
    cli.crawl(seed="http://s0.test/")
    assert len(cli.table("pages")) == 48
    assert all(count == 1 for url, count in Counter(web.pages()).items() if not url.endswith("/5"))


@only_on("sqlite")
def test_kills_lose_nothing(cli, web):
    web.routes, rng = tree(6, 150, wait=0.03), random.Random(1)
    repeatable = set()
    for _ in range(4):
        before, process = len(web.hits), cli.start(seed="http://s0.test/")
        until(lambda before=before: len(web.hits) > before)
        time.sleep(rng.uniform(0.1, 0.9))
        process.kill()
        process.wait()
        repeatable |= {hit.url for hit in web.hits if hit.time > web.hits[-1].time - 1.5}
    assert "crashed" in cli.run("status", code=1).out
    cli.crawl(seed="http://s0.test/")
    assert len({record["url"] for record in cli.table("pages")}) == len(cli.table("pages")) == 900
    assert {url for url, count in Counter(web.pages()).items() if count > 1} <= repeatable


def test_block_takes_effect_in_a_running_crawl(cli, web):
    web.routes = {
        host: lambda hit: page(f"/{prose(hit.path, 1)}", "http://b.test/", text=f"{hit.host[0]}word {prose(hit.url)}")
        for host in ("a.test", "b.test")
    }
    process = cli.start(seed="http://a.test/", delay=0.05)
    until(lambda: sum("b.test" in url for url in web.pages()) > 20)
    assert "Blocked b.test" in cli.run("block", "www.b.test").out
    seen = len(web.hits)
    until(lambda: len(web.hits) > seen + 40)
    assert {hit.host for hit in web.hits[-12:]} == {"a.test"}
    assert "b.test" not in json.dumps([cli.table(name) for name in ("pages", "urls", "links")])
    assert {site["root"]: site["state"] for site in cli.table("sites")} == {"a.test": "alive", "b.test": "blocked"}
    assert not cli.search("bword")
    assert cli.search("aword")
    cli.run("block", "b.test", "--undo")
    until(lambda: web.hits[-1].host == "b.test")
    process.terminate()
    assert cli.finish(process).code == 0


def test_a_crawl_is_dropped_beside_a_running_one(cli, web):
    web.routes = {"a.test": lambda hit: page(f"/{prose(hit.path, 1)}"), "b.test/": page("http://a.test/", text="newt")}
    cli.crawl(seed="http://b.test/", crawl="old", max_pages=3)
    process = cli.start(seed="http://a.test/", delay=0.05)
    until(lambda: len(cli.table("pages")) > 5)
    assert "removed 1 page" in cli.run("drop", "old").out
    seen = len(web.hits)
    until(lambda: len(web.hits) > seen + 20)
    process.terminate()
    assert cli.finish(process).code == 0
    assert [site["root"] for site in cli.table("sites")] == ["a.test"]
    assert not cli.search("newt")


def test_a_hunt_follows_only_matching_pages_the_best_first(cli, web):
    web.routes = {
        "a.test/": page("/few", "/many", "/none", text="A list", headers={"ETag": "1"}),
        "a.test/few": page("/after-few", text="One Ötter here, and otters."),
        "a.test/many": page(
            "/after-many", text=f"{prose(1)} A sea  otter, an OTTER, an otter. {prose(2)}", headers={"ETag": "2"}
        ),
        "a.test/none": page("/after-none", text="Beavers <script>otter</script>"),
    }
    for _ in range(2):
        outcome = cli.crawl("hunt", seed="http://a.test/", keywords="otter, sea otter")
        best = outcome.by_url["http://a.test/many"]
        assert best["keywords"] == {"otter": 3, "sea otter": 1}
        assert "sea otter" in best["summary"]
        assert 80 < len(best["summary"]) < 110
        assert outcome.by_url["http://a.test/few"]["keywords"] == {"otter": 1}
        assert re.search(r"Top hits:\n.* 3 otter  http://a.test/many", outcome.log)
    assert "http://a.test/after-none" not in web.pages()
    assert web.pages().index("http://a.test/after-many") < web.pages().index("http://a.test/after-few")


def test_each_top_hit_shows_its_own_keyword(cli, web):
    web.routes = {"a.test/": page(text=f"An otter. {prose(1)} A beaver.")}
    log = cli.crawl("hunt", seed="http://a.test/", keywords="otter,beaver").log
    assert re.findall(r"1 (\w+)  http://a.test/  .*\1", log) == ["beaver", "otter"]


def test_a_saved_page_gives_a_hunt_its_seeds_and_is_searched(cli, web):
    web.routes = {"a.test/": page(text="otter")}
    (cli.folder / "saved.html").write_text(
        web.real('<p>otter otter <a href="/url?q=http://a.test/&sa=U">x</a><a href="http://a.test/">A</a>')
    )
    items = cli.crawl("hunt", seed_file="saved.html", keywords="otter -beaver").items
    assert {item["url"][:5]: item["keywords"] for item in items} == {"file:": {"otter": 2}, "http:": {"otter": 1}}

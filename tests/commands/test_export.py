import csv
import gzip
import json
import os
import re
from collections import Counter

import feedparser
import networkx
import pytest

from squicrawl.model.plan import DAY
from squicrawl.model.text import timestamp
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from tests.cli import only_on
from tests.commands.webs import BLOGS
from tests.loopback import page, prose, redirect

WEB = {
    "a.test/": page("/x", "http://b.test/", "http://old.test/", "http://dead.test/", title="A", text=prose(1)),
    "a.test/x": page("http://b.test/", text="otters"),
    "b.test/": page(title="B", text="walruses"),
    "old.test/": redirect("http://b.test/"),
    "c.test/": page("http://b.test/", "http://d.test/", text="newts"),
}


class Tagging:
    def process_item(self, item):
        return {**item, "tags": ["a", "é"], "=sum": "=1+1", "odd": "\udc80"} if item["depth"] else item


def test_the_records_of_sites_links_and_text(run):
    run.crawl(WEB, text=1)
    sites = {site["root"]: site for site in run.json("export", "sites")}
    assert [sites["old.test"][name] for name in ("state", "moved_to")] == ["moved", "b.test"]
    assert [sites["a.test"][name] for name in ("state", "url", "pages")] == ["alive", "http://a.test/", 2]
    assert sites["dead.test"]["state"] == "dead"
    assert sites["dead.test"]["last_seen"] is None
    links = {(link["source"], link["target"]): link for link in run.json("export", "links")}
    assert links["a.test", "b.test"]["pages"] == 2
    assert links["old.test", "b.test"]["kind"] == "redirect"
    assert links["a.test", "b.test"]["last_seen"][:10] == sites["a.test"]["last_seen"][:10] == timestamp()[:10]
    (text,) = (text for text in run.json("export", "text") if text["root"] == "b.test")
    assert list(text) == ["url", "root", "title", "language", "text", "published"]
    assert "walruses" in text["text"]


def test_one_crawl_and_since(run, clock):
    run.crawl(WEB, crawl="first", text=1)
    clock.now += 10 * DAY
    run.crawl(WEB, seed="http://c.test/", crawl="second", deny="b.test", text=1)
    for words in (["--crawl", "second"], ["--since", "7d"], ["--since", timestamp(clock.wall() - DAY)[:10]]):
        assert run.column("pages", "root", *words) == ["c.test", "d.test"]
        assert run.column("text", "root", *words) == ["c.test"]
        assert run.column("links", "source", *words) == ["c.test"] * 2
    assert run.column("urls", "root", "--since", "7d") == run.column("sites", "root", "--since", "7d")
    assert run.column("urls", "root", "--crawl", "second") == ["b.test", "c.test", "d.test"]
    assert run.column("sites", "pages", "--crawl", "second") == [0, 0, 1]
    assert not run("export", "pages", "--crawl", "first", "--since", "7d").out
    assert len(run.json("export", "urls", "--limit", 2)) == 2
    for name in ("first", "second"):
        status, pages = run.status("--crawl", name), run.json("export", "pages", "--crawl", name)
        assert status["pages"] == len(pages)
        assert status["indexed"] == sum(page["indexed"] for page in pages)
        assert status["urls"] == len(run.json("export", "urls", "--crawl", name))
        assert status["sites"] == sum(map(bool, run.column("sites", "pages", "--crawl", name)))
    assert "choose from second, first" in run("export", "pages", "--crawl", "third", code=2).log


def test_a_shared_page_has_the_depth_of_the_crawl_asked_for(run):
    run.crawl(WEB, crawl="first")
    run.crawl(WEB, seed="http://b.test/", crawl="second")
    pages = {page["url"]: page for page in run.json("export", "pages", "--crawl", "first")}
    assert pages["http://b.test/"]["depth"] == 1
    assert pages["http://b.test/"]["found_on"] == "http://a.test/"


def test_added_fields_and_gzip(run, tmp_path):
    run.crawl(WEB, settings={"ITEM_PIPELINES": {Tagging: 1}})
    run("export", "pages", "-o", "pages.jsonl.gz")
    run("export", "pages", "-o", "pages.CSV.gz")
    with gzip.open(tmp_path / "pages.jsonl.gz", "rt", encoding="utf-8") as file:
        records = list(map(json.loads, file))
    assert records == run.json("export", "pages")
    assert ["a", "é"] in [record.get("tags") for record in records]
    with gzip.open(tmp_path / "pages.CSV.gz", "rt", encoding="utf-8") as file:
        rows = {row["url"]: (row["indexed"], row["tags"], row["'=sum"]) for row in csv.DictReader(file)}
    assert rows["http://a.test/"] == ("true", "", "")
    assert rows["http://b.test/"] == ("true", '["a", "é"]', "'=1+1")


def test_feeds_and_a_planet(run, tmp_path):
    run.crawl(BLOGS, seed="http://a.test/one.xml http://a.test/two.xml", spider=FeedsSpider, crawl="blogs", text=1)
    run.crawl({"b.test/": page(head='<link rel=alternate type=application/rss+xml href="/rss">')}, "http://b.test/")
    assert run.column("feeds", "state") == ["ok", "ok"]
    assert run.column("entries", "feed_title", "--limit", 1) == ["Blog two"]
    assert run.column("text", "text", "--crawl", "blogs") == ["On one", "On two"]
    run("export", "sites", "-o", "all.opml")
    feeds = re.findall(r'xmlUrl="(.*?)"', (tmp_path / "all.opml").read_text())
    assert sorted(feeds) == ["http://a.test/one.xml", "http://a.test/two.xml", "http://b.test/rss"]
    run("export", "entries", "-o", "planet.atom", "--crawl", "blogs")
    atom = feedparser.parse((tmp_path / "planet.atom").read_bytes())
    assert atom.feed.title == "blogs"
    assert [entry.title for entry in atom.entries] == ["Post two", "Post one"]
    run("export", "entries", "-o", "planet.html", "--limit", 1)
    html = (tmp_path / "planet.html").read_text()
    assert "Post two" in html
    assert "Post one" not in html
    assert 'href="planet.atom"' in html


@only_on("sqlite")
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("pages --since yesterday", "neither a date"),
        ("pages --since 01/02/2027", "neither a date"),
        ("sites --state sleepy", "some of untried, alive"),
        ("sites --role near", "--role needs --crawl"),
        ("sites --role friend", "some of seed, near, other"),
        ("pages --state alive", "not for pages"),
        ("sites -o sites.graphml", "use one of"),
        ("pages --limit 0", "above 0"),
        ("pages -o pages.gz", "use one of .jsonl, .json, .csv"),
        ("pages -o pages.atom", "use one of .jsonl, .json, .csv"),
    ],
)
def test_a_bad_option(run, words, cause):
    assert cause in run("export", *words.split(), code=2).log


@only_on("sqlite")
def test_a_link_a_pipe_and_a_files_mode_are_kept(run, tmp_path):
    run.crawl(WEB)
    private, link, pipe = (tmp_path / f"{name}.jsonl" for name in ("private", "link", "pipe"))
    private.touch(0o600)
    link.symlink_to(private)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        for output in (link, pipe):
            run("export", "sites", "-o", output)
        assert reader.read() == private.read_text() == run("export", "sites").out
    assert link.is_symlink()
    assert pipe.is_fifo()
    assert private.stat().st_mode & 0o777 == 0o600


@only_on("sqlite")
def test_a_file_gets_its_count_and_json_is_an_array(run, tmp_path):
    run.crawl(WEB)
    assert run("export", "sites", "-o", "sites.json").log == "Wrote 4 records to sites.json\n"
    assert json.loads((tmp_path / "sites.json").read_text()) == run.json("export", "sites")
    assert run("export", "hits", "-o", "none.json").log == "Wrote 0 records to none.json\n"
    assert json.loads((tmp_path / "none.json").read_text()) == []


def crawl_a_ring(run, tmp_path):
    """Five members are listed, and a sixth is near. All of them link to a shop."""
    members = [f"http://m{n}.test/" for n in range(6)]
    web = {f"m{n}.test/": page(*members, "http://shop.test/", title=f"<M{n}> & \x0b\ufffe") for n in range(6)}
    (tmp_path / "ring.csv").write_text("url,owner\n" + "".join(f"{url},Ann\n" for url in members[:5]))
    web["shop.test/"] = page("http://dead.test/")
    run.crawl(web, seed=None, seed_file=str(tmp_path / "ring.csv"), order="near", crawl="ring")


def test_the_sites_of_a_crawl_have_a_role_a_depth_and_notes(run, tmp_path):
    crawl_a_ring(run, tmp_path)
    run.crawl({"m5.test/": page()}, seed="http://m5.test/", order="near", crawl="later")
    sites = {site["root"]: site for site in run.json("export", "sites", "--crawl", "ring")}
    facts = {root: (site["role"], site["depth"], site["notes"]) for root, site in sites.items()}
    assert facts["m0.test"] == ("seed", 0, {"owner": "Ann"})
    assert facts["m5.test"] == ("near", 1, {})
    assert facts["dead.test"] == ("other", 2, {})
    assert 0.5 <= sites["m5.test"]["nearness"] < 1
    assert run.column("sites", "root", "--crawl", "ring", "--role", "near") == ["m5.test"]
    assert run.column("sites", "root", "--crawl", "ring", "--role", "other", "--state", "Alive,moved") == ["shop.test"]
    assert run.column("sites", "root", "--state", "dead") == ["dead.test"]


def test_networkx_reads_the_graph_with_each_sites_fields(run, tmp_path):
    crawl_a_ring(run, tmp_path)
    written = run("export", "links", "--crawl", "ring", "-o", "ring.graphml.gz").log
    graph = networkx.read_graphml(tmp_path / "ring.graphml.gz")
    links = run.json("export", "links", "--crawl", "ring")
    assert written.startswith("Wrote 8 sites and 37 links")
    assert sorted(graph) == run.column("sites", "root", "--crawl", "ring")
    assert sorted(graph.edges) == sorted((link["source"], link["target"]) for link in links)
    seed = graph.nodes["m0.test"]
    assert seed["role"] == "seed"
    assert seed["inbound"] == 5
    assert seed["nearness"] == 1.0
    assert seed["title"].startswith("<M0> &")
    assert json.loads(seed["notes"]) == {"owner": "Ann"}
    assert graph.edges["m0.test", "shop.test"]["pages"] == 1


def test_the_hits_of_hunts(run, clock):
    web = {"a.test/": page("/x", text="An otter met an otter and a newt."), "a.test/x": page(text="One newt.")}
    run.crawl(web, spider=HuntSpider, keywords="otter,newt", crawl="both")
    clock.now += 10 * DAY
    run.crawl(web, seed="http://a.test/x", spider=HuntSpider, keywords="newt", crawl="newts")
    (otter,) = (hit for hit in run.json("export", "hits") if hit["keyword"] == "otter")
    assert list(otter) == ["url", "root", "keyword", "count", "summary"]
    assert otter["url"] == "http://a.test/"
    assert otter["root"] == "a.test"
    assert otter["count"] == 2
    assert "An otter met" in otter["summary"]
    assert run.column("hits", "keyword") == ["newt", "newt", "otter"]
    assert run.column("hits", "url", "--crawl", "newts") == ["http://a.test/x"]
    assert run.column("hits", "url", "--since", "7d") == ["http://a.test/x"]


def test_every_page_that_holds_a_broken_link(run, clock):
    web = {"a.test/": page("/old", *(f"/{n}" for n in range(5))), "a.test/old": redirect("/gone")}
    web |= {f"a.test/{n}": page("/gone", title=n) for n in range(5)}
    run.crawl(web, crawl="first")
    run.crawl(web, crawl="second")
    links = {link.pop("found_on"): link for link in run.json("export", "broken", "--crawl", "first")}
    assert len(links) == len(run.json("export", "broken")) == 6
    assert links["http://a.test/"] == {"url": "http://a.test/gone", "error": "HTTP 404", "link": "http://a.test/old"}
    assert links["http://a.test/3"]["link"] == "http://a.test/gone"
    assert len(run.json("export", "broken", "--since", "7d")) == 6
    clock.now += 10 * DAY
    assert not run.json("export", "broken", "--since", "7d")


def test_the_exports_of_a_crawl_agree_after_another_has_run(run):
    run.crawl(WEB, crawl="first")
    changed = WEB | {"a.test/x": page("http://new.test/"), "new.test/": page("http://b.test/")}
    run.crawl(changed, crawl="second")
    sites = run.json("export", "sites", "--crawl", "first")
    links = run.json("export", "links", "--crawl", "first")
    roots = {site["root"] for site in sites}
    assert {link[end] for link in links for end in ("source", "target")} == roots
    assert set(run.column("urls", "root", "--crawl", "first")) == roots
    pages = Counter(page["root"] for page in run.json("export", "pages", "--crawl", "first") if page["indexed"])
    assert {site["root"]: site["pages"] for site in sites} == {root: pages[root] for root in roots}


def test_links_among_the_sites_of_some_states_or_roles(run, tmp_path):
    crawl_a_ring(run, tmp_path)
    assert len(run.json("export", "links", "--crawl", "ring", "--role", "seed")) == 20
    assert len(run.json("export", "links", "--state", "alive")) == 36

import threading

import pytest

from squicrawl.model.urls import site_id
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.store import open_database
from squicrawl.store.reports import directory
from squicrawl.store.shared import sites
from squicrawl.web import limits, site_pages
from tests.cli import only_on
from tests.loopback import Reply, page, redirect
from tests.ring import Ring
from tests.web.visitor import visitor

GERMAN = "Der Fischotter lebt an den Ufern der Flüsse, und er ist ein sehr guter Schwimmer, der in der Nacht jagt."
ROUTES = {
    "start.test/": page("/friends", "http://zoo.test/", title="Start"),
    "start.test/friends": page("https://a.b.test:8443/", "http://zoo.test/", "http://old.test/", "http://gone.test/"),
    "a.b.test/": page("http://zoo.test/", "/1", "/2", title="Über Flüsse", text=GERMAN),
    "a.b.test": page(title="Inner", text=GERMAN),
    "zoo.test/": page(title="100% Otters"),
    "old.test/": redirect("http://zoo.test/", 301),
}


def test_sites_are_looked_up_filtered_and_sorted(db, simulate, monkeypatch):
    simulate(ROUTES, db=db, text="1")
    get = visitor(db)

    def roots(query):
        return get(f"/sites?{query}").texts(".root")

    every = get("/sites")
    assert every.text("h1") == "5 sites"
    assert every.texts(".root")[0] == "zoo.test"
    assert "https://a.b.test:8443/" in every.hrefs("#sites a")
    assert "alive (3)" in every.texts("option")
    assert roots("sort=name") == ["b.test", "gone.test", "old.test", "start.test", "zoo.test"]
    assert roots("sort=pages")[:2] == ["b.test", "start.test"]
    assert len(roots("sort=newest") + roots("sort=nearest")) == 10
    assert roots("state=dead") == ["gone.test"]
    assert roots("state=moved") == ["old.test"]
    assert roots("language=de") == roots("q=%C3%BCber+FL") == roots("q=https://a.b.test:8443/1") == ["b.test"]
    assert roots("q=ZO") == roots("q=%25") == roots("q=otters") == ["zoo.test"]
    assert roots("to=zoo.test&sort=name") == ["b.test", "old.test", "start.test"]
    assert roots("from=b.test") == ["zoo.test"]
    assert "No site fits" in get("/sites?q=zoo&state=dead").text()

    monkeypatch.setattr(site_pages, "ROWS_PER_PAGE", 2)
    monkeypatch.setattr(directory, "MAX_LISTED", 3)
    first = get("/sites?sort=name")
    assert first.text("h1") == "5 sites"
    assert "The first 3 are listed" in first.text()
    assert get(*first.hrefs("[rel=next]")).texts(".root") == ["old.test"]


def test_each_site_has_a_page(db, simulate):
    simulate(ROUTES, db=db, text="1")
    get = visitor(db)
    site = get("/sites/b.test")
    assert site.text("h1") == "b.test alive"
    assert site.text(".lead") == "Über Flüsse"
    assert site.hrefs(".facts a")[0] == "https://a.b.test:8443/"
    assert site.hrefs("#way a") == ["http://start.test/", "http://start.test/friends", "https://a.b.test:8443/"]
    assert site.texts("#inbound a") == ["start.test"]
    assert site.texts("#outbound a") == ["zoo.test"]
    assert site.texts("#pages a") == ["Über Flüsse", "Inner", "Inner"]
    assert get("/sites/a.b.test").text("h1") == "b.test alive"
    assert get("/sites/unmet.test").status == 404
    assert "/sites/zoo.test" in get("/sites/old.test").hrefs(".facts a")
    assert get("/sites/gone.test").hrefs("#way a")[-1] == "http://gone.test/"


def test_the_count_of_linking_sites_leaves_out_a_blocked_one(db, simulate):
    simulate(ROUTES, db=db)
    assert visitor(db)("/sites/zoo.test").text("#inbound h2") == "Linked from 3 sites"
    with open_database(db, "edit") as database, database.transaction():
        sites.mark_blocked(database, [site_id("b.test")])
    zoo = visitor(db)("/sites/zoo.test")
    assert zoo.text("#inbound h2") == "Linked from 2 sites"
    assert sorted(zoo.texts("#inbound a")) == ["old.test", "start.test"]


def test_a_blog_shows_its_entries(db, simulate):
    items = "".join(
        f"<item><title>Day {n}</title><link>/{n}</link><pubDate>0{n} Mar 2026 10:00 GMT</pubDate></item>"
        for n in (1, 2)
    )
    feed = Reply(f'<rss version="2.0"><channel><title>River notes</title>{items}</channel></rss>', type="text/xml")
    simulate({"blog.test/feed": feed}, db=db, spider=FeedsSpider, seed="http://blog.test/feed")
    assert visitor(db)("/sites/blog.test").texts("#entries li") == ["Day 2 2 Mar 2026", "Day 1 1 Mar 2026"]


def test_a_list_that_takes_too_long_is_stopped(db, simulate, clock, monkeypatch):
    def endless(database, visibility, selection):
        clock.now += 1
        database.query("with recursive up(n) as (select 1 union all select n + 1 from up) select count(*) from up")

    simulate(ROUTES, db=db)
    monkeypatch.setattr(directory, "listing", endless)
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.3)
    answer = visitor(db)("/sites")
    assert answer.status == 503
    assert "took too long" in answer.text()
    assert "Retry-After" in answer.headers


@only_on("sqlite")
def test_costly_lists_are_kept_and_take_turns(db, simulate, clock, monkeypatch):
    listing, refusals, made = directory.listing, [], []

    def slow(database, visibility, selection):
        clock.now += 1
        made.append(selection)
        another = threading.Thread(target=lambda: refusals.append(get("/sites?sort=name").status))
        another.start()
        another.join()
        return listing(database, visibility, selection)

    simulate(ROUTES, db=db)
    for name, value in (("MAX_CONCURRENT", 1), ("MAX_WAIT", 0)):
        monkeypatch.setattr(limits, name, value)
    monkeypatch.setattr(directory, "listing", slow)
    get = visitor(db)
    assert get("/sites").body == get("/sites").body
    assert len(made) == 1
    assert refusals == [503]
    clock.now += limits.CACHE_TIME_FACTOR
    assert get("/sites").status == 200
    assert len(made) == 2
    simulate(ROUTES | {"start.test/": page("http://another.test/")}, db=db)
    assert get("/sites").text("h1") == "6 sites"


@pytest.mark.parametrize(
    ("host", "routes", "notice"),
    [
        ("a.test", {"a.test/": Reply(status=404)}, "It answered with HTTP 404."),
        ("a.test", {"a.test/": Reply(status=500)}, "It answered with HTTP 500."),
        ("a.test", {"a.test/": Reply(status=403)}, "It answered with HTTP 403."),
        ("a.test", {"a.test/robots.txt": Reply(status=500), "a.test/": Reply(status=500)}, "robots.txt with an error"),
        ("dead.test", {}, "It does not answer: no such host."),
    ],
)
def test_a_failing_site_is_shown_with_what_it_answered(simulate, host, routes, notice):
    crawl = simulate({"start.test/": page(f"http://{host}/"), **routes})
    assert notice in visitor(crawl.db)(f"/sites/{host}").text(".notice")


def test_a_near_site_shows_the_links_that_make_it_so(simulate):
    seeds = "http://heronwatch.test/ http://mossbook.test/ http://tidelines.test/"
    db = simulate(Ring(), seed=seeds, order="near", crawl="ring").db
    site = visitor(db)("/sites/owlhours.test")
    assert site.text("#nearness h2").startswith("Near the seeds")
    assert {"heronwatch.test", "fernery.test"} <= set(site.texts("#nearness a"))
    assert not visitor(db)("/sites/heronwatch.test").find("#nearness")
    without_seeds = visitor(db, crawl="ring", roles=["near"])("/sites/owlhours.test")
    assert set(without_seeds.texts("#nearness a")) == {"fernery.test"}

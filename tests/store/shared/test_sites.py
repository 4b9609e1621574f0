"""The record of each site, and the graph."""

import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest

from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.sites import EdgeKind, SiteState
from squicrawl.model.urls import id_within, site_id, target_of
from squicrawl.net.failures import Failure
from squicrawl.spiders.hunt import HuntSpider
from squicrawl.store import open_database
from squicrawl.store.packing import pack_ids
from squicrawl.store.shared import graph, sites
from tests.cli import ROOT
from tests.loopback import Reply, page, prose, redirect, robots

ENGLISH = "The otters that live along this river come out in the evening to hunt for fish and to play on the bank."
GERMAN = "Die Otter, die an diesem Fluss leben, kommen am Abend heraus, um Fische zu jagen und am Ufer zu spielen."
CHALLENGE = "<title>Un instant</title><script>window._cf_chl_opt = {}</script><p>Veuillez patienter"
NAMES = ["otter", "badger", "heron", "stoat", "marten", "plover", "curlew", "weasel"]


def homes(*names):
    return [f"http://{name}.test/" for name in names]


def name(root):
    return root.removesuffix(".test")


def states(crawl):
    return {name(root): SiteState(state).name.lower() for root, state in crawl.query("select root, state from sites")}


def field(crawl, site, column):
    return crawl.query(f"select {column} from sites where root = ?", f"{site}.test")[0][0]


def edges(crawl, column="pages", but="start"):
    """This also checks that `inbound` agrees."""
    sql = f"select a.root, b.root, links.{column} from links, sites a, sites b where a.id = source and b.id = target"
    rows = crawl.query(sql)
    assert dict(crawl.query("select root, inbound from sites where inbound <> 0")) == Counter(row[1] for row in rows)
    return {f"{name(source)}>{name(target)}": value for source, target, value in rows if name(source) != but}


def failing(reason):
    def route(hit):
        raise Failure(reason)

    return route


def parked(hit):
    return page(f"http://ads.test/?from={hit.host}", "/find?q=loans", title=hit.host, text=f"{hit.host} on myynnissä")


def test_each_state(simulate, db, clock):
    web = {
        "alive.test/": redirect("https://www.alive.test/en/"),
        "www.alive.test/en/": page(
            "/gone", title="Otters", text=ENGLISH, head='<html lang=de><meta name=description content="Of otters">'
        ),
        "moved.test": redirect("http://new.test/", 301),
        "new.test/": page(title="New"),
        "refusing.test/": Reply("No", 403),
        "testing.test/": Reply(CHALLENGE),
        "busy.test/": Reply(CHALLENGE, 503),
        "tagged.test/": page(headers={"cf-mitigated": "challenge"}),
        "form.test/": page(text='Write to us <div class="g-recaptcha"></div>'),
        "shy.test/robots.txt": robots("Disallow: /"),
        "down.test": failing(Reason.REFUSED),
        "broken.test/": Reply("Sorry", 503),
    }
    expected = {
        "alive": ["alive", "form"],
        "moved": ["moved"],
        "walled": ["refusing", "testing", "busy", "tagged"],
        "forbidden": ["shy"],
        "dead": ["down", "broken", "empty"],
    }
    expected = {site: state for state, names in expected.items() for site in names}
    crawl = simulate(web | {"start.test/": page(*homes(*expected), "http://inner.test/gone")}, db=db, render="never")
    assert states(crawl) == expected | {"start": "alive", "new": "alive", "inner": "untried"}
    record = [field(crawl, "alive", column) for column in ("url", "title", "description", "language")]
    assert record == ["https://www.alive.test/en/", "Otters", "Of otters", "en"]
    assert clock.wall() - 200 < field(crawl, "alive", "last_seen") <= clock.wall()
    assert field(crawl, "moved", "moved_to") == site_id("new.test")
    assert field(crawl, "down", "last_seen") is None
    assert crawl.reasons()["http://testing.test/"] == Reason.CHALLENGE


def test_passing_trouble_is_no_lasting_verdict(simulate, tmp_path, clock):
    web, db = {"start.test/": page(*homes("a", "b", "c"))}, str(tmp_path / "sites.db")
    well = {f"{site}.test/": page("http://friend.test/", title=site) for site in "abc"}
    ill = {"a.test/": Reply("Sorry", 500), "b.test/": Reply("No", 403), "c.test/": failing(Reason.REFUSED)}

    def after(days, routes):
        clock.now += days * DAY
        crawl = simulate(web | routes, db=db)
        return [states(crawl)[site] for site in "abc"], len(edges(crawl))

    assert after(0, well) == (["alive"] * 3, 3)
    assert after(1, ill) == (["alive", "walled", "dead"], 3)
    assert after(8, ill) == (["dead", "walled", "dead"], 3)
    assert after(30, ill) == (["dead", "walled", "dead"], 0)
    assert after(1, well) == (["alive"] * 3, 3)


def test_placeholders_are_all_marked_are_no_sources_and_may_come_alive(simulate, db):
    web = {"start.test/": page(*homes(*NAMES))} | {f"{site}.test": parked for site in NAMES}
    web |= {f"{site}.test/robots.txt": robots("") for site in NAMES}
    crawl = simulate(web, db=db)
    assert {states(crawl)[site] for site in NAMES} == {"placeholder"}
    assert edges(crawl) == {}
    assert len([url for url in crawl.pages() if "ads.test" in url]) == 4
    assert Reason.FROM_PLACEHOLDER in crawl.reasons().values()

    crawl = simulate(web | {"otter.test/": page("http://friend.test/")}, db=db)
    assert [site for site in NAMES if states(crawl)[site] != "placeholder"] == ["otter"]
    assert edges(crawl)["otter>friend"] == 1


def test_a_few_copies_or_a_shared_front_page_make_no_placeholder(simulate):
    def on_one_theme(hit):
        if hit.path == "/":
            return page("/notes", "http://theme.test/", title=hit.host, text="Welcome")
        return page(text=prose(hit.host)) if hit.path == "/notes" else None

    web = {f"{site}.test": on_one_theme for site in NAMES} | {f"few{n}.test": parked for n in range(4)}
    crawl = simulate(web | {"start.test/": page(*(f"http://{host}/" for host in web))})
    assert "placeholder" not in states(crawl).values()
    assert all(f"{site}>theme" in edges(crawl) for site in NAMES)


@pytest.mark.parametrize("text", ["0", "1"])
def test_a_site_in_another_language_is_recorded_but_not_followed(simulate, text):
    web = {
        "start.test/": page(*homes("english", "german"), text="Links"),
        "english.test/": page("/zitat", text=ENGLISH),
        "english.test/zitat": page("http://wanted.test/", text=GERMAN),
        "german.test/": page("/mehr", "http://unwanted.test/", text=GERMAN, head="<html lang=en>"),
    }
    crawl = simulate(web, language="en,fr", text=text)
    assert crawl.sites() == {"start.test", "english.test", "german.test", "wanted.test"}
    assert crawl.reasons()["http://german.test/mehr"] == Reason.OTHER_LANGUAGE
    assert [field(crawl, site, "language") for site in ("english", "german")] == ["en", "de"]


def test_an_edge_counts_its_pages_and_goes_with_its_last_link(simulate, db, clock):
    web = {
        "start.test/": page("/1", "/2", "/3", *homes("a", "b"), "http://a.test/again"),
        "start.test/1": page(*homes("a", "c")),
        "start.test/2": page(*homes("d")),
        "start.test/3": page(*homes("e"), headers={"ETag": "same"}),
    }
    crawl = simulate(web, db=db)
    assert edges(crawl, but=None) == {"start>a": 2, "start>b": 1, "start>c": 1, "start>d": 1, "start>e": 1}
    clock.now += DAY
    crawl = simulate(web | {"start.test/1": page(), "start.test/2": Reply("Gone", 410)}, db=db)
    assert edges(crawl, but=None) == {"start>a": 1, "start>b": 1, "start>e": 1}
    assert min(edges(crawl, "last_seen", but=None).values()) > clock.wall() - DAY


def test_a_page_that_two_crawls_hold_counts_once_as_it_was_last_seen(simulate, db):
    web = {"start.test/": page("http://a.test/"), "a.test/": page(*homes("b", "c"))}
    simulate(web, db=db)
    web["a.test/"] = page(*homes("b"))
    second = simulate(web, db=db, spider=HuntSpider, keywords="absent")
    assert edges(second) == {"a>b": 1}
    with open_database(db, "edit") as database, database.transaction():
        graph.remove_pages(database, [(site_id("a.test"), target_of("http://a.test/").id)])
    assert edges(second) == {}


def test_moves_and_shorteners_pass_their_inbound_links_on(simulate, db):
    web = {
        "start.test/": page(*homes("a", "b", "c")),
        "a.test/": page("http://short.test/x", "http://old.test/"),
        "b.test/": page("http://short.test/x", "http://short.test/y", "/late"),
        "b.test/late": page("http://short.test/x", wait=5),
        "c.test/": page(("http://old.test/deep.pdf", "paper")),
        "short.test/x": redirect("/go/x"),
        "short.test/go/x": redirect("http://x.test/"),
        "short.test/y": redirect("http://old.test/"),
        "old.test/": redirect("http://new.test/", 301),
    }
    crawl = simulate(web, db=db)
    direct = {"a>short": 1, "a>old": 1, "b>short": 2, "c>old": 1, "short>x": 1, "short>old": 1}
    passed = {"a>x": 1, "b>x": 2}
    assert edges(crawl) == direct | passed | {"old>new": 1, "a>new": 1, "b>new": 1, "c>new": 1}
    kinds = edges(crawl, "kind")
    assert {edge for edge in kinds if kinds[edge] == EdgeKind.REDIRECT} == {"short>x", "short>old", "old>new"}

    crawl = simulate(web | {"old.test/": page(title="Back")}, db=db)
    assert states(crawl)["old"] == "alive"
    assert edges(crawl) == direct | passed | {"b>old": 1}

    with open_database(db, "edit") as database, database.transaction():
        sites.mark_blocked(database, [site_id("short.test")])
    assert states(crawl)["short"] == "blocked"
    assert edges(crawl) == {"a>old": 1, "c>old": 1}


@pytest.mark.parametrize("seed", range(3))
def test_the_graph_after_any_changes_is_that_of_a_fresh_crawl(simulate, tmp_path, seed):
    rng, urls = random.Random(seed), [f"http://s{n}.test/{path}" for n in range(6) for path in "abc"]

    def reply(url):
        others = [other for other in urls if other > url]
        kinds = [page(*rng.sample(urls, rng.randrange(4)), title=url)] * 3 + [Reply("Gone", 404)]
        return rng.choice(kinds + [redirect(rng.choice(others))] * 2 if others else kinds)

    for _ in range(3):
        web = {url[7:]: reply(url) for url in urls} | {"start.test/": page(*urls)}
        crawl = simulate(web, db=str(tmp_path / "sites.db"))
    assert edges(crawl, but=None) == edges(simulate(web), but=None)


def test_a_default_page_does_not_hide_a_site_that_has_pages_of_its_own(simulate):
    web = {f"{site}.test/": Reply("<h1>It works!</h1>") for site in NAMES} | {"blog.otter.test/": page(title="Otters")}
    crawl = simulate(web | {"start.test/": page(*homes(*NAMES, "blog.otter"))})
    assert [site for site in NAMES if states(crawl)[site] != "placeholder"] == ["otter"]


def test_sites_and_links_of_version_1_gain_what_its_pages_tell(tmp_path):
    path, fetched_at = str(shutil.copy(ROOT / "tests/store/version1/sqlite.db", tmp_path)), 1_700_000_000
    fetched = [
        ("old.test/", 301, "redirect", ["new.test/"]),
        ("new.test/", 200, None, ["down.test/", "shy.test/"]),
        ("new.test/more", 200, None, ["down.test/"]),
        ("down.test/", None, "no such host", []),
        ("wall.test/", 403, "HTTP 403", []),
    ]
    with closing(sqlite3.connect(path)) as old, old:

        def know(address, state, reason):
            url, key, root, site = target_of(f"http://{address}")
            old.execute("insert or ignore into sites (id, root, first_seen) values (?, ?, 1)", (site, root))
            sql = "insert into frontier values (1, ?, ?, ?, ?, ?, 0, 1, null, null, 0, null)"
            old.execute(sql, (key, site, url, state, reason))
            return url, key, site

        know("shy.test/", 0, "forbidden by robots.txt")
        for address, status, error, links in fetched:
            url, key, site = know(address, 2 if error else 3, error)
            sql = "insert into pages values (?, ?, ?, ?, ?, null, 1, null, '2023-11-14T22:13:20Z', ?)"
            old.execute(sql, (id_within(site, url), site, url, not error, status, error))
            targets = [target_of(f"http://{link}") for link in links]
            old.execute("insert into memos values (1, ?, ?, null, ?)", (key, site, pack_ids([to.id for to in targets])))
            old.executemany("insert or ignore into links values (?, ?)", [(site, to.site) for to in targets])
        old.execute("insert into links values (?, ?)", (site_id("new.test"), site_id("wall.test")))  # no page holds it
    with open_database(path) as database:
        store = SimpleNamespace(query=database.query)
        expected = {"old": "moved", "new": "alive", "down": "dead", "wall": "walled", "shy": "forbidden"}
        assert states(store).items() >= expected.items()
        assert field(store, "old", "moved_to") == site_id("new.test")
        assert [field(store, "new", column) for column in ("url", "last_seen")] == ["http://new.test/", fetched_at]
        assert edges(store).items() >= {"old>new": 1, "new>down": 2, "new>shy": 1, "new>wall": 1}.items()
        assert [edge for edge, kind in edges(store, "kind").items() if kind == EdgeKind.REDIRECT] == ["old>new"]
        assert edges(store, "last_seen")["new>down"] == fetched_at

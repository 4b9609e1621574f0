import pytest

from squicrawl.model.reasons import Reason
from tests.blogs import atom, sitemap
from tests.loopback import Reply, page, redirect, robots


def test_a_home_page_leads_to_its_feed_or_else_its_sitemap(read):
    routes = {
        "a.test/": page("/x", head='<link rel="alternate" type="application/atom+xml" href="/atom">'),
        "a.test/atom": atom([1]),
        "b.test/": page("/x"),
        "b.test/robots.txt": robots("Sitemap: http://maps.test/b.xml"),
        "maps.test/b.xml": sitemap({"http://b.test/p": None, "http://else.test/p": None}),
        "b.test/p": page("/x"),
        "c.test/": page(),
        "c.test/sitemap.xml": Reply("http://c.test/p\n", type="text/plain"),
    }
    pages = read(routes, seed="http://a.test/ http://b.test/ http://c.test/").pages()
    assert {url[7:] for url in pages} == {*routes, "c.test/p"} - {"b.test/robots.txt"}


def test_a_blog_with_no_feed_or_sitemap_is_named(read):
    read({"a.test/": page()}, seed="http://a.test/")
    assert read.troubles() == ["http://a.test/sitemap.xml: failed: HTTP 404; no feed was found at http://a.test/"]


def test_only_pages_that_lastmod_calls_newer_are_fetched_again(read):
    def site(day):
        index = {"http://a.test/old.xml": "2026-01-01", "http://a.test/new.xml": "2026-01-01"}
        return {
            "a.test/feed": sitemap(index, "sitemap", headers={"ETag": "1"}),
            "a.test/old.xml": sitemap({"http://a.test/1": "2026-01-01"}),
            "a.test/new.xml": sitemap({"http://a.test/2": "2026-01-01", "http://a.test/3": day}),
            "a.test": page(),
        }

    assert len(read(site("2026-02-01")).pages()) == 6
    assert {url[14:] for url in read(site("2026-03-01")).pages()} == {"feed", "old.xml", "new.xml", "3"}


def test_a_sitemap_on_a_storage_host_speaks_only_for_the_site_whose_index_names_it(read):
    routes = {
        "a.test/index.xml": sitemap({"http://store.test/a.xml": None}, "sitemap"),
        "store.test/a.xml": sitemap({"http://a.test/p": None, "http://store.test/p": None, "http://b.test/p": None}),
        "a.test/p": page(),
    }
    assert [url[7:] for url in read(routes, seed="http://a.test/index.xml").pages()] == list(routes)


def test_a_bot_challenge_that_a_sitemap_lists_is_a_failure(read):
    challenge = page(text="Checking your browser", headers={"Cf-Mitigated": "challenge"})
    run = read({"a.test/feed": sitemap({"http://a.test/p": None}), "a.test/p": challenge}, text="1")
    assert run.reasons()["http://a.test/p"] == Reason.CHALLENGE
    assert read.texts() == {}


def test_a_sitemap_that_fails_behind_a_redirect_is_named(read):
    read({"a.test/feed": sitemap({"http://a.test/old": None}, "sitemap"), "a.test/old": redirect("/new")})
    assert read.troubles() == ["http://a.test/new: failed: HTTP 404"]


def site_listing(*names, lastmod=None, gone=()):
    listed = sitemap({f"http://a.test/{name}": lastmod for name in names})
    withdrawn = {f"a.test/{name}": Reply(status=410) for name in gone}
    return {"a.test/feed": listed, "a.test": lambda hit: page(text=f"All of {hit.path}"), **withdrawn}


@pytest.mark.parametrize("lastmod", [None, "2026-01-01"])
@pytest.mark.parametrize("days_until_gone", [0, 2])
def test_a_page_that_leaves_its_sitemap_and_answers_410_leaves_search(read, lastmod, days_until_gone):
    read(site_listing("kept", "left", lastmod=lastmod), text="1")
    for _ in range(days_until_gone):
        read(site_listing("kept", lastmod=lastmod), text="1")
        assert "http://a.test/left" in read.texts()
    read(site_listing("kept", lastmod=lastmod, gone=["left"]), text="1")
    assert list(read.texts()) == ["http://a.test/kept"]
    read(site_listing("kept", "left", lastmod=lastmod), text="1")
    assert "http://a.test/left" in read.texts()


@pytest.mark.parametrize("lastmod", [None, "2026-01-01"])
def test_a_page_that_only_left_its_sitemap_stays_and_is_asked_for_in_seven_more_runs(read, lastmod):
    read(site_listing("kept", "left", lastmod=lastmod), text="1")
    asked = ["http://a.test/left" in read(site_listing("kept", lastmod=lastmod), text="1").pages() for _ in range(9)]
    assert asked == [True] * 7 + [False] * 2
    assert "http://a.test/left" in read.texts()


def test_the_pages_of_a_sitemap_that_its_index_drops_leave_search_if_they_are_gone(read):
    routes = {"a.test/map": sitemap({"http://a.test/p": "2026-01-01"}), "a.test/p": page()}
    read(routes | {"a.test/feed": sitemap({"http://a.test/map": None}, "sitemap")}, text="1")
    read({"a.test/feed": sitemap({}, "sitemap"), "a.test": Reply(status=410)}, text="1")
    assert read.texts() == {}


def test_pages_that_leave_their_sitemap_before_their_turn_are_not_fetched(read):
    names = [f"p{number}" for number in range(100)]
    read(site_listing(*names), max_pages="1")
    assert len(read(site_listing("p0"), settings={"DOWNLOAD_DELAY": 5}).pages()) < 20  # a few were in memory already


def test_a_page_from_a_sitemap_keeps_the_links_that_it_has_under_links(read, simulate):
    routes = {"a.test/feed": sitemap({"http://a.test/post": None}), "a.test/post": page("http://b.test/")}
    under_links = simulate(routes, seed="http://a.test/post", depth="0").table("links")
    read(routes)
    assert [(link["source"], link["target"], link["pages"]) for link in read.export("links")] == [
        ("a.test", "b.test", 1)
    ]
    assert [(link["source"], link["target"], link["pages"]) for link in under_links] == [("a.test", "b.test", 1)]

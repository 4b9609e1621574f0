import pytest

from tests.loopback import Reply, page, redirect

LINKS = [
    "/docs/a",
    "http://other.test/b.pdf",
    "/blog/c",
    "http://sub.start.test/docs/d",
    "http://other.test/",
    "/docs/" + "x" * 3000,
]


@pytest.mark.parametrize(
    ("arguments", "fetched"),
    [
        ({}, {"a", "c", "d", ""}),
        ({"scope": "site"}, {"a", "c", "d"}),
        ({"scope": "path"}, {"a"}),
        ({"depth": "0"}, set()),
        ({"allow": "/docs/"}, {"a", "d"}),
        ({"deny": "/docs/"}, {"c", ""}),
        ({"settings": {"DEPTH_LIMIT": 1}}, {"a", "c", "d", ""}),
    ],
)
def test_what_is_not_fetched_has_a_reason(simulate, arguments, fetched):
    crawl = simulate({"start.test/docs/": page(*LINKS)}, seed="http://start.test/docs/", **arguments)
    assert {url.rpartition("/")[2] for url in crawl.pages()[1:]} == fetched
    assert len(crawl.reasons()) == 1 + len(LINKS)
    assert all(reason for url, reason in crawl.reasons().items() if url not in crawl.pages())


def test_a_seed_stands_for_where_it_redirects_to_also_after_a_resume(simulate, db):
    routes = {
        "a.test/": redirect("http://www.b.test/"),
        "www.b.test/": page("/x", "http://c.test/"),
        "www.b.test/x": page("/y"),
    }
    options = {"seed": "http://a.test/", "scope": "site", "db": db}
    pages = simulate(routes, max_pages="2", **options).pages() + simulate(routes, **options).pages()
    assert pages == ["http://a.test/", "http://www.b.test/", "http://www.b.test/x", "http://www.b.test/y"]


def test_links_seen_before_a_seed_redirects_are_judged_again(simulate):
    routes = {
        "a.test/": page("http://c.test/x"),
        "b.test/": Reply(status=301, headers={"Location": "http://c.test/"}, wait=3),
        "c.test/": page("/x"),
    }
    assert "http://c.test/x" in simulate(routes, seed="http://a.test/ http://b.test/", scope="site").pages()


def test_overlong_urls_are_not_stored_whole(simulate):
    crawl = simulate({"start.test/": page("/" + "x" * 90_000, "a", head=f"<base href=/{'y' * 90_000}/>")})
    assert "URL too long" in crawl.reasons().values()
    assert max(map(len, crawl.reasons())) < 300


def test_a_page_that_insists_on_a_session_id_is_fetched(simulate):
    def shop(hit):
        return (
            page("/a", "/loop") if "SESS" in hit.path and "loop" not in hit.path else redirect(f"?PHPSESSID={hit.time}")
        )

    crawl = simulate({"start.test": shop})
    assert [item["error"] for item in crawl.items].count(None) == 2
    assert len(crawl.pages()) == 6
    assert "redirect loop" in crawl.reasons().values()


def test_a_folder_named_without_its_slash_is_still_the_scope(simulate):
    routes = {"a.test/docs": redirect("/docs/", 301), "a.test/docs/": page("x", "/other")}
    assert simulate(routes, seed="http://a.test/docs", scope="path").pages()[-1:] == ["http://a.test/docs/x"]


def test_nofollow_is_about_the_link_not_the_url(simulate):
    routes = {
        "start.test/": Reply('<a rel="ugc NoFollow" href="/x"></a><a rel=nofollow href="/y"></a><a href="/z">'),
        "start.test/z": page("/y"),
    }
    crawl = simulate(routes)
    assert crawl.pages()[1:] == ["http://start.test/z", "http://start.test/y"]
    assert crawl.reasons()["http://start.test/x"] == "nofollow"


def test_feeds_and_lists_are_sources_of_sites(simulate):
    feed = '<rss><channel><item><link>/1</link><description>&lt;a href="http://c.test/"&gt;</description></item></channel></rss>'
    routes = {
        "start.test/": page("/roll.opml", head='<link rel=alternate type="application/rss+xml" href="/rss">'),
        "start.test/roll.opml": Reply(
            '<opml><outline xmlUrl="http://a.test/rss"/><outline xmlUrl="x" htmlUrl="http://b.test/"/>',
            type="text/x-opml",
        ),
        "start.test/rss": Reply(feed, type="text/xml"),
    }
    crawl = simulate(routes)
    assert {"http://a.test/", "http://b.test/", "http://c.test/"} <= set(crawl.pages())
    assert crawl.query("select feed from sites where root = 'start.test'") == [("http://start.test/rss",)]

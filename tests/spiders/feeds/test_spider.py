import xml.etree.ElementTree as ElementTree

import feedparser
import pytest

from tests.blogs import atom, opml, rss, sitemap
from tests.cli import only_on
from tests.loopback import Reply, page, redirect, robots


def test_a_feed_taken_off_the_list_is_left_alone(read):
    routes = {"l.test/": opml("http://a.test/feed", "http://b.test/feed"), "a.test": atom([1]), "b.test": atom([2])}
    read(routes, seed="http://l.test/")
    routes["l.test/"] = opml("http://a.test/feed")
    read(routes, seed="http://l.test/")
    assert "http://b.test/feed" not in read(routes, seed="http://l.test/").pages()


def test_a_feed_that_another_list_still_names_is_kept(read):
    routes = {f"{name}.test/": opml("http://a.test/feed") for name in "lm"} | {"a.test": atom([1])}
    routes["m.test/"].headers, routes["m.test/"].wait = {"ETag": "1"}, 1
    for _ in range(3):
        assert "http://a.test/feed" in read(routes, seed="http://l.test/ http://m.test/").pages()
        routes["l.test/"] = opml()


def test_seeding_a_moved_feed_by_its_new_url_duplicates_nothing(read):
    routes = {"a.test/feed": redirect("http://b.test/feed", 301), "b.test/feed": atom([1])}
    read(routes)
    read(routes, seed="http://b.test/feed")
    assert read.stored() == ["Post 1"]


def test_a_planets_entries_are_found_and_can_be_blocked(cli, web):
    rss = "<rss><channel><item><link>http://blog.test/1</link><title>otter {}</title></item></channel></rss>"
    web.routes = {"planet.test/": Reply(rss.format(1))}
    cli.run("crawl", "feeds", "-a", "seed=http://planet.test/", "-s", "DOWNLOAD_DELAY=0", "-O", "out.csv")
    assert cli.search("otter") == ["http://blog.test/1"]
    assert ",feed," in (cli.folder / "out.csv").read_text()
    cli.run("block", "blog.test")
    web.routes = {"planet.test/": Reply(rss.format(2))}
    cli.crawl("feeds")
    assert cli.table("entries") == []


@pytest.mark.parametrize(
    "home",
    [
        page(
            head="<link href rel=alternate type=application/rss+xml>"
            "<link href=/f rel=alternate type=application/rss+xml>"
        ),
        page(("/about", "About"), ("/f", "RSS")),
        opml("feed://a.test/f"),
    ],
)
def test_a_feed_is_found_however_it_is_named(read, home):
    assert read({"a.test/": home, "a.test/f": atom([1])}, seed="http://a.test/").posts == [1]


def test_one_bad_byte_costs_one_character(read):
    body = rss("<link>/1</link><title>Café crème</title>", "<link>/2</link><title>Thé ?</title>").body.encode()
    read({"a.test": Reply(body.replace(b"?", b"\xff"), type="text/xml")})
    assert read.stored() == ["Café crème", "Thé \ufffd"]


def test_what_could_not_be_read_stays_in_the_feeds_record(read):
    flawed = rss(
        "<link>/1</link><description>a<br>b</description>", "<title>No link</title>", "<link>/?ann@a.test</link>"
    )
    flawed.headers["ETag"] = "1"
    for _ in range(2):
        read({"a.test": flawed})
        (feed,) = read.export("feeds")
        assert feed["state"] == "ok"
        assert feed["error"] == "entries with no link: 1; links that hold an e-mail address: 1"
    read({"a.test": rss("<link>/1</link>")})
    assert read.troubles() == []


def test_a_feed_that_was_cut_short_is_read_again_despite_its_etag(read):
    whole = atom([1, 2])
    assert read({"a.test": Reply(whole.body[:-120], headers=whole.headers)}).posts == [1]
    assert read({"a.test": whole}).posts == [2]


def test_a_planet_end_to_end(cli, web):
    bomb = '<?xml version="1.0"?><!DOCTYPE r [<!ENTITY a SYSTEM "http://leak.test/">]><rss><channel>&a;</channel></rss>'
    sources = {
        "good.test/feed": atom([1, 2], type="text/html"),
        "json.test/feed": Reply(
            '{"version": "https://jsonfeed.org/version/1.1",'
            '"items": [{"id": 1, "url": "/j", "content_text": "walrus"}]}',
            type="text/plain",
        ),
        "html.test/map": sitemap({"http://html.test/p": "2026"}, type="text/html"),
        "plain.test/map.gz": sitemap({"http://plain.test/p": "2026"}, type="application/gzip"),
        "packed.test/map": sitemap({"http://packed.test/p": "2026"}, type="application/octet-stream", packed=True),
        "bomb.test/feed": Reply(bomb, type="text/xml"),
        "huge.test/map.gz": Reply(b"<urlset>" + b" " * 60_000_000, type="application/gzip", packed=True),
        "moved.test/feed": redirect("http://good.test/feed", 308),
        "gone.test/feed": Reply(status=410),
        "shut.test/feed": atom([3]),
    }
    web.routes = sources | {
        f"{host}.test/p": page("/never", text=f"narwhal {host}") for host in ("html", "plain", "packed")
    }
    web.routes |= {
        "list.test/": opml(*(f"http://{url}" for url in sources)),
        "shut.test/robots.txt": robots("Disallow: /"),
    }
    first = cli.crawl("feeds", seed="http://list.test/")
    assert first.by_url["http://good.test/post/1"] == {
        "url": "http://good.test/post/1",
        "feed": "http://good.test/feed",
        "title": "Post 1",
        "published": "2026-01-01T00:00:00Z",
        "feed_title": "Blog",
        "author": None,
        "summary": "word1",
        "content": "word1",
        "enclosure": None,
        "updated": "2026-01-01T00:00:00Z",
    }
    assert len(cli.table("entries")) == 3
    assert len(cli.search("narwhal OR walrus OR word2")) == 5
    assert not [url for url in web.pages() if "never" in url or "leak" in url or "/post/" in url]
    for told in (first.log, cli.run("status").out):
        assert "bomb.test/feed: failed: XML entities" in told
        assert "huge.test/map.gz: failed: too large" in told
        assert "moved.test/feed: moved to http://good.test/feed" in told
        assert "gone.test/feed: gone" in told
        assert "shut.test/feed: forbidden by robots.txt" in told
    cli.run("export", "sites", "-o", "blogs.opml")
    listed = {
        web.plain(outline.get("xmlUrl")) for outline in ElementTree.parse(cli.folder / "blogs.opml").iter("outline")
    }
    assert listed == {"http://good.test/feed", "http://json.test/feed"}
    del web.routes["huge.test/map.gz"]
    second = cli.crawl("feeds")
    assert second.by_url["http://good.test/feed"]["status"] == 304
    assert not any("feed" in item for item in second.items)


@only_on("sqlite")
def test_from_a_list_to_a_planet(cli, web):
    web.routes = {f"host.test/~{n}/feed": atom([(n, "words", n + 1)]) for n in range(10)}
    (cli.folder / "blogs.opml").write_text(web.real(opml(*(f"http://{url}" for url in web.routes)).body))
    cli.crawl("feeds", crawl="Bakers", seed_file="blogs.opml")
    assert cli.run("export", "entries", "--crawl", "Bakers", "-o", "public/").log == "Wrote 10 posts to public/\n"
    feed = feedparser.parse(cli.folder / "public/index.atom")
    assert [entry.title for entry in feed.entries] == [f"Post {n}" for n in range(9, -1, -1)]
    assert feed.feed.title == "Bakers"
    cli.run("export", "sites", "-o", "out.opml")
    assert len(ElementTree.parse(cli.folder / "out.opml").findall("body/outline")) == 10
    assert [feed["state"] for feed in cli.table("feeds")] == ["ok"] * 10


def test_a_second_run_says_how_many_urls_it_asks(read, listing, caplog):
    feeds = [f"http://blog{n}.test/feed" for n in range(30)]
    read(lambda hit: atom([1]), **listing(*feeds))
    with caplog.at_level("INFO"):
        read(lambda hit: atom([1]), **listing(*feeds))
    assert "A new pass, over 30 URLs." in caplog.messages


def test_a_list_keeps_its_links_to_its_blogs_in_a_later_pass(read):
    routes = {"l.test/": opml("http://a.test/feed"), "a.test": atom([1])}
    for _ in range(2):
        read(routes, seed="http://l.test/")
        assert [(link["source"], link["target"]) for link in read.export("links")] == [("l.test", "a.test")]

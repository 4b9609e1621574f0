import xml.etree.ElementTree as ElementTree

import pytest

from squicrawl.spiders.feeds import FeedsSpider
from tests.web import Reply, page, redirect, robots


def atom(entries, extra="", **reply):
    """An entry is a number, or a number with its text and the day of its last change."""
    rows = "".join(
        f'<entry><id>urn:{n}</id><title>Post {n}</title><link href="/post/{n}"/>'
        f"<updated>2026-01-{day:02}T00:00:00Z</updated>"
        f"<content>{text}</content></entry>"
        for n, text, day in (entry if isinstance(entry, tuple) else (entry, f"word{entry}", 1) for entry in entries)
    )
    body = f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Blog</title>{extra}{rows}</feed>'
    return Reply(body, **{"type": "application/atom+xml", "headers": {"ETag": f'W/"{hash(body)}"'}} | reply)


def paged(numbers, relation="next", size=3):
    def site(hit):
        at = int(hit.path.partition("=")[2] or 0)
        onward = f'<link rel="{relation}" href="/feed?from={at + size}"/>' if at + size < len(numbers) else ""
        return atom(numbers[at : at + size], onward)

    return site


def sitemap(entries, tag="url", **reply):
    rows = "".join(
        f"<{tag}><loc>{url}</loc>{f'<lastmod>{day}</lastmod>' if day else ''}</{tag}>" for url, day in entries.items()
    )
    root = "urlset" if tag == "url" else "sitemapindex"
    return Reply(f"<{root}>{rows}</{root}>", **{"type": "application/xml"} | reply)


def opml(*feeds):
    return Reply(f"<opml><body>{''.join(f'<outline xmlUrl={url!r}/>' for url in feeds)}</body></opml>", type="text/xml")


@pytest.fixture
def read(simulate, db):
    def read(routes, seed="http://a.test/feed", **options):
        crawl = simulate(routes, seed=seed, spider=FeedsSpider, db=db, **options)
        crawl.posts = [int(item["url"].rpartition("/")[2]) for item in crawl.items if "feed" in item]
        crawl.stored = sorted(title for (title,) in crawl.query("select title from entries"))
        return crawl

    return read


@pytest.mark.parametrize("relation", ["next", "prev-archive"])
def test_history_is_read_once(read, relation):
    routes = {"a.test": paged(range(12), relation)}
    first, second = read(routes), read(routes)
    assert first.posts == list(range(12)) and len(first.pages()) == 4
    assert second.posts == [] and [item["status"] for item in second.items] == [304]


def test_a_chain_is_left_at_the_first_page_with_nothing_new(read):
    read({"a.test": paged(range(30))})
    later = read({"a.test": paged([34, 33, 32, 31, *range(30)])})
    assert later.posts == [34, 33, 32, 31] and len(later.pages()) == 3


def test_a_run_that_stops_halfway_down_a_chain_is_finished_by_the_next(read):
    assert read({"a.test": paged(range(12))}, max_pages="2").posts == list(range(6))
    assert read({"a.test": paged([*range(20, 26), *range(12)])}).posts == list(range(6, 12))


def test_a_chain_that_broke_is_finished_though_its_first_page_is_unchanged(read):
    routes = {"a.test": paged(range(12))}
    assert read(routes | {"a.test/feed?from=6": Reply(status=404)}).posts == list(range(6))
    assert read(routes).posts == list(range(6, 12))


def test_a_chain_that_loops_or_never_ends_is_left(read):
    endless = {"a.test": lambda hit: atom([1], f'<link rel="next" href="{hit.path}x"/>')}
    assert len(read(endless).pages()) < 60
    assert len(read({"b.test": atom([1], '<link rel="next" href="/feed"/>')}, seed="http://b.test/feed").pages()) == 1


def test_the_latest_version_of_an_entry_wins(read):
    assert read({"a.test": atom([(1, "old", 1), (1, "new", 5), 2])}, text="1").posts == [1, 2]
    assert read({"a.test": atom([(1, "older", 3), 2])}, text="1").posts == []
    assert read({"a.test": atom([(1, "newer", 6), (2, "edited", 1)])}, text="1").posts == [1, 2]


def test_a_complete_feed_drops_what_it_no_longer_holds(read):
    complete = '<complete xmlns="http://purl.org/syndication/history/1.0"/>'
    read({"a.test": atom([1, 2], complete)})
    assert read({"a.test": atom([2, 3], complete)}).stored == ["Post 2", "Post 3"]


def test_a_moved_feed_keeps_its_entries_and_a_gone_one_is_retired(read):
    routes = {
        "l.test/": opml("http://a.test/feed", "http://b.test/feed"),
        "a.test/feed": atom([1]),
        "b.test/feed": atom([2]),
    }
    read(routes, seed="http://l.test/")
    routes |= {
        "a.test/feed": redirect("http://c.test/feed", 301),
        "c.test/feed": atom([1]),
        "b.test/feed": Reply(status=410),
    }
    assert read(routes, seed="http://l.test/").stored == ["Post 1", "Post 2"]
    assert sorted(read(routes, seed="http://l.test/").pages()) == ["http://c.test/feed", "http://l.test/"]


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
    assert read(routes, seed="http://b.test/feed").stored == ["Post 1"]


def test_a_planets_entries_are_found_and_can_be_blocked(cli, web):
    rss = "<rss><channel><item><link>http://blog.test/1</link><title>otter {}</title></item></channel></rss>"
    web.routes = {"planet.test/": Reply(rss.format(1))}
    cli.run("crawl", "feeds", "-a", "seed=http://planet.test/", "-s", "DOWNLOAD_DELAY=0", "-O", "out.csv")
    assert cli.search("otter") == ["http://blog.test/1"] and ",feed," in (cli.folder / "out.csv").read_text()
    cli.run("block", "blog.test")
    web.routes = {"planet.test/": Reply(rss.format(2))}
    cli.crawl("feeds")
    assert cli.table("entries") == []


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


def test_only_what_lastmod_calls_newer_is_fetched_again(read):
    def site(day):
        index = {"http://a.test/old.xml": "2026-01-01", "http://a.test/new.xml": day}
        return {
            "a.test/feed": sitemap(index, "sitemap"),
            "a.test/old.xml": sitemap({"http://a.test/1": "2026-01-01"}),
            "a.test/new.xml": sitemap({"http://a.test/2": "2026-01-01", "http://a.test/3": day}),
            "a.test": page(),
        }

    assert len(read(site("2026-02-01")).pages()) == 6
    assert read(site("2026-03-01")).pages() == ["http://a.test/feed", "http://a.test/new.xml", "http://a.test/3"]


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
    web.routes = sources | {f"{host}.test/p": page("/never", text="narwhal") for host in ("html", "plain", "packed")}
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
    }
    assert len(cli.table("entries")) == 3 and len(cli.search("narwhal OR walrus OR word2")) == 5
    assert not [url for url in web.pages() if "never" in url or "leak" in url or "/post/" in url]
    for told in (first.log, cli.run("status").out):
        assert "bomb.test/feed: failed: XML entities" in told and "huge.test/map.gz: failed: too large" in told
        assert "moved.test/feed: moved to http://good.test/feed" in told and "gone.test/feed: gone" in told
        assert "shut.test/feed: forbidden by robots.txt" in told
    cli.run("export", "sites", "-o", "blogs.opml")
    listed = {
        web.plain(outline.get("xmlUrl")) for outline in ElementTree.parse(cli.folder / "blogs.opml").iter("outline")
    }
    assert listed == {"http://good.test/feed", "http://json.test/feed"}
    del web.routes["huge.test/map.gz"]
    second = cli.crawl("feeds")
    assert second.by_url["http://good.test/feed"]["status"] == 304 and not any("feed" in item for item in second.items)

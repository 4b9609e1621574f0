import xml.etree.ElementTree as ElementTree

import feedparser
import pytest

from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.text import timestamp
from tests.blogs import atom, opml, paged, rss, sitemap
from tests.web import Reply, page, redirect, robots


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
    assert read({"a.test": paged([*range(20, 26), *range(12)])}).posts == [*range(20, 26), *range(6, 12)]


def test_a_chain_that_broke_is_finished_though_its_first_page_is_unchanged(read):
    routes = {"a.test": paged(range(12))}
    assert read(routes | {"a.test/feed?from=6": Reply(status=404)}).posts == list(range(6))
    assert (
        "http://a.test/feed?from=6: failed: HTTP 404; the history of http://a.test/feed is incomplete"
        in read.troubles()
    )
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
    read({"a.test": atom([2, 3], complete)})
    assert read.stored() == ["Post 2", "Post 3"]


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


@pytest.mark.parametrize(
    "item",
    [
        "<link>/all</link><title>Post {0}</title>",
        "<link>/all</link><title>News</title><pubDate>2026-01-0{0}</pubDate>",
        "<link>/all</link><description>Note {0}</description>",
        "<link>/{0}</link><guid>one</guid><title>Post {0}</title>",
        '<title>Episode {0}</title><enclosure url="/{0}.mp3"/>',
    ],
)
def test_posts_that_share_a_link_or_a_guid_are_each_stored_once(read, item):
    windows = [(3, 2, 1), (4, 3, 2), (2, 3, 4, 1), (6, 5), (5, 6)]
    news = [len(read({"a.test": rss(*map(item.format, window))}).entries) for window in windows]
    assert news == [3, 1, 0, 2, 0] and len(read.export("entries")) == 6


def test_a_lone_guid_names_a_new_post_only_when_all_else_has_changed(read):
    item = "<guid>one</guid><link>/{}</link><title>{}</title><pubDate>2026-01-0{}</pubDate>".format
    for version in (item(1, "Draft", 1), item(2, "Renamed", 1), item(3, "Another", 2), item(3, "Mended", 2)):
        read({"a.test": rss(version)})
    assert read.stored() == ["Mended", "Renamed"]


def test_what_could_not_be_read_stays_in_the_feeds_record(read):
    flawed = rss(
        "<link>/1</link><description>a<br>b</description>", "<title>No link</title>", "<link>/?ann@a.test</link>"
    )
    flawed.headers["ETag"] = "1"
    for _ in range(2):
        read({"a.test": flawed})
        (feed,) = read.export("feeds")
        assert (feed["state"], feed["error"]) == ("ok", "entries with no link: 1; links that hold an e-mail address: 1")
    read({"a.test": rss("<link>/1</link>")})
    assert read.troubles() == []


def test_a_feed_that_was_cut_short_is_read_again_despite_its_etag(read):
    whole = atom([1, 2])
    assert read({"a.test": Reply(whole.body[:-120], headers=whole.headers)}).posts == [1]
    assert read({"a.test": whole}).posts == [2]


def test_an_entry_with_no_date_or_a_future_one_does_not_stay_on_top(read):
    def feed(**days_from_now):
        dates = {
            name: timestamp(read.clock.wall() + days * DAY) if days else "" for name, days in days_from_now.items()
        }
        return rss(
            *(f"<link>/{name}</link><title>{name}</title><pubDate>{date}</pubDate>" for name, date in dates.items())
        )

    read({"a.test": feed(old=-9, ageless=None)})
    read({"a.test": feed(undated=None)})
    read({"a.test": feed(future=30)})
    assert read.shown() == ["future", "undated", "old", "ageless"]
    read({"a.test": feed(new=0.9, old=0.95, future=40)})
    assert read.shown() == ["new", "future", "undated", "old", "ageless"]


def test_full_text_reads_the_page_of_each_new_entry_once(read):
    def site(*entries):
        return {"a.test/feed": atom(entries), "a.test": lambda hit: page("/never", text=f"All of {hit.path}")}

    options = {"text": "1", "full_text": "1", "settings": {"DOWNLOAD_DELAY": 5}}
    first = read(site(1, 2) | {"a.test/post/2": Reply(status=404)}, **options)
    assert len(first.pages()) == 3 and first.hits[-1].time - first.hits[0].time >= 15
    second = read(site((1, "edited", 2), 2, 3), **options)
    assert sorted(url[14:] for url in second.pages()) == ["feed", "post/2", "post/3"]
    assert read(site(1, 2, 3), **options).pages() == ["http://a.test/feed"]
    texts = read.texts()
    assert len(texts) == 3 and all(text.startswith(f"All of {url[13:]}") for url, text in texts.items())


def test_a_summary_from_an_entrys_page_outlasts_an_edit(read):
    for day in (1, 2):
        read({"a.test/feed": atom([(1, "", day)]), "a.test/post/1": page(text="All of it")}, text="1", full_text="1")
        assert [entry["summary"] for entry in read.export("entries")] == ["All of it"]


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


def test_a_bot_challenge_that_a_sitemap_lists_is_a_failure(read):
    challenge = page(text="Checking your browser", headers={"Cf-Mitigated": "challenge"})
    run = read({"a.test/feed": sitemap({"http://a.test/p": None}), "a.test/p": challenge}, text="1")
    assert run.reasons()["http://a.test/p"] == Reason.CHALLENGE
    assert read.texts() == {}


def test_a_list_keeps_its_links_to_its_blogs_in_a_later_pass(read):
    routes = {"l.test/": opml("http://a.test/feed"), "a.test": atom([1])}
    for _ in range(2):
        read(routes, seed="http://l.test/")
        assert [(link["source"], link["target"]) for link in read.export("links")] == [("l.test", "a.test")]


def test_a_sitemap_that_fails_behind_a_redirect_is_named(read):
    read({"a.test/feed": sitemap({"http://a.test/old": None}, "sitemap"), "a.test/old": redirect("/new")})
    assert read.troubles() == ["http://a.test/new: failed: HTTP 404"]

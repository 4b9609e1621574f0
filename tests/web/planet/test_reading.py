"""Which posts a planet shows, from feeds as they change from day to day."""

import pytest

from squicrawl.model.plan import DAY
from squicrawl.policy.blocks import Block
from squicrawl.store import open_database
from squicrawl.store.shared import blocks
from tests.blogs import NEW_YEAR, atom, post, rss
from tests.loopback import Reply, page, redirect

A, B, C = (f"http://{name}.test/feed" for name in "abc")
LONG = "A post that is long enough for its first words to tell it from any other post at all."


def days(*numbers, link="/{}", text=""):
    return rss(*(post(f"P{day}", day, text, link.format(day)) for day in numbers))


def test_a_flood_leaves_the_others_in_view_and_goes_to_the_older_pages(read, publish):
    flood = rss(*(post(f"F{n}", 50 + n / 1000) for n in range(120)))
    read({"a.test": flood, "b.test": days(2, 1), "c.test": Reply(status=404)}, seed=f"{A} {B} {C}")
    site = publish()
    assert site.titles() == [*(f"F{n}" for n in range(119, 109, -1)), "P2", "P1"]
    assert [entry.title for entry in site.feed.entries] == site.titles()
    assert site.titles("page-2.html") + site.titles("page-3.html") == [f"F{n}" for n in range(109, -1, -1)]
    assert site.page().css("aside .blog::text").getall() == ["a.test", "b.test", "c.test"]


def test_a_deleted_post_leaves_and_returns_and_one_that_falls_off_the_end_stays(read):
    read({"a.test": days(4, 3, 2, 1, text="words")}, text="1")
    read({"a.test": days(5, 4, 2, text="words")}, text="1")
    assert read.shown() == ["P5", "P4", "P2", "P1"]
    assert "http://a.test/3" not in read.texts()
    read({"a.test": days(5, 4, 3)})
    assert read.shown() == ["P5", "P4", "P3", "P2", "P1"]


@pytest.mark.parametrize("link", ["http://a.test/{}", "https://www.a.test/{}?utm_source=tag"])
def test_a_post_in_a_main_feed_and_a_tag_feed_shows_once_and_keeps_its_id(read, publish, link):
    routes = {"a.test/feed": days(3, 2, 1), "a.test/tag": days(2, link=link)}
    read(routes, seed="http://a.test/tag", crawl="p")
    (before,) = publish().feed.entries
    read(routes, seed=f"{A} http://a.test/tag", crawl="p")
    site = publish()
    assert site.titles() == ["P3", "P2", "P1"]
    assert site.feed.entries[1].id == before.id


def test_a_blog_that_is_listed_at_its_old_and_its_new_address_shows_once(read):
    read({"a.test": days(2, 1, text=LONG), "b.test": days(3, 2, link="/new/{}", text=LONG)}, seed=f"{A} {B}")
    assert read.shown() == ["P3", "P2", "P1"]


@pytest.mark.parametrize(
    ("corrected", "window"), [("a.test/atom", (4, 3, 2)), ("a.test/atom", (5, 4)), ("b.test/feed", (4, 3))]
)
def test_a_feed_whose_url_is_corrected_keeps_its_older_posts(read, listing, corrected, window):
    read({"a.test": days(3, 2, 1)}, crawl="p", **listing(A))
    read({corrected: days(*window)}, crawl="p", **listing(f"http://{corrected}"))
    planet = read.planet()
    assert [each.title for each in planet.pages[0]] == [f"P{day}" for day in range(window[0], 0, -1)]
    assert {each.blog.feed for each in planet.pages[0]} == {f"http://{corrected}"}


def test_a_tag_feed_does_not_take_over_the_posts_of_the_main_feed_that_it_replaces(read, listing):
    read({"a.test": days(6, 5, 4, 3, 2, 1)}, crawl="p", **listing(A))
    read({"a.test": days(6, 2)}, crawl="p", **listing("http://a.test/tag"))
    assert read.shown() == ["P6", "P2"]


def test_posts_whose_links_and_ids_all_change_show_once_and_keep_their_ids(read, publish):
    read({"a.test": days(3, 2, 1)})
    ids = [entry.id for entry in publish().feed.entries]
    read({"a.test": days(3, 2, link="http://new.test/blog/{}.html")})
    read({"a.test": rss(post("Retitled", 3, link="http://new.test/blog/3.html"))})
    site = publish()
    assert site.titles() == ["Retitled", "P2", "P1"]
    assert [entry.id for entry in site.feed.entries] == ids
    assert site.feed.entries[1].link == "http://new.test/blog/2.html"


@pytest.mark.parametrize("is_on_the_web", [False, True])
def test_a_blog_has_the_name_that_the_list_gives_it(read, tmp_path, is_on_the_web):
    path = tmp_path / "list.opml"
    arguments = {"seed": "http://l.test/"} if is_on_the_web else {"seed": None, "seed_file": str(path)}
    for name in ("Ann", "Ann &amp; Bob"):
        path.write_text(f'<opml><body><outline text="{name}" xmlUrl="{A}"/></body></opml>')
        read({"l.test": Reply(path.read_text(), type="text/xml"), "a.test": days(1)}, crawl="p", **arguments)
    read({"a.test": days(1)}, crawl="p", seed=None)
    assert read.planet().pages[0][0].blog.name == "Ann & Bob"
    assert read.export("entries")[0]["feed_title"] == "Ann & Bob"


def test_entries_that_deny_matches_are_left_out_for_as_long_as_it_is_given(read):
    def routes(*numbers):
        feed = days(*numbers)
        feed.headers["ETag"] = str(numbers)
        return {"a.test": feed}

    read(routes(2, 1), crawl="p")
    denying = read(routes(4, 3, 2, 1), crawl="p", deny="/[13]$")
    assert denying.posts == [4]
    assert read.shown() == ["P4", "P2"]
    read(routes(4, 3, 2, 1), crawl="p", deny="")
    assert read.shown() == ["P4", "P3", "P2", "P1"]


def test_the_sidebar_has_a_site_with_no_feed_but_no_blocked_blog(read):
    read({"a.test": days(1), "b.test": days(2), "c.test/": page()}, seed=f"{A} {B} http://c.test/")
    with open_database(read.db, "edit") as database:
        blocks.block(database, [Block("b.test")])
    assert [(blog.name, blog.feed) for blog in read.planet().blogs] == [("a.test", A), ("c.test", None)]


def test_since_and_limit_narrow_a_planet(read):
    read({"a.test": days(4, 3, 2, 1)})
    assert [each.title for each in read.planet(limit=1).pages[0]] == ["P4"]
    assert [each.title for each in read.planet(since=NEW_YEAR + 3 * DAY).pages[0]] == ["P4", "P3"]


def test_a_url_that_redirects_to_another_listed_feed_is_no_second_blog(read):
    routes = {"a.test/feed": redirect(B, 301), "b.test": atom([1])}
    read(routes, seed=B, crawl="p")
    read(routes, seed=f"{A} {B}", crawl="p")
    assert [(blog.name, blog.feed) for blog in read.planet().blogs] == [("Blog", B)]

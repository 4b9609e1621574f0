"""Feeds that fail, move and come back, and lists that are edited."""

import gzip
from pathlib import Path

import pytest

from tests.blogs import DailyRuns, atom, opml, paged, refuse, rss, sitemap
from tests.loopback import Reply, page, redirect, robots

A, B = "http://a.test/feed", "http://b.test/feed"
SPAM = {
    "a.test": page(head='<link rel="alternate" type="application/rss+xml" href="/spam">'),
    "a.test/spam": atom([666]),
    "a.test/sitemap.xml": sitemap({f"http://a.test/{n}": None for n in range(300)}),
}


@pytest.mark.parametrize("lapsed", [SPAM["a.test"], page(), SPAM["a.test/sitemap.xml"], opml("http://a.test/spam")])
def test_a_feed_that_stops_being_one_is_failing_and_nothing_else_is_read(read, lapsed):
    read({"a.test": atom([1])})
    assert read(SPAM | {"a.test/feed": lapsed}).pages() == [A]
    assert read.states() == {A: "failing"}
    assert read.stored() == ["Post 1"]


@pytest.mark.parametrize("url", [A, "http://a.test/posts"])
def test_a_feed_that_lapsed_before_it_was_listed_is_not_read_as_a_site(read, listing, url):
    assert read(SPAM | {"a.test": page()}, **listing(url)).pages() == [url]
    assert read.states() == {url: "failing"}


@pytest.mark.parametrize(
    ("bad_day", "state", "error"),
    [
        ({"a.test/feed": redirect("/", 301), **SPAM}, "failing", "not a feed"),
        (
            {"a.test/feed": redirect("http://b.test/feed", 301), "b.test/robots.txt": robots("Disallow: /")},
            "failing",
            "forbidden by robots.txt",
        ),
        ({"a.test/feed": redirect("/feed", 301)}, "failing", "redirect loop"),
        ({"a.test/feed": Reply(status=410)}, "gone", "HTTP 410"),
        ({"a.test/feed": Reply(status=429, headers={"Retry-After": "4000"})}, "failing", "put off by its site"),
        ({"a.test/feed": refuse}, "failing", "connection refused"),
    ],
)
def test_a_feed_recovers_from_one_bad_day(read, bad_day, state, error):
    read({"a.test": atom([1])})
    assert not read(bad_day).posts
    (feed,) = read.export("feeds")
    assert feed["url"] == A
    assert feed["state"] == state
    assert feed["error"] == error
    assert feed["failing_since"]
    assert read({"a.test": atom([2, 1])}).posts == [2]
    assert read.states() == {A: "ok"}
    assert read.export("feeds")[0]["failing_since"] is None


def test_a_failing_feed_is_asked_ever_more_rarely_and_reported_once(read):
    read({"a.test": atom([1])})
    asked, reported = [], []
    for day in range(30):
        asked += [day] * len(read({"a.test/feed": Reply(status=404)}).pages())
        reported += [day for line in read.troubles() if line.startswith(f"Failing for a week: {A}")]
    assert asked == [0, 1, 2, 3, 5, 7, 11, 17, 26]
    assert reported == [7]


def test_a_blog_with_no_post_for_half_a_year_is_silent(read):
    read({"a.test": atom([1])})
    assert read.troubles() == [f"{A}: silent, since 2026-01-01"]
    assert read.export("feeds")[0]["last_entry"] == "2026-01-01T00:00:00Z"


def test_a_permanent_move_counts_once_its_target_is_a_feed(simulate, clock, db):
    read = DailyRuns(simulate, clock, db)
    read({"a.test": atom([1])})
    assert read({"a.test/feed": redirect(B, 301), "b.test": atom([2, 1])}).posts == [2, 1]  # its link is new
    assert read({"b.test": atom([2, 1])}).pages() == [B]
    assert {entry["feed"] for entry in read.export("entries")} == {B}
    assert read.stored() == ["Post 1", "Post 2"]
    assert read.states() == {B: "ok"}
    assert f"{A}: moved to {B}" in read.troubles()
    assert read({"a.test": atom([3])}).posts == [3]
    assert read.states() == {A: "ok"}


def test_posts_that_a_move_renames_are_not_stored_again(read):
    def feed(*numbers):
        return rss(*(f"<link>/{n}</link><title>Post {n}</title>" for n in numbers))

    read({"a.test": feed(1)})
    for numbers in ((2, 1), (3, 2, 1)):
        read({"a.test/feed": redirect(B, 301), "b.test": feed(*numbers)})
    assert sorted(entry["url"] for entry in read.export("entries")) == [f"http://b.test/{n}" for n in (1, 2, 3)]


def test_a_temporary_redirect_is_followed_in_every_run(read):
    for newest in (1, 2):
        run = read({"a.test/feed": redirect(B), "b.test": atom([newest])})
        assert run.pages() == [A, B]
        assert run.posts == [newest]
        assert read.states() == {A: "ok"}


def test_a_home_page_is_asked_again_only_when_its_feed_fails(read):
    def site(path, *posts):
        home = page(head=f'<link rel="alternate" type="application/atom+xml" href="{path}">', headers={"ETag": path})
        return {"a.test/": home, f"a.test{path}": atom(posts)}

    read(site("/feed", 1), seed="http://a.test/")
    assert read(site("/feed", 1), seed="http://a.test/").pages() == [A]
    assert read(site("/atom", 2, 1), seed="http://a.test/").posts == [2]
    assert read.states() == {"http://a.test/atom": "ok"}


def test_listed_urls_that_lead_to_one_feed_store_its_posts_once(read, listing):
    routes = {"a.test/feed": redirect("http://c.test/feed"), "b.test/feed": redirect("http://c.test/feed", 301)}
    for newest, listed in enumerate([(A, B), (A, B), (A, B, "http://c.test/feed"), (A,)], 1):
        read(routes | {"c.test": atom(range(newest))}, **listing(*listed))
        assert len(read.shown()) == len(read.stored()) == newest
        assert set(read.states().values()) == {"ok"}


def test_listed_feeds_that_redirect_to_each_other_are_failing(read):
    read({"a.test": atom([1]), "b.test": atom([2])}, seed=f"{A} {B}")
    for _ in range(2):
        read({"a.test/feed": redirect(B), "b.test/feed": redirect(A)}, seed=f"{A} {B}")
    assert read.states() == {A: "failing", B: "failing"}


def test_a_feed_that_led_to_another_listed_one_for_a_day_keeps_its_own_posts(read):
    routes = {"a.test": atom([1]), "b.test": atom([2])}
    for day in (routes, routes | {"a.test/feed": redirect(B, 301)}, routes):
        read(day, seed=f"{A} {B}")
    assert {entry["title"]: entry["feed"] for entry in read.export("entries")} == {"Post 1": A, "Post 2": B}
    assert len(read.stored()) == 2
    assert read.states() == {A: "ok", B: "ok"}


def test_every_run_polls_the_feeds_before_it_resumes_a_history(read):
    seed = f"{A} http://a.test/other"
    read({"a.test": paged(range(90)), "a.test/other": atom([100])}, seed=seed, max_pages="4")
    resumed = read({"a.test": paged(range(90)), "a.test/other": atom([101])}, seed=seed, max_pages="2")
    assert sorted(resumed.pages()) == seed.split()
    assert resumed.posts == [101]


def test_an_edit_of_the_list_costs_only_its_new_blogs(simulate, clock, db, listing):
    read = DailyRuns(simulate, clock, db)
    routes = {"a.test": paged(range(6)), "b.test": atom([10]), "c.test": atom([20])}
    read(routes, **listing(A, B))
    edited = read(routes, **listing(A, "http://c.test/feed"))
    assert edited.posts == [20]
    assert sorted(edited.pages()) == [A, "http://c.test/feed"]
    assert "Post 10" in read.stored()
    assert "Post 10" not in read.shown()
    assert B not in read.states()
    assert read(routes | {"b.test": atom([11, 10])}, **listing(A, B)).posts == [11]
    assert "Post 10" in read.shown()


def test_a_list_on_the_web_may_drop_a_blog_and_take_it_back(read):
    def run(*listed):
        return read({"l.test/": opml(*listed), "a.test": atom([1]), "b.test": atom([2])}, seed="http://l.test/")

    run(A, B), run(A)
    assert read.shown() == ["Post 1"]
    assert B not in run(A).pages()
    assert run(A, B).posts == []
    assert len(read.shown()) == 2
    assert B in run(A, B).pages()


def test_a_list_that_fails_keeps_its_blogs(read):
    read({"l.test/": opml(A), "a.test": atom([1])}, seed="http://l.test/")
    assert read({"l.test": page(), "a.test": atom([2])}, seed="http://l.test/").posts == [2]


def test_a_site_taken_off_the_list_is_read_no_further(read, listing):
    routes = {"a.test/map": SPAM["a.test/sitemap.xml"], "a.test": page(), "b.test": atom([1])}
    read(routes, max_pages="4", **listing("http://a.test/map", B))
    assert read(routes, **listing(B)).pages() == [B]
    assert len(read(routes, max_pages="9", **listing("http://a.test/map", B)).pages()) == 9


def blogs_of_release_1(*news):
    """As they were when release 0.1.0 read them into tests/store/feeds1.db.gz, but for the `news`."""
    return {
        "l.test/": opml(A, B, "http://c.test/", "http://gone.test/feed", "http://shared.test/feed"),
        "a.test": paged([*news, *range(6)]),
        "b.test/feed": redirect("http://moved.test/feed", 301),
        "moved.test": atom([*news, 10]),
        "c.test/": page(head='<link rel="alternate" type="application/atom+xml" href="/feed">'),
        "c.test/feed": atom([*news, 20]),
        "gone.test/feed": atom(news) if news else Reply(status=410),
        "shared.test": rss(*(f"<link>/all</link><title>Note &amp;#{48 + n};</title>" for n in (*news, 1, 2))),
    }


def test_what_release_1_stored_opens_whole_and_is_not_read_again(read):
    Path(read.db).write_bytes(
        gzip.decompress(Path(__file__).parents[2].joinpath("store").joinpath("feeds1.db.gz").read_bytes())
    )
    unchanged = read(blogs_of_release_1(), seed="http://l.test/", text="1")
    assert [entry["title"] for entry in unchanged.entries] == ["Note 2"]  # which that release lost
    assert len(read.shown()) == 10
    assert not {B, f"{A}?from=3"} & set(unchanged.pages())
    assert {"Blog", None} == {entry["feed_title"] for entry in read.export("entries")}
    assert "word5" in {entry["summary"] for entry in read.export("entries")}
    for _ in range(2):
        read(blogs_of_release_1(7), seed="http://l.test/", text="1")
    assert len(read.stored()) == 15
    assert set(read.states().values()) == {"ok"}


def test_an_unchanged_day_costs_one_conditional_request_a_feed(read):
    routes = {"l.test/": opml(A, B), "a.test": paged(range(9)), "b.test": atom([10])}
    read(routes, seed="http://l.test/", text="1", deny="/post/1$")
    day = read(routes, seed="http://l.test/", text="1", deny="/post/1$")
    assert sorted((hit.url, "if-none-match" in hit.headers) for hit in day.hits if hit.path.startswith("/feed")) == [
        (A, True),
        (B, True),
    ]

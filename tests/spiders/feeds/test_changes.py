import pytest

from squicrawl.model.plan import DAY
from squicrawl.model.text import timestamp
from tests.blogs import atom, paged, rss
from tests.loopback import Reply, page


@pytest.mark.parametrize("relation", ["next", "prev-archive"])
def test_history_is_read_once(read, relation):
    routes = {"a.test": paged(range(12), relation)}
    first, second = read(routes), read(routes)
    assert first.posts == list(range(12))
    assert len(first.pages()) == 4
    assert second.posts == []
    assert [item["status"] for item in second.items] == [304]


def test_a_chain_is_left_at_the_first_page_with_nothing_new(read):
    read({"a.test": paged(range(30))})
    later = read({"a.test": paged([34, 33, 32, 31, *range(30)])})
    assert later.posts == [34, 33, 32, 31]
    assert len(later.pages()) == 3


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
    assert news == [3, 1, 0, 2, 0]
    assert len(read.export("entries")) == 6


def test_a_lone_guid_names_a_new_post_only_when_all_else_has_changed(read):
    item = "<guid>one</guid><link>/{}</link><title>{}</title><pubDate>2026-01-0{}</pubDate>".format
    for version in (item(1, "Draft", 1), item(2, "Renamed", 1), item(3, "Another", 2), item(3, "Mended", 2)):
        read({"a.test": rss(version)})
    assert read.stored() == ["Mended", "Renamed"]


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
    assert len(first.pages()) == 3
    assert first.hits[-1].time - first.hits[0].time >= 15
    second = read(site((1, "edited", 2), 2, 3), **options)
    assert sorted(url[14:] for url in second.pages()) == ["feed", "post/2", "post/3"]
    assert read(site(1, 2, 3), **options).pages() == ["http://a.test/feed"]
    texts = read.texts()
    assert len(texts) == 3
    assert all(text.startswith(f"All of {url[13:]}") for url, text in texts.items())


def test_a_summary_from_an_entrys_page_outlasts_an_edit(read):
    for day in (1, 2):
        read({"a.test/feed": atom([(1, "", day)]), "a.test/post/1": page(text="All of it")}, text="1", full_text="1")
        assert [entry["summary"] for entry in read.export("entries")] == ["All of it"]

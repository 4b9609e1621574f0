"""Dates, snippets and paging, as `search` gives them."""

import pytest

from squicrawl.search.results import bracketed, newest_pages, search
from tests.search.pages import found, names, page, store


def dated(name, day, **fields):
    return page(f"http://a.test/{name}", f"An otter, {name}.", published=f"{day}T10:00:00Z", **fields)


def test_the_newest_come_first_and_pages_with_no_date_last(database):
    undated = page("http://a.test/undated", "otter otter otter")
    store(database, dated("old", "1969-01-01"), undated, dated("new", "2021-01-01"), dated("middle", "2019-01-01"))
    assert names(database, "otter", newest=True) == ["new", "middle", "old", "undated"]


def test_a_late_copy_does_not_make_a_story_new(sqlite):
    story = dated("story", "2018-01-01", title="Story")
    copy = page("http://b.test/copy", story.main, "Story", published="2022-01-01T00:00:00Z")
    store(sqlite, story, dated("other", "2020-01-01"), copy)
    assert names(sqlite, "otter", newest=True) == ["other", "story"]


def test_the_newest_pages_are_posts_and_an_edit_does_not_renew_them(sqlite, clock):
    undated = page("http://a.test/undated", "An otter.")
    others = page("http://a.test/", "Home."), page("http://a.test/list", "Posts.", is_list=True)
    future = dated("future", "2999-01-01")
    for batch in ([dated("old", "2001-01-01"), undated], [future], [page("http://a.test/late", "Late."), *others]):
        store(sqlite, *batch)
        clock.now += 60
    store(sqlite, undated._replace(main="Edited."))
    assert [hit.url.rpartition("/")[2] for hit in newest_pages(sqlite, 10)] == ["late", "future", "undated", "old"]


def test_common_words_in_a_row_find_the_page_that_has_them_so(sqlite):
    words = "it was not what we had in mind"
    shuffled = " ".join(reversed(words.split()))
    store(sqlite, page("http://a.test/post", f"{words}, {'otter ' * 40}"))
    store(sqlite, *(page(f"http://s{n}.test/long", f"{shuffled} {n}. " * 10) for n in range(5)))
    assert names(sqlite, words)[0] == "post"


def test_a_title_that_is_the_query_beats_one_that_holds_it(sqlite):
    store(sqlite, page("http://a.test/exact", "Sea otters.", "Sea otters | Ann's long-running river blog"))
    store(sqlite, page("http://b.test/longer", "Sea otters.", "More sea otters"))
    assert names(sqlite, "sea otters") == ["exact", "longer"]


def test_a_snippet_is_main_text_unless_only_the_rest_matches(sqlite):
    store(
        sqlite, page("http://a.test/1", "An otter\nIt swam by.", "An otter | Notes", rest="Home > An otter\nSubscribe")
    )
    assert bracketed(search(sqlite, "otter").hits[0].snippet) == "It swam by."
    assert bracketed(search(sqlite, "subscribe").hits[0].snippet) == "Home > An otter [Subscribe]"


def test_two_visitors_page_through_one_query_during_a_crawl(sqlite):
    store(sqlite, *(page(f"http://s{n}.test/", "otter" + " filler" * n) for n in range(25)))
    everything = found(sqlite, "otter", limit=99)
    first = search(sqlite, "otter")
    store(sqlite, *(page(f"http://new{n}.test/", "otter otter") for n in range(3)))
    second = search(sqlite, "otter")

    def all_pages(begun):
        later = (found(sqlite, "otter", offset=offset, token=begun.token) for offset in (10, 20))
        return [hit.url for hit in begun.hits] + [url for urls in later for url in urls]

    assert all_pages(first) == everything
    assert all_pages(second) == found(sqlite, "otter", limit=99)


@pytest.mark.parametrize(("typed", "written"), [("utf8", "UTF-8"), ("e-mail", "email"), ("inhibit", "inhibitor")])
def test_a_near_spelling_lifts_a_partial_match_but_makes_none(sqlite, typed, written):
    plain = [page(f"http://s{n}.test/plain", f"otter {n}") for n in range(3)]
    store(sqlite, *plain, page("http://a.test/near", f"otter and {written}"), page("http://b.test/only", written))
    assert names(sqlite, f"otter {typed}") == ["near", "plain", "plain", "plain"]

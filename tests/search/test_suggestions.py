"""A query that finds too little is told why."""

import pytest

from squicrawl.search.results import search
from tests.search.pages import found, page, store

PAGES = [
    page("http://a.test/1", "We receive an otter in the laboratory.", language="en"),
    page("http://a.test/2", "They receive a beaver.", language="en"),
    page("http://b.test/3", "To relieve a walrus.", language="de"),
]


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("recieve", "receive"),
        ("Recieve OTTER", "receive OTTER"),
        ('"recieve an otter" lang:en', '"receive an otter" lang:en'),
        ("labratry", "laboratory"),
        ("recieve site:b.test", "relieve site:b.test"),
        ("walrs site:a.test", None),
        ("zzzqx", None),
        ("otter", None),
        ("otter beaver", None),
    ],
)
def test_a_misspelt_word_is_respelt_from_the_pages_that_pass_the_filters(sqlite, query, suggestion):
    store(sqlite, *PAGES)
    assert search(sqlite, query).suggestion == suggestion


def test_a_removed_page_suggests_nothing(sqlite):
    store(sqlite, *PAGES)
    search(sqlite, "walrus")
    store(sqlite, gone=["http://b.test/3"])
    assert search(sqlite, "walrs").suggestion is None


@pytest.mark.parametrize(
    ("query", "missing"),
    [
        ("otter zzzqx", ["zzzqx"]),
        ("zzzqx", ["zzzqx"]),
        ("otters OR zzzqx", ["zzzqx"]),
        ('"otter" zzzqx', ["zzzqx"]),
        ("otter walrus site:a.test", ["walrus"]),
        ("otter beaver", []),
        ("otter", []),
    ],
)
def test_the_words_that_no_result_has_are_named(sqlite, query, missing):
    store(sqlite, *PAGES)
    assert search(sqlite, query).missing == missing


def test_a_partial_match_says_what_it_lacks(sqlite):
    store(sqlite, *PAGES)
    lacks = {hit.url[-1]: hit.lacks for hit in search(sqlite, "the otters beaver").hits}
    assert lacks == {"1": ["beaver"], "2": ["otters"]}


@pytest.mark.parametrize("language", ["de", "German", "deutsch", "ger", "de-AT"])
def test_a_language_may_be_named(sqlite, language):
    store(sqlite, *PAGES)
    assert found(sqlite, f"lang:{language}") == ["http://b.test/3"]


@pytest.mark.parametrize(("query", "example"), [("lang:klingon", "lang:de"), ("otter after:yesterday", "after:2026")])
def test_a_filter_that_is_not_understood_gets_a_hint(sqlite, query, example):
    store(sqlite, *PAGES)
    assert example in search(sqlite, query).hint

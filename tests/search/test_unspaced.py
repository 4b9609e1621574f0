"""Chinese and Japanese need no spaces."""

import pytest

from squicrawl.search.results import search
from tests.search.pages import names, page, store

PAGES = [
    page("http://a.test/apart", "优化之前，先看数据库里有哪些索引。"),
    page("http://a.test/together", "今天谈谈数据库索引优化的几个办法，以及别的一些事情。"),
    page("http://a.test/scattered", "数学的依据在仓库，搜索吸引优秀的文化。"),
    page("http://a.test/java", "多线程在 Java 里很常见。"),
    page("http://a.test/tokyo", "天気が良いので、東京でラーメンを食べた。"),
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("数据库索引优化", ["together", "apart"]),
        ('"数据库索引优化"', ["together"]),
        ("java多线程", ["java"]),
        ("東京の天気_", ["tokyo"]),
        ("東京の天気", ["tokyo"]),
        ("ラーメン東京", ["tokyo"]),
    ],
)
def test_the_pages_that_have_the_words_match(sqlite, query, expected):
    store(sqlite, *PAGES)
    assert names(sqlite, query) == expected
    assert not search(sqlite, query).partial


def test_some_of_the_words_make_a_partial_match(sqlite):
    store(sqlite, *PAGES)
    results = search(sqlite, "多线程水獭研究")
    assert results.partial is True
    assert results.hits[0].url == "http://a.test/java"


def test_the_snippet_marks_the_words_apart(sqlite):
    store(sqlite, PAGES[0])
    snippet = search(sqlite, "数据库索引优化").hits[0].snippet
    assert [text for text, is_match in snippet if is_match] == ["优化", "数据库", "索引"]

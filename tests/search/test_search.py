import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from squicrawl.frontier.records import Document
from squicrawl.model.urls import host_of, target_of
from squicrawl.search.boilerplate import Boilerplate
from squicrawl.search.matching import count, holds
from squicrawl.search.query import parse_keywords, parse_query, terms_of
from squicrawl.search.results import search
from squicrawl.search.words import fold
from squicrawl.store import documents, open_database

PAGES = {
    "http://a.test/1": ("Sea otters", "The sea otter floats. It's hand-made in c++ at a.test."),
    "http://www.a.test/2": ("Rivers", "An otter of the river meets the sea."),
    "http://blog.b.test/3": ("Café", "Crème brûlée in der Straße. 東京都に住んでいます。ПРИВЕТ हिन्दी"),
    "http://b.test/4": ("Beavers", "A beaver of the river."),
}


def add(database, pages):
    with database.transaction():
        for url, (title, text, *chrome) in pages.items():
            target = target_of(url)
            database.put("sites", "id, root, first_seen", [(target.site, target.root, 0)])
            documents.update(database, [Document(hash(url), target.site, url, title, text, "".join(chrome))])


@pytest.fixture
def database(db):
    with open_database(db, "crawl") as database:
        add(database, PAGES)
        yield database


def found(database, query, **page):
    return [result.url for result in search(database, query, **page)[0]]


MEANINGS = {
    "otter sea": "12",
    '"sea otter"': "1",
    "“sea otter": "1",
    "otter -river": "1",
    "otter AND (NOT river)": "1",
    "otter AND NOT river": "1",
    'river -"the sea"': "4",
    "beaver OR floats": "14",
    "river (otter OR nothing)": "2",
    "river otter OR beaver": "24",
    "river -(otter OR x)": "4",
    "beav*": "4",
    "beav": "",
    "river site:a.test": "2",
    "site:b.test": "34",
    "site:blog.b.test OR floats": "13",
    "river -site:https://www.a.test/": "4",
    "CREME brulee cafe": "3",
    "strasse": "3",
    "東京": "3",
    "住んで": "3",
    "京東": "",
    "привет": "3",
    "हिन्दी": "3",
    "hand-made": "1",
    "it's": "1",
    "c++": "1",
    "a.test": "1",
    '"': "",
    "-otter": "",
    "OR": "",
    "((otter) floats": "1",
    "": "",
}


def test_what_queries_mean(database):
    assert {query: "".join(sorted(url[-1] for url in found(database, query))) for query in MEANINGS} == MEANINGS


def test_hunt_reads_a_query_as_search_does():
    for text, expected in MEANINGS.items():
        query = parse_query(text)
        matching = [
            url[-1] for url, page in PAGES.items() if query and holds(query, {}, fold(" ".join(page)), host_of(url))
        ]
        assert "".join(matching) == expected, text


OPERATORS = st.sampled_from(
    [*"\"()*-:^{}'\\\0 &|!<", " OR ", " NOT ", " AND ", "NEAR", "site:", "otter", "東", "ß", "\ud800", "́"]
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(OPERATORS | st.text(max_size=3), max_size=30).map("".join) | st.just("(a OR -(b " * 400))
def test_no_query_raises(database, text):
    assert set(found(database, text)) <= PAGES.keys()
    if keywords := parse_keywords(text):
        assert all(count(term, "otter") in (0, 1) for term in terms_of(keywords))


def test_titles_weigh_more_and_navigation_less(database):
    filler = " filler" * 30
    add(database, {f"http://c.test/{n}": ("Other", "nothing") for n in range(9)})
    add(
        database,
        {
            "http://c.test/nav": ("X", filler, "heron heron"),
            "http://c.test/body": ("X", "heron" + filler),
            "http://c.test/title": ("Heron", filler),
        },
    )
    assert [url[14:] for url in found(database, "heron")] == ["title", "body", "nav"]


def test_no_site_fills_the_first_page_and_pages_do_not_overlap(database):
    add(database, {f"http://big.test/{n}": ("Otter", "otter otter") for n in range(30)})
    first, second = found(database, "otter"), found(database, "otter", offset=10)
    assert "http://a.test/1" in first and len(set(first + second)) == 20


def test_older_titles_count_when_there_are_too_many_matches_to_rank(database, monkeypatch):
    monkeypatch.setattr("squicrawl.store.sqlite.MAX_RANKED", 5)
    add(database, {"http://c.test/old": ("Heron", "x"), "http://c.test/seal": ("Heron", "seal")})
    add(database, {f"http://d.test/{n}": ("Other", "heron") for n in range(9)})
    assert [url for url in found(database, "heron -seal") if "c.test" in url] == ["http://c.test/old"]


def test_snippets_mark_the_words_as_they_were_written(database):
    (result,), _ = search(database, "creme 東京")
    assert [text for text, is_match in result.snippet if is_match] == ["Crème", "東京"]


def test_what_a_site_repeats_is_navigation_however_it_is_marked_up():
    boilerplate = Boilerplate()
    boilerplate.split(1, ["Home", "Shop", "First"], [])
    assert boilerplate.split(1, ["Home", "Shop", "Second"], ["Footer"]) == ("Second", "Home Shop Footer")
    assert boilerplate.split(2, ["Home"], []) == ("Home", "")

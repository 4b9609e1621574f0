"""What queries mean, and how their matches are ranked."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from squicrawl.model.sites import SiteState
from squicrawl.search import ranking, scoring
from squicrawl.search.matching import count, holds
from squicrawl.search.query import only_excludes, parse_keywords, parse_query, terms_of
from squicrawl.search.results import WhyNone, record_of, search
from squicrawl.search.words import fold
from tests.search.pages import found, names, page, store

PAGES = [
    page("http://a.test/docs/1", "The sea otter floats. It's hand-made in c++ at a.test.", "Sea otters"),
    page("http://www.a.test/docs-old/2", "An otter of the river meets the sea.", "Rivers"),
    page("http://blog.b.test/3", "Crème brûlée in der Straße. 東京都に住んでいます。ПРИВЕТ हिन्दी οδός елка", "Café"),
    page("http://b.test/4", "A beaver of the river.\nA ﬂounder in C#.", "Beavers"),
]
FILLER = " filler" * 30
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
    "otter - river": "2",
    "site:a.test/docs": "1",
    "otter site:a.test/doc": "",
    "otter -site:a.test/docs/": "2",
    "flounder": "4",
    "ﬂounder": "4",
    "c": "14",
    "c#": "4",
    '"sea ott"*': "1",
    "ΟΔΟΣ ёлка": "3",
}


def matching(database, query):
    return "".join(sorted(names(database, query)))


def test_what_queries_mean(database):
    store(database, *PAGES)
    assert {query: matching(database, query) for query in MEANINGS} == MEANINGS


def test_hunt_reads_a_query_as_search_does():
    for text, expected in MEANINGS.items():
        query = None if only_excludes(parse_query(text)) else parse_query(text)
        held = [one.url[-1] for one in PAGES if query and holds(query, {}, fold(f"{one.title} {one.main}"), one.url)]
        assert "".join(held) == expected, text


def test_keywords_are_neither_stemmed_nor_filters():
    assert not holds(parse_keywords("otter, -x"), {}, "otters", "http://a.test/")
    assert holds(parse_keywords("lang:en -x"), {}, "<html lang=en>", "http://a.test/")


OPERATORS = st.sampled_from(
    [
        *"\"()*-:^{}'\\\0 &|!<#+_.[",
        " OR ",
        " NOT ",
        " AND ",
        "site:",
        " lang:",
        " after:2",
        "otter",
        "東",
        "ß",
        "\ud800",
        "́",
    ]
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(OPERATORS | st.text(max_size=3), max_size=30).map("".join) | st.just("(a OR -(b " * 400))
def test_no_query_raises(sqlite, text):
    store(sqlite, *PAGES)
    assert set(found(sqlite, text)) <= {one.url for one in PAGES}
    if keywords := parse_keywords(text):
        assert all(count(term, "otter") in (0, 1) for term in terms_of(keywords))
        assert holds(keywords, {}, "otter", "http://a.test/") in (True, False)


FORMS = {
    "en": ("studies", "studying"),
    None: ("running", "runs"),
    "de": ("Häuser", "Haus"),
    "fr": ("mangées", "manger"),
    "es": ("información", "informaciones"),
    "ru": ("красный", "красная"),
}


def test_words_are_stemmed_in_the_language_of_the_page(sqlite):
    store(sqlite, *(page(f"http://a.test/{code}", word, language=code) for code, (word, _) in FORMS.items()))
    store(sqlite, page("http://a.test/other", "Häuser running", language="pl"))
    for code, (_, other_form) in FORMS.items():
        assert names(sqlite, other_form) == [str(code)]
        assert names(sqlite, f'"{other_form}"') == []


def test_the_exact_form_ranks_higher_however_rare_the_other(sqlite):
    store(sqlite, page("http://a.test/other", "otters"), *(page(f"http://s{n}.test/exact", "otter") for n in range(5)))
    assert names(sqlite, "otter") == ["exact"] * 5 + ["other"]
    assert names(sqlite, "otters") == ["other"] + ["exact"] * 5


def test_signs_make_a_name(sqlite):
    store(
        sqlite,
        page("http://a.test/vitamin", "C c init", "Vitamin C init"),
        page("http://a.test/sharp", "About C#, and issue #5." + FILLER),
        page("http://a.test/python", "Call __init__ first." + FILLER),
    )
    assert [names(sqlite, query) for query in ("c#", "__init__", '"issue 5"')] == [["sharp"], ["python"], ["sharp"]]
    assert len(names(sqlite, "init")) == 2


def test_a_plain_query_falls_back_to_some_of_its_words(sqlite):
    store(sqlite, *PAGES)
    results = search(sqlite, "the floats (otter) unicorn")
    assert results.partial
    assert [hit.url[-1] for hit in results.hits] == ["1", "2"]
    assert record_of(results.hits[0])["partial"]
    assert not search(sqlite, "otter floats").partial
    assert names(sqlite, "river unicorn site:b.test") == ["4"]
    for query in ("otter AND unicorn", '"otter" unicorn', "otter unicorn -x", "ott* unicorn", "otter-unicorn"):
        assert search(sqlite, query).why_none is WhyNone.NO_MATCH, query


def test_it_says_why_there_are_no_results(sqlite):
    assert search(sqlite, "otter").why_none is WhyNone.NO_TEXT
    store(sqlite, *PAGES)
    assert search(sqlite, " ").why_none is WhyNone.NO_QUERY
    assert search(sqlite, "-otter").why_none is WhyNone.ONLY_EXCLUDES
    assert search(sqlite, "otter", offset=10).why_none is WhyNone.PAST_THE_END


def test_the_cost_of_a_query_is_bounded(sqlite, monkeypatch):
    store(sqlite, *PAGES)
    monkeypatch.setattr(scoring, "MAX_COST", 20 * scoring.LOOKUP_COST)
    assert search(sqlite, "otter").hits
    assert search(sqlite, " OR ".join(f"{letter}*" for letter in "abcfhimorst")).why_none is WhyNone.TOO_COSTLY


def test_a_prefix_finds_its_rarest_word_too(sqlite):
    store(sqlite, *(page(f"http://a.test/{n}", f"otter{n}") for n in range(scoring.MAX_COMPLETIONS + 5)))
    assert search(sqlite, "ott*").total == scoring.MAX_COMPLETIONS + 5


def test_languages_and_dates(database):
    entry = page("http://a.test/entry", "otter", language="de", published="1999-03-05T10:00:00Z", feed_title="Blog")
    store(database, entry, page("http://a.test/page", "otter", language="en"))
    expected = {
        "otter lang:DE": "entry",
        "otter -lang:de": "page",
        "otter after:1999-03-05 before:1999-03-06": "entry",
        "before:1999-03-05": "",
        "otter after:1999-04": "page",
        "before:2000": "entry",
    }
    assert {query: matching(database, query) for query in expected} == expected
    assert record_of(search(database, "lang:de").hits[0]).items() >= {"feed_title": "Blog", "partial": False}.items()


def test_titles_weigh_more_and_the_rest_of_a_page_less(sqlite):
    store(
        sqlite,
        page("http://c.test/rest", FILLER, "X", rest="heron heron"),
        page("http://c.test/main", "heron" + FILLER, "X", rest="a menu"),
        page("http://c.test/title", FILLER, "Heron", rest="a menu"),
    )
    assert names(sqlite, "heron") == ["title", "main", "rest"]


def test_words_side_by_side_rank_higher(sqlite):
    store(sqlite, *(page(f"http://s{n}.test/apart", "key to foreign") for n in range(5)))
    store(sqlite, page("http://a.test/together", "to foreign key"))
    assert names(sqlite, "foreign key")[0] == "together"


def test_the_best_page_is_first_among_thousands(database):
    store(database, page("http://a.test/best", "heron heron heron"))
    store(database, *(page(f"http://b.test/{n}", "heron" + FILLER) for n in range(4300)))
    results = search(database, "heron")
    assert results.hits[0].url == "http://a.test/best"
    assert results.total == 4301


def test_links_and_nearness_decide_between_equals_only(database):
    store(database, *(page(f"http://{name}.test/{name}", "heron" + FILLER) for name in ("plain", "near", "linked")))
    store(database, page("http://better.test/better", "heron heron heron" + FILLER))
    database.query("update sites set inbound = 100000 where root = 'linked.test'")
    database.query("update sites set nearness = 0.5 where root = 'near.test'")
    assert names(database, "heron") == ["better", "linked", "near", "plain"]


def test_a_placeholder_stays_out_for_as_long_as_it_is_one(database):
    store(database, *PAGES)
    database.query("update sites set state = ? where root = 'a.test'", int(SiteState.PLACEHOLDER))
    assert names(database, "river") == ["4"]
    assert search(database, "river").total == 1
    database.query("update sites set state = ?", int(SiteState.ALIVE))
    assert matching(database, "river") == "24"


def test_a_site_gives_way_to_pages_nearly_as_good_but_not_to_worse(sqlite):
    store(sqlite, *(page(f"http://big.test/{n}/big", "otter " * 4 + FILLER) for n in range(6)))
    store(sqlite, page("http://a.test/close", "otter " * 3 + FILLER), page("http://b.test/far", "otter" + FILLER * 3))
    assert names(sqlite, "otter") == ["big"] * 3 + ["close"] + ["big"] * 3 + ["far"]


@pytest.mark.parametrize("is_crawling", [False, True])
def test_pages_of_results_neither_overlap_nor_leave_gaps(sqlite, monkeypatch, is_crawling):
    monkeypatch.setattr(ranking, "GROUP", 25)
    pages = [page(f"http://s{n % 7}.test/{n}", "otter " * (1 + n % 3) + FILLER) for n in range(90)]
    store(sqlite, *pages)
    seen = []
    while more := found(sqlite, "otter", offset=len(seen)):
        seen += more
        if is_crawling and len(seen) < 80:
            store(sqlite, page(f"http://new.test/{len(seen)}", "otter"), page(seen[-1], "otter, changed"))
    assert len(seen) == len(set(seen))
    assert set(seen) >= {one.url for one in pages}
    assert is_crawling or seen == found(sqlite, "otter", limit=100)


def marks(database, query):
    return [text for text, is_match in search(database, query).hits[0].snippet if is_match]


def test_snippets_mark_the_words_as_they_were_written(sqlite):
    store(sqlite, *PAGES, page("http://c.test/", "Nothing here.", rest="Menu herons"))
    assert marks(sqlite, "creme 東京") == ["Crème", "東京"]
    assert marks(sqlite, "flounders c#") == ["ﬂounder", "C#"]
    assert marks(sqlite, "heron") == ["herons"]


def test_a_snippet_shows_the_words_together(sqlite):
    store(
        sqlite,
        page("http://a.test/", f"A list.{FILLER}\n" * 50 + f"Comprehension.{FILLER} List comprehensions.{FILLER}"),
    )
    assert marks(sqlite, "list comprehension") == ["List", "comprehensions"]

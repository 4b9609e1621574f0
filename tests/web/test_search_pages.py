from pathlib import Path

import pytest

from squicrawl.model.documents import Document
from squicrawl.search.results import PARTIAL_NOTE, WhyNone
from squicrawl.store import open_database
from squicrawl.store.shared import documents
from squicrawl.web import readable
from tests.cli import only_on
from tests.loopback import page
from tests.web.visitor import visitor


def store(db, *texts):
    with open_database(db, "crawl") as database, database.transaction():
        documents.update(database, [Document(key, 1, *text) for key, text in enumerate(texts)])


def test_results_show_what_a_reader_needs(db):
    store(
        db,
        ("http://blog.test/1", "Spring", "heron", "", "en", "2026-03-04T05:06:07Z", "River <notes>"),
        ("http://xn--bcher-kva.test/caf%C3%A9", "\u200b\u3164", "beaver", ""),
    )
    get = visitor(db)
    assert get("/?q=heron").text(".source").startswith("4 Mar 2026 · River <notes> · http://blog.test/1")
    untitled = get("/?q=beaver")
    assert untitled.texts("h2 a") == ["http://bücher.test/café"]
    assert not untitled.find(".notice")
    assert untitled.hrefs("h2 a") == ["http://xn--bcher-kva.test/caf%C3%A9"]
    assert get("/?q=heron+walrus").text(".notice") == PARTIAL_NOTE
    answer = get("/search.json?q=heron+walrus").json()
    assert answer["total"] == 1
    assert answer["partial"] is True
    assert answer["results"][0]["feed_title"] == "River <notes>"


def test_each_lack_of_results_has_its_own_message(db):
    store(db)
    get = visitor(db)
    assert get("/?q=otter").text(".notice") == WhyNone.NO_TEXT
    store(db, *((f"http://a.test/{n}", f"Note {n}", "otter", "") for n in range(12)))
    assert not get("/").find(".notice")
    assert get("/?q=-otter").text(".notice") == WhyNone.ONLY_EXCLUDES
    assert get("/?q=walrus").text(".notice") == WhyNone.NO_MATCH
    beyond = get("/?q=otter&page=7")
    assert beyond.text(".notice") == WhyNone.PAST_THE_END
    assert beyond.hrefs(".pager a") == ["/?q=otter&page=2"]
    assert [len(get(f"/search.json?q=otter&page={n}").json()["results"]) for n in (1, 2, 3)] == [10, 2, 0]


def test_a_query_that_finds_too_little_is_helped(db):
    store(db, ("http://a.test/1", "Post", "We receive an otter.", ""))
    get = visitor(db)
    assert get("/?q=otter+recieve").hrefs(".suggestion a") == ["/?q=otter+receive"]
    assert get("/?q=otter+recieve").text(".missing") == "Not found: recieve"
    assert "lang:de" in get("/?q=lang:klingon").text(".hint")
    answer = get("/search.json?q=otter+recieve").json()
    assert answer.items() >= {"suggestion": "otter receive", "missing": ["recieve"]}.items()


def test_a_result_says_how_many_copies_it_has(db):
    with open_database(db, "crawl") as database, database.transaction():
        documents.update(database, [Document(n, n, f"http://s{n}.test/1", "Story", "An otter.", "") for n in range(3)])
    assert "2 copies" in visitor(db)("/?q=otter").text(".source")


def test_results_can_be_sorted_by_date(db):
    store(db, *((f"http://a.test/{n}", f"200{n}", "otter " * (9 - n), "", None, f"200{n}-01-01") for n in range(3)))
    get = visitor(db)
    (by_date,) = get("/?q=otter").hrefs("a[href*=sort]")
    assert get(by_date).texts("h2") == ["2002", "2001", "2000"]


def test_the_next_page_is_of_the_ranking_that_this_visitor_began(db):
    notes = [(f"http://a.test/{n}", f"Note {n}", "otter" + " filler" * n, "") for n in range(12)]
    store(db, *notes)
    get = visitor(db)
    (next_page,) = get("/?q=otter").hrefs("[rel=next]")
    next_json = get("/search.json?q=otter").json()["next"]
    store(db, *notes, ("http://a.test/new", "Otter", "otter", ""))
    assert get("/?q=otter").texts("h2")[0] == "Otter"
    assert get(next_page).texts("h2") == ["Note 10", "Note 11"]
    assert [result["title"] for result in get(next_json).json()["results"]] == ["Note 10", "Note 11"]


def test_no_parameter_breaks_a_page(db, simulate):
    simulate({"start.test/": page(text="otter")}, db=db, text="1")
    get = visitor(db)
    for value in ("", "0", "-1", "9" * 5000, "%00", "%ff", "\xff", "%27%22%25!_", "%D9%A3", "http://[", "a+" * 300):
        names = ("q", "page", "state", "language", "sort", "ranking", "to", "from", "path", "self")
        query = "&".join(f"{name}={value}" for name in names)
        for path in ("/", "/search.json", "/sites", "/sites/start.test/pages"):
            assert get(f"{path}?{query}").status == 200
        assert get(f"/sites/x{value}").status in (400, 404)


@only_on("sqlite")
def test_a_replaced_database_is_followed(db):
    store(db, ("http://old.test/", "Old", "otter", ""))
    get = visitor(db)
    assert get("/?q=otter").texts("h2") == ["Old"]
    Path(db).unlink()
    missing = get("/?q=otter")
    assert missing.status == 503
    assert "there is no database" in missing.text()
    store(db, ("http://new.test/", "New", "otter", ""))
    assert get("/?q=otter").texts("h2") == ["New"]


@pytest.mark.parametrize("path", ["a%2Fb%3F%25", "%E9t%E9", "%E2%80%AEfdp.exe", "%E2%80%8B", "%0A"])
def test_escapes_stay_where_decoding_would_mislead(path):
    assert readable.url(f"http://a.test/{path}") == f"http://a.test/{path}"

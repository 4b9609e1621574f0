"""A page is one result, whatever its spellings, canonical link or copies."""

from squicrawl.search.results import record_of, search
from tests.search.pages import found, page, store

STORY = "\n".join(f"On day {day} the otter came back to the weir and stayed until the light went." for day in range(6))


def copies_on(*hosts):
    return [page(f"http://{host}/story", STORY, f"The weir | {host}") for host in hosts]


def test_the_spellings_of_an_address_are_one_result(database):
    store(database, *(page(f"http://a.test{path}", "An otter.", "A") for path in ("/a", "/a/", "/a/index.html")))
    assert found(database, "otter") == ["http://a.test/a"]


def test_a_page_gives_way_to_its_canonical(database):
    printed = page("http://a.test/p?view=print", f"{STORY}\nPrinted today.", "Weir", canonical="http://a.test/p")
    store(database, printed, page("http://a.test/p", STORY, "Weir"))
    assert found(database, "otter") == ["http://a.test/p"]


def test_a_wrong_canonical_hides_nothing(sqlite):
    texts = {"": "An otter's home.", "1": "One otter swims.", "2": "No otter came today."}
    store(
        sqlite, *(page(f"http://a.test/{path}", text, "A", canonical="http://a.test/") for path, text in texts.items())
    )
    assert len(found(sqlite, "otter")) == 3


def test_a_story_on_several_sites_is_one_result_that_counts_its_copies(sqlite):
    store(sqlite, *copies_on("first.test", *(f"copy{number}.test" for number in range(40))))
    results = search(sqlite, "otter")
    assert [(hit.url, record_of(hit)["copies"]) for hit in results.hits] == [("http://first.test/story", 40)]
    assert results.total == 1


def test_a_copy_with_a_line_of_its_own_is_folded(sqlite):
    store(sqlite, *copies_on("first.test"), page("http://b.test/x", f"{STORY}\nVia Ann.", "The weir - B"))
    assert found(sqlite, "otter") == ["http://first.test/story"]


def test_copies_are_folded_after_the_filters(sqlite):
    store(sqlite, *copies_on("first.test", "copy.test"))
    assert found(sqlite, "otter site:copy.test") == ["http://copy.test/story"]


def test_an_original_stays_the_first_seen_when_it_changes(sqlite, clock):
    original, copy = copies_on("first.test", "copy.test")
    for document in (original, copy, original._replace(rest="A new menu")):
        store(sqlite, document)
        clock.now += 60
    assert found(sqlite, "otter") == [original.url]


def test_an_entry_and_its_page_are_one_result_with_the_blog_and_the_date(sqlite):
    entry = page("http://a.test/1", "An otter…", "Weir", id=7, feed_title="Notes", published="2020-05-01T00:00:00Z")
    store(sqlite, page("http://a.test/1", STORY, "Weir | Notes"), entry)
    for query in ("otter", "light", "otter before:2021"):
        shown = [(hit.feed_title, hit.published) for hit in search(sqlite, query).hits]
        assert shown == [("Notes", "2020-05-01T00:00:00Z")], query
    assert found(sqlite, "otter after:2021") == []

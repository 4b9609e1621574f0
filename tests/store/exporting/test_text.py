"""`export text` has each text once for each site."""

import pytest

from squicrawl.store import exporting, open_database
from tests.search.pages import page, store

TEXT = "At first light an otter slid under the footbridge."
POST = page("http://a.test/post", TEXT, "An otter")
ENTRY = page("http://a.test/post", "At first…", "An otter", id=7, feed_title="Notes", published="2020-05-01T00:00:00Z")


@pytest.fixture
def exported(db):
    def exported(*documents):
        with open_database(db, "crawl") as database:
            store(database, *documents)
            return list(exporting.records(database, "text", exporting.Selection()))

    return exported


def test_a_text_is_given_once_for_each_site(exported):
    records = exported(POST, page("http://b.test/copy", TEXT), page("http://a.test/again", TEXT))
    assert [record["url"] for record in records] == [POST.url, "http://b.test/copy"]


def test_the_canonical_page_is_the_one_given(exported):
    printed = page("http://a.test/post?print", f"{TEXT} Print", "An otter", canonical=POST.url)
    assert [record["url"] for record in exported(printed, POST)] == [POST.url]


def test_a_post_read_by_its_feed_and_as_a_page_has_the_whole_text_and_the_date(exported):
    records = exported(ENTRY, page("http://a.test/again", TEXT), POST)
    assert [(record["text"], record["published"]) for record in records] == [(TEXT, ENTRY.published)]

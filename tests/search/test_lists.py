"""A post's text finds the post, and a list is found by what is its own."""

import pytest

from tests.search.pages import found, page, store

OPENING = "At first light an otter slid under the footbridge and surfaced beside the reeds"
OTHER_OPENING = "The heron has stood in the same shallow bend of the river every day this week"
POST = page("http://a.test/otter", f"{OPENING}, where it ate an eel.\n{'It stayed a while. ' * 9}", "An otter | Notes")
OTHER_POST = page("http://a.test/heron", f"{OTHER_OPENING}, fishing.\n{'It never moved. ' * 9}", "A heron | Notes")
TEASERS = f"An otter\n{OPENING}…\nA heron\n{OTHER_OPENING}…"
LISTS = {
    "by its structure": page("http://a.test/list", TEASERS, "Wildlife | Notes", is_list=True),
    "by a title and its opening": page("http://a.test/list", f"An otter\n{OPENING}…\nMore\n{'x' * 50}", "Tag | Notes"),
    "by two openings": page("http://a.test/list", f"{OPENING}…\n{OTHER_OPENING}…", "Wildlife | Notes"),
    "by one excerpt": page("http://a.test/list", f"{OPENING}…", "Wildlife | Notes"),
}
LIST = LISTS["by its structure"]


@pytest.mark.parametrize("kind", LISTS)
def test_the_opening_of_a_post_finds_the_post_alone(sqlite, kind):
    store(sqlite, LISTS[kind], POST, OTHER_POST)
    assert found(sqlite, "at first light an otter slid") == [POST.url]


def test_a_short_title_finds_the_post_alone(sqlite):
    store(sqlite, page("http://a.test/all", "3 May 2020 An otter", "Archive | Notes", is_list=True), POST)
    assert found(sqlite, "otter") == [POST.url]


def test_words_of_two_posts_do_not_add_up_on_their_list(sqlite):
    store(sqlite, LIST, POST, OTHER_POST)
    assert found(sqlite, "footbridge AND shallow") == []


def test_a_list_is_found_by_its_title(sqlite):
    store(sqlite, LIST, POST, OTHER_POST)
    assert found(sqlite, "wildlife") == [LIST.url]


def test_a_list_is_found_by_its_own_sentence_though_a_post_has_the_word(sqlite):
    store(sqlite, LIST._replace(main=f"These are all of my sightings from the old footbridge.\n{TEASERS}"), POST)
    assert found(sqlite, "footbridge") == [POST.url, LIST.url]


def test_text_whose_post_is_not_stored_is_found_on_the_list(sqlite):
    store(sqlite, LIST, POST)
    assert found(sqlite, "same shallow bend") == [LIST.url]


def test_a_list_has_the_text_again_when_the_post_is_gone(sqlite):
    store(sqlite, LIST, POST, OTHER_POST)
    found(sqlite, "footbridge")
    store(sqlite, gone=[POST.url])
    assert found(sqlite, "footbridge") == [LIST.url]


def test_a_post_on_another_site_takes_nothing_from_a_list(sqlite):
    store(sqlite, LIST, page("http://b.test/", POST.main, "Elsewhere"))
    assert LIST.url in found(sqlite, "footbridge")


def test_a_home_page_is_not_found_by_the_titles_below_its_welcome(sqlite):
    store(sqlite, page("http://a.test/", "Welcome to my notes from the river.\nAn otter", "Notes"), POST)
    assert found(sqlite, "otter") == [POST.url]


def test_two_posts_that_share_a_paragraph_are_both_found(sqlite):
    sequel = page("http://a.test/sequel", f"Another morning, and much colder than the last.\n{OPENING}.", "Again")
    store(sqlite, POST, sequel)
    assert set(found(sqlite, "footbridge")) == {POST.url, sequel.url}

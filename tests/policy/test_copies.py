"""Which documents are one page, and which of them is shown."""

import pytest

from squicrawl.policy.copies import are_copies, original_among
from tests.search.pages import page

TEXT = " ".join(f"word{number}" for number in range(30))
LONG_TEXT = f"{TEXT} {TEXT.upper()}"
NOTICE = "Sorry, we have looked everywhere for {} and found nothing. Please try the search box instead."
PAIRS = {
    "two spellings, with a counter": (True, ("a.test/p", f"{TEXT} 17", "T"), ("www.a.test/p/", f"{TEXT} 18", "T")),
    "two spellings of two pages": (False, ("a.test/p", TEXT, "T"), ("a.test/p/", "Another page.", "T")),
    "a long text under two titles": (True, ("a.test/1", LONG_TEXT, "One"), ("b.test/2", LONG_TEXT, "Two")),
    "a short text under two titles": (False, ("a.test/1", "By Ann.", "One"), ("a.test/2", "By Ann.", "Two")),
    "a notice for any address": (True, ("a.test/x", NOTICE.format("/x"), "T"), ("a.test/y", NOTICE.format("/y"), "T")),
    "a story with a credit": (True, ("a.test/1", TEXT, "One | A"), ("b.test/2", f"{TEXT} via A", "One | B")),
    "pages from one mould": (False, ("a.test/1", f"{TEXT} one", "T"), ("a.test/2", f"{TEXT} two", "T")),
}


@pytest.mark.parametrize("case", PAIRS)
def test_what_is_a_copy(case):
    expected, *pair = PAIRS[case]
    one, other = (page(f"http://{address}", text, title) for address, text, title in pair)
    assert are_copies(one, other) == expected
    assert are_copies(other, one) == expected


def test_pages_that_name_one_canonical_are_no_copies_if_their_titles_differ():
    first = page("http://a.test/1", f"{TEXT} one", "Spring | A")
    second = page("http://a.test/2", f"{TEXT} two", "Autumn | A", canonical=first.url)
    assert not are_copies(first, second)


ORIGINAL = page("http://a.test/story", TEXT, "Story")
COPY = page("http://b.test/story", TEXT, "Story")
ORDERS = {
    "the first seen": [ORIGINAL, COPY],
    "the one that the first names": [COPY._replace(canonical=ORIGINAL.url), ORIGINAL],
    "the one that another names": [COPY, ORIGINAL, page("http://c.test/", TEXT, canonical=ORIGINAL.url)],
    "not a copy that names itself": [ORIGINAL, COPY._replace(canonical=COPY.url)],
    "not a home page that shows it": [page("http://a.test/", TEXT, "Home"), ORIGINAL],
    "not a list that shows it": [page("http://a.test/tag", TEXT, "Tag", is_list=True), ORIGINAL],
    "not its entry": [ORIGINAL._replace(id=7, feed_title="Feed"), ORIGINAL],
}


@pytest.mark.parametrize("case", ORDERS)
def test_which_copy_is_shown(case):
    assert original_among(ORDERS[case]) == ORIGINAL

from collections import Counter

import pytest

from squicrawl.extract.feed import Entry, Feed
from squicrawl.extract.feed.records import FeedFlaw
from squicrawl.model.entries import StoredEntry
from squicrawl.model.plan import DAY
from squicrawl.model.text import timestamp
from squicrawl.policy.entries import deleted, updated_of


def day(number):
    return number and timestamp(number * DAY)


def entry(published, updated=None):
    return Entry("id", "http://a.test/", published=day(published), updated=day(updated))


STORED = {n: StoredEntry("http://a.test/", "Post", day(n), None, day(9), day(n)) for n in range(1, 6)}


@pytest.mark.parametrize(
    ("days", "gone"),
    [
        ([5, 4, 2], [3]),
        ([2, 4, 5], [3]),
        ([4, 3], [5]),
        ([5, 4], []),
        ([1, 5, 4], []),  # an old post is pinned
        ([5, None, 2], []),
        ([7, 2.5], []),  # another feed
        ([], []),
    ],
)
def test_a_post_is_deleted_if_a_feed_in_order_of_date_lacks_it_but_has_older_ones(days, gone):
    assert deleted(Feed(entries=[entry(published) for published in days]), days, STORED) == gone


@pytest.mark.parametrize("flaw", [FeedFlaw.CUT, FeedFlaw.DAMAGED, FeedFlaw.NO_LINK])
def test_a_feed_that_is_not_whole_deletes_nothing(flaw):
    assert deleted(Feed(entries=[entry(5), entry(2)], flaws=Counter([flaw])), [5, 2], STORED) == []


def test_an_old_post_that_an_edit_brought_back_into_the_feed_deletes_nothing():
    assert deleted(Feed(entries=[entry(5, 5), entry(1, 4.5)]), [5, 1], STORED) == []


def test_a_feed_whose_entries_all_bear_its_build_time_still_tells_of_deletions():
    assert deleted(Feed(entries=[entry(5, 8), entry(3, 8)]), [5, 3], STORED) == [4]


@pytest.mark.parametrize(("stated", "expected"), [(None, 20), (3, 20), (15, 15), (99, 20)])
def test_an_edit_has_the_time_that_its_feed_states_if_that_is_credible(stated, expected):
    assert updated_of(entry(3, stated), STORED[3], is_edited=True, now=20 * DAY) == day(expected)


def test_a_second_edit_within_one_second_is_still_later():
    stored = STORED[3]._replace(updated=day(20))
    assert updated_of(entry(3), stored, is_edited=True, now=20 * DAY) > day(20)

"""What becomes of a URL's record when its request ends, and when a link to it is met again."""

import pytest
from msgspec.structs import replace

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State, UrlRecord
from squicrawl.policy.merge import after_request, merge_link, rebase_on_stored

QUEUED = UrlRecord(1, 2, "http://a.test/x", depth=3, parent=7, parent_site=2)
NEARER = replace(QUEUED, depth=1, parent=8, parent_site=9)


def skipped(reason):
    return replace(QUEUED, state=State.SKIPPED, reason=reason)


def test_a_fetched_url_is_due_after_one_interval():
    record = after_request(Outcome(QUEUED, Ending.FETCHED), new_sites=0, now=100, interval=50)
    assert record.state == State.INDEXED
    assert record.due == 150


@pytest.mark.parametrize(("ending", "tries"), [(Ending.RETRY, 1), (Ending.POSTPONED, None)])
def test_only_a_retry_spends_a_try(ending, tries):
    assert after_request(Outcome(QUEUED, ending, Reason.TIMEOUT), 0, 100, 50).notes.get("tries") == tries


@pytest.mark.parametrize(("reason", "is_due"), [(Reason.FORBIDDEN, True), (Reason.TRAP_FILTERS, False)])
def test_a_refusal_by_the_site_is_asked_about_again(reason, is_due):
    assert (after_request(Outcome(QUEUED, Ending.SKIPPED, reason), 0, 100, 50).due is not None) is is_due


def test_an_unreachable_url_gives_way_to_its_twin():
    known = merge_link(QUEUED, replace(QUEUED, url="https://www.a.test/x"), depth_matters=False)
    assert after_request(Outcome(known, Ending.RETRY, Reason.REFUSED), 0, 100, 50).url == "https://www.a.test/x"


def test_the_same_link_again_adds_nothing():
    assert merge_link(QUEUED, QUEUED, depth_matters=True) is None


@pytest.mark.parametrize(("reason", "merged"), [(Reason.NOFOLLOW, QUEUED), (Reason.FORBIDDEN, None)])
def test_a_later_link_overrules_only_a_refusal_of_the_link(reason, merged):
    assert merge_link(skipped(reason), QUEUED, depth_matters=False) == merged


@pytest.mark.parametrize(("depth_matters", "merged"), [(True, NEARER), (False, None)])
def test_a_shorter_way_counts_only_under_a_limit_of_depth(depth_matters, merged):
    assert merge_link(QUEUED, NEARER, depth_matters) == merged


def test_a_shorter_way_that_was_found_during_the_request_is_kept():
    ended = replace(QUEUED, state=State.INDEXED)
    assert rebase_on_stored(ended, NEARER) == replace(NEARER, state=State.INDEXED)

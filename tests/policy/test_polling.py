import pytest

from squicrawl.model.feeds import Poll, Subscription
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State, UrlRecord
from squicrawl.policy import polling

START = 1000 * DAY


def days_asked(runs_a_day, days):
    poll = Poll(1)
    asked = []
    for run in range(runs_a_day * days):
        now = START + run * DAY / runs_a_day
        if polling.is_due(poll, now):
            poll = polling.after_failure(poll, "HTTP 404", now)
            asked.append(run / runs_a_day)
    return asked, poll


def test_a_failing_feed_is_asked_ever_more_rarely_but_at_least_every_two_weeks():
    asked, _ = days_asked(runs_a_day=1, days=70)
    assert asked == [0, 1, 2, 3, 5, 7, 11, 17, 26, 39, 53, 67]


@pytest.mark.parametrize("runs_a_day", [1, 24])
def test_it_is_reported_after_a_week_however_often_runs_are(runs_a_day):
    _, poll = days_asked(runs_a_day, days=30)
    assert poll.reported_at == pytest.approx(START + 7 * DAY, abs=3600)


def test_one_success_ends_the_pauses():
    _, poll = days_asked(runs_a_day=1, days=30)
    assert polling.after_success(poll, 2) == Poll(2)


def test_a_flaw_outlasts_a_poll_that_brings_nothing_new():
    assert polling.after_success(Poll(1, error="unreadable dates: 1"), 1).error == "unreadable dates: 1"


def test_a_clock_that_was_set_back_does_not_silence_a_feed():
    assert polling.is_due(Poll(1, retry_at=START), START - 100 * DAY)


@pytest.mark.parametrize(("listed", "asked"), [({1}, 2), ({1, 2}, 1)])
def test_a_moved_feed_is_asked_at_its_new_url_unless_that_is_listed_too(listed, asked):
    moved = Subscription.new(1, "http://a.test/")._replace(poll=Poll(2))
    assert polling.url_to_ask(moved, listed) == asked


@pytest.mark.parametrize(
    ("state", "reason", "error"),
    [
        (State.INDEXED, None, None),
        (State.FAILED, Reason.REFUSED, None),  # the spider has heard of it
        (State.QUEUED, None, polling.PUT_OFF),
        (State.SKIPPED, Reason.FORBIDDEN, Reason.FORBIDDEN),
        (State.SKIPPED, Reason.UNLISTED, None),
    ],
)
def test_a_poll_that_was_never_requested_has_a_cause(state, reason, error):
    assert polling.why_unanswered(Poll(1), UrlRecord(1, 1, "http://a.test/", state, reason)) == error

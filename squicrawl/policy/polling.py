"""When a listed URL is asked, and what its answer does to its `Poll`. The `feeds` spider applies this in each run.

A URL that answers is asked in every run, so the user's schedule sets the pace. One that fails is asked less often.
"""

from collections.abc import Container

from squicrawl.model.feeds import Poll, Subscription
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State, UrlRecord

# The pause goes by how long a feed has been failing, and not by a count of failures, so that it is the same whether
# runs are hourly or daily. The numbers are judgements.
PAUSE_SHARE = 0.5  # of the time since it began to fail
LONGEST_PAUSE = 14 * DAY
REPORT_AFTER = 7 * DAY - 3600  # an hour short of a week, as daily runs do not come to a feed at quite the same time
PUT_OFF = "put off by its site"


def is_due(poll: Poll, now: float) -> bool:
    if poll.retry_at is None:
        return True
    was_clock_set_back = poll.retry_at > now + LONGEST_PAUSE
    return poll.retry_at <= now or was_clock_set_back


def url_to_ask(subscription: Subscription, listed_ids: Container[int]) -> int:
    """Where it has moved to a URL that is listed too, that one is read in its own right."""
    return subscription.id if subscription.poll.url_id in listed_ids else subscription.poll.url_id


def after_success(poll: Poll, url_id: int) -> Poll:
    """`url_id` is the URL to ask from now on. What could not be read of a feed stays noted until it is read again."""
    return Poll(url_id, error=poll.error if poll.failing_since is None else None)


def after_failure(poll: Poll, error: str, now: float) -> Poll:
    since = poll.failing_since or int(now)
    retry_at = now + min((now - since) * PAUSE_SHARE, LONGEST_PAUSE)
    reported_at = poll.reported_at
    if now < since + REPORT_AFTER:
        retry_at = min(retry_at, since + REPORT_AFTER)  # so that it is asked, and reported, on that day
    elif reported_at is None:
        reported_at = int(now)
    return Poll(poll.url_id, error=str(error), failing_since=since, retry_at=int(retry_at), reported_at=reported_at)


def why_unanswered(poll: Poll, record: UrlRecord | None) -> str | None:
    """At a run's end, why a poll never reached the spider, if so. `record` is of the last URL that it asked for."""
    if record is None:
        return Reason.BLOCKED
    if record.state is State.QUEUED:
        return poll.error if poll.failing_since else PUT_OFF
    was_never_requested = record.state is State.SKIPPED or poll.awaited is not None
    return record.reason if was_never_requested and record.reason is not Reason.UNLISTED else None

"""When a feed that fails is asked again, and when it is reported."""

from squicrawl.model.plan import DAY
from squicrawl.store.feeds import Source

PAUSE_SHARE = 0.5  # of the time that it has been failing
LONGEST_PAUSE = 14 * DAY
REPORT_AFTER = 7 * DAY - 3600  # daily runs do not come to a feed at quite the same time


def failing(source: Source, error: str, now: float) -> Source:
    since = source.failing_since or int(now)
    retry_at, reported_at = now + min((now - since) * PAUSE_SHARE, LONGEST_PAUSE), source.reported_at
    if now < since + REPORT_AFTER:
        retry_at = min(retry_at, since + REPORT_AFTER)
    elif reported_at is None:
        reported_at = int(now)
    return source._replace(
        awaited=None, error=str(error), failing_since=since, retry_at=int(retry_at), reported_at=reported_at
    )


def sound(source: Source) -> Source:
    """What could not be read of a feed stays noted until it is read again."""
    flaw = source.error if source.failing_since is None else None
    return source._replace(awaited=None, error=flaw, failing_since=None, retry_at=None, reported_at=None)


def is_due(source: Source, now: float) -> bool:
    """A pause longer than any that is given means that the clock has been set back."""
    return source.retry_at is None or not now < source.retry_at <= now + LONGEST_PAUSE

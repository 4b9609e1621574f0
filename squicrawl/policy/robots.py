"""What is known of an origin's robots.txt, and what that means for its URLs."""

from enum import Enum, auto
from typing import NamedTuple

from squicrawl.extract.robots import Rules
from squicrawl.model.reasons import Reason
from squicrawl.policy.manners import HORIZON, LONGEST_WAIT, backoff

LIFETIME = 24 * 3600.0  # the longest that RFC 9309 advises
DOWN_FOR = 3600.0  # a judgement: how long an origin that cannot be reached is not asked again
MAX_REDIRECTS = 5  # as RFC 9309 asks
MAX_TRIES = 10  # about half a day of them, for an origin that has answered before
_CLOCK_SLACK = 5.0  # seconds by which the clocks of two workers may differ


class Verdict(Enum):
    """Whether a URL may be requested now, as far as robots.txt goes."""

    ALLOWED = auto()
    FORBIDDEN = auto()
    UNKNOWN = auto()  # robots.txt must be fetched first
    WAIT = auto()  # nothing is allowed until a later try succeeds
    FAILED = auto()  # the origin's `failure` is that of each of its URLs


class Robots(NamedTuple):
    """One origin's stored robots.txt, or how the attempts to fetch it stand. Each change returns a new record."""

    expires_at: float = 0.0
    checked_at: float = 0.0
    failure: Reason | None = None  # set once it has been given up
    tries: int = 0  # that have failed in a row
    has_answered: bool = False  # ever
    next_url: str | None = None  # where it has redirected to, if that is still to be fetched
    redirects: int = 0
    lines: str | None = None  # those that bind us; None until it has been read

    @property
    def rules(self) -> Rules:
        return Rules(self.lines or "")

    def verdict(self, url: str, now: float) -> Verdict:
        has_clock_gone_back = now < self.checked_at - _CLOCK_SLACK
        if now >= self.expires_at or has_clock_gone_back:
            return Verdict.UNKNOWN
        if self.lines is None:
            return Verdict.FAILED if self.failure else Verdict.WAIT
        return Verdict.ALLOWED if self.rules.allow(url) else Verdict.FORBIDDEN

    def redirected(self, url: str) -> "Robots":
        return self._replace(expires_at=0.0, next_url=url, redirects=self.redirects + 1)

    def put_off(self, reason: Reason, wait: float, now: float, has_answered: bool = True) -> "Robots":
        """After a failure that may pass. `wait` is what the server asked for."""
        if self.tries >= MAX_TRIES:
            return self.given_up(reason, now, wait)
        tries = self.tries + 1
        return Robots(now + max(wait, backoff(tries)), checked_at=now, tries=tries, has_answered=has_answered)

    def given_up(self, reason: Reason, now: float, wait: float = 0.0) -> "Robots":
        expires_at = now + max(wait, DOWN_FOR)
        return Robots(expires_at, checked_at=now, failure=reason, tries=self.tries, has_answered=self.has_answered)


def robots_of(lines: str, now: float) -> Robots:
    """The record of a robots.txt that has just been read."""
    delay = Rules(lines).delay
    lifetime = LIFETIME
    if delay > HORIZON:
        # Such a site gets one request a run, so with a day's lifetime daily runs would read only its robots.txt.
        lifetime = 2 * LIFETIME + min(delay, LONGEST_WAIT)
    return Robots(now + lifetime, checked_at=now, has_answered=True, lines=lines)

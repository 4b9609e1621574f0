"""What is known of an origin's robots.txt, and what that means for its URLs."""

from enum import Enum, auto
from typing import NamedTuple

from squicrawl.extract.robots import Rules
from squicrawl.model.reasons import Reason
from squicrawl.policy.manners import HORIZON, LONGEST_WAIT, backoff

LIFETIME = 24 * 3600.0
DOWN_FOR = 3600.0  # how long a run does not ask again of an origin that cannot be reached
MAX_REDIRECTS = 5
MAX_TRIES = 10  # about half a day of them, for an origin that has answered before


class Verdict(Enum):
    ALLOWED = auto()
    FORBIDDEN = auto()
    UNKNOWN = auto()  # robots.txt must be fetched first
    WAIT = auto()  # nothing is allowed until a later try succeeds
    FAILED = auto()  # the origin's `failure` is that of each of its URLs


class Robots(NamedTuple):
    expires_at: float = 0.0
    checked_at: float = 0.0
    failure: Reason | None = None
    tries: int = 0
    has_answered: bool = False
    next_url: str | None = None  # where it has redirected to, if that is still to be fetched
    redirects: int = 0
    lines: str | None = None

    @property
    def rules(self) -> Rules:
        return Rules(self.lines or "")

    def verdict(self, url: str, now: float) -> Verdict:
        if not self.checked_at - 5 <= now < self.expires_at:  # or the clock was set back
            return Verdict.UNKNOWN
        if self.lines is None:
            return Verdict.FAILED if self.failure else Verdict.WAIT
        return Verdict.ALLOWED if self.rules.allow(url) else Verdict.FORBIDDEN

    def redirected(self, url: str) -> "Robots":
        return self._replace(expires_at=0.0, next_url=url, redirects=self.redirects + 1)

    def put_off(self, reason: Reason, wait: float, now: float, has_answered: bool = True) -> "Robots":
        if self.tries >= MAX_TRIES:
            return self.given_up(reason, now, wait)
        return Robots(now + max(wait, backoff(self.tries + 1)), now, None, self.tries + 1, has_answered)

    def given_up(self, reason: Reason, now: float, wait: float = 0.0) -> "Robots":
        return Robots(now + max(wait, DOWN_FOR), now, reason, self.tries, self.has_answered)


def robots_of(lines: str, now: float) -> Robots:
    """Where a run gets one request, a day's lifetime would have daily runs read robots.txt and nothing else."""
    delay = Rules(lines).delay
    lifetime = 2 * LIFETIME + min(delay, LONGEST_WAIT) if delay > HORIZON else LIFETIME
    return Robots(now + lifetime, now, has_answered=True, lines=lines)

"""What is known of each origin's robots.txt, including that it could not be had."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from squicrawl.extract.robots import Rules, lines_for, read_rules
from squicrawl.model.urls import site_id
from squicrawl.net.failures import BAD_CERTIFICATE, NO_SUCH_HOST, Failure
from squicrawl.policy.pacing import HORIZON, LONGEST_WAIT, backoff
from squicrawl.store.frontier import FrontierTables

LIFETIME = 24 * 3600.0
DOWN_FOR = 3600.0  # how long an origin that cannot be reached is not asked again
_IN_MEMORY = 6000


@dataclass(slots=True)
class Robots:
    expires_at: float
    lines: str | None = None  # None: nothing is allowed until a later try succeeds
    failure: Failure | None = None  # if set, it is the fate of every URL here; if not, they wait
    tries: int = 0
    has_answered: bool = False

    @property
    def rules(self) -> Rules:
        return read_rules(self.lines or "")


class RobotsBook:
    def __init__(self, tables: FrontierTables, agents: Sequence[str], retries: int, clock: Callable[[], float]) -> None:
        self._tables, self._agents, self._retries, self._clock = tables, agents, retries, clock
        self._known: OrderedDict[str, Robots] = OrderedDict()
        self._unsaved: dict[int, tuple[int, str, float]] = {}

    def get(self, origin: str) -> Robots | None:
        """None where robots.txt must be fetched."""
        now = self._clock()
        if robots := self._known.get(origin):
            self._known.move_to_end(origin)
        elif stored := self._tables.robots(self._key(origin)):
            lines, fetched_at = stored
            expires_at = fetched_at + _lifetime(lines) if fetched_at < now + 5 else 0  # or the clock was set back
            robots = self._remember(origin, Robots(expires_at, lines, has_answered=True))
        return robots if robots and robots.expires_at > now else None

    def answered(self, origin: str, site: int, status: int, body: bytes, wait: float | None = None) -> Robots:
        if status >= 500 or status == 429:
            return self.put_off(origin, wait or 0)
        now = self._clock()
        lines = lines_for(body, self._agents) if 200 <= status < 300 else ""
        self._unsaved[self._key(origin)] = site, lines, now
        return self._remember(origin, Robots(now + _lifetime(lines), lines, has_answered=True))

    def put_off(self, origin: str, wait: float) -> Robots:
        tries = self._tries(origin) + 1
        return self._remember(origin, Robots(self._clock() + max(wait, backoff(tries)), None, None, tries, True))

    def failed(self, origin: str, failure: Failure, has_way_round: bool = False) -> Robots:
        """An origin that has answered before is waited for. One that never has is given up after a few tries."""
        now, tries = self._clock(), self._tries(origin) + 1
        has_answered = origin in self._known and self._known[origin].has_answered
        is_final = failure.is_refusal or failure.reason in (NO_SUCH_HOST, BAD_CERTIFICATE)
        if is_final or (not has_answered and (has_way_round or tries > self._retries or not failure.may_pass)):
            return self._remember(origin, Robots(now + DOWN_FOR, None, failure))
        return self._remember(origin, Robots(now + backoff(tries), None, None, tries, has_answered))

    def save(self) -> None:
        self._tables.put_robots(self._unsaved)
        self._unsaved.clear()

    def _tries(self, origin: str) -> int:
        return self._known[origin].tries if origin in self._known else 0

    def _remember(self, origin: str, robots: Robots) -> Robots:
        self._known[origin] = robots
        if len(self._known) > _IN_MEMORY:
            self._known.popitem(last=False)
        return robots

    def _key(self, origin: str) -> int:
        return site_id(f"{origin} {self._agents[0]}")


def _lifetime(lines: str) -> float:
    """Where a run gets one request, a day's lifetime would have daily runs read robots.txt and nothing else."""
    delay = read_rules(lines).delay
    return 2 * LIFETIME + min(delay, LONGEST_WAIT) if delay > HORIZON else LIFETIME

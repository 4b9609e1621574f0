"""Each origin's robots.txt: the store has them all, and memory those that were needed lately."""

from collections import OrderedDict

from squicrawl.frontier.context import Context
from squicrawl.model.urls import site_id, site_of
from squicrawl.policy.robots import Robots
from squicrawl.store import waits

MAX_CACHED_BYTES = 24 * 1024 * 1024
_ENTRY_BYTES = 4000  # counted beside its text, which also bounds the number of entries
_UNKNOWN = Robots()


class RobotsCache:
    def __init__(self, context: Context) -> None:
        self._database, self._agent = context.database, context.manners.agents[0]
        self._began_at = context.clock.now()
        self._cached: OrderedDict[str, Robots] = OrderedDict()
        self._bytes = 0
        self._unsaved: dict[int, tuple[int, Robots]] = {}

    def get(self, origin: str) -> Robots:
        if robots := self._cached.get(origin):
            self._cached.move_to_end(origin)
            return robots
        key = self._key(origin)
        robots = self._unsaved[key][1] if key in self._unsaved else waits.robots(self._database, key) or _UNKNOWN
        if robots.failure and robots.checked_at < self._began_at:  # each run tries again
            robots = robots._replace(expires_at=0.0)
        self._cache(origin, robots)
        return robots

    def put(self, origin: str, robots: Robots) -> None:
        self._unsaved[self._key(origin)] = site_of(f"{origin}/"), robots
        self._cache(origin, robots)

    def save(self) -> None:
        waits.put_robots(self._database, self._unsaved)
        self._unsaved.clear()

    def _cache(self, origin: str, robots: Robots) -> None:
        self._bytes += _size(robots) - _size(self._cached.pop(origin, None))
        self._cached[origin] = robots
        while self._bytes > MAX_CACHED_BYTES:
            self._bytes -= _size(self._cached.popitem(last=False)[1])

    def _key(self, origin: str) -> int:
        return site_id(f"{origin} {self._agent}")


def _size(robots: Robots | None) -> int:
    return _ENTRY_BYTES + len(robots.lines or "") if robots else 0

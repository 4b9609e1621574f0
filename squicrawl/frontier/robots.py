"""Each origin's robots.txt: the store has them all, and memory those that were needed lately."""

from cachetools import LRUCache

from squicrawl.frontier.context import Context
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import origin_of, site_id, site_of
from squicrawl.policy.pages import failed
from squicrawl.policy.robots import Robots
from squicrawl.store.shared import derived, pages, waits
from squicrawl.store.shared.pages import PageChange

MAX_CACHED_BYTES = 24 * 1024 * 1024
_ENTRY_BYTES = 4000  # counted beside its text, which also bounds the number of entries
_UNKNOWN = Robots()


class RobotsCache:
    """The frontier asks it before each request, and the downloader puts what it has fetched."""

    def __init__(self, context: Context) -> None:
        self._database = context.database
        self._agent = context.manners.agents[0]
        self._began_at = context.clock.now()
        self._cached: LRUCache[str, Robots] = LRUCache(MAX_CACHED_BYTES, getsizeof=_size)
        self._unsaved: dict[str, Robots] = {}
        self._with_new_rules: set[str] = set()  # origins that have been visited under other rules

    def get(self, origin: str) -> Robots:
        if robots := self._cached.get(origin):
            return robots
        robots = self._unsaved.get(origin) or waits.robots(self._database, *self._key(origin)) or _UNKNOWN
        if robots.failure and robots.checked_at < self._began_at:  # each run tries again
            robots = robots._replace(expires_at=0.0)
        self._cached[origin] = robots
        return robots

    def put(self, origin: str, robots: Robots) -> None:
        earlier = self.get(origin)
        if earlier.checked_at and robots.lines and robots.lines != earlier.lines:
            self._with_new_rules.add(origin)
        self._unsaved[origin] = robots
        self._cached[origin] = robots

    def save(self) -> None:
        """Call it under the frontier's lock."""
        waits.put_robots(self._database, {self._key(origin): robots for origin, robots in self._unsaved.items()})
        for origin in self._with_new_rules:
            self._withdraw_forbidden_pages(origin)
        self._unsaved.clear()
        self._with_new_rules.clear()

    def _withdraw_forbidden_pages(self, origin: str) -> None:
        """They must not wait until they are due, which may be months away, or never for a page of a sitemap."""
        rules = self.get(origin).rules
        now = int(self._database.now())
        changes = [
            PageChange(page, failed(page, Reason.FORBIDDEN, now))
            for page in pages.of_site(self._database, site_of(f"{origin}/"))
            if (page.indexed or page.may_keep_text) and origin_of(page.url) == origin and not rules.allow(page.url)
        ]
        pages.write(self._database, changes)
        derived.update(self._database, [], changes, now)

    def _key(self, origin: str) -> tuple[int, int]:
        return site_of(f"{origin}/"), site_id(f"{origin} {self._agent}")


def _size(robots: Robots) -> int:
    return _ENTRY_BYTES + len(robots.lines or "")

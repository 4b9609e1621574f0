"""What `serve` shows of the database, kept up to date as crawls run."""

import threading
from collections.abc import Iterable
from http import HTTPStatus

from squicrawl.model.sites import Role
from squicrawl.store.crawl import crawls
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports import visibility
from squicrawl.store.reports.members import Members
from squicrawl.store.reports.visibility import Visibility
from squicrawl.web.errors import VisitorError


class ServedSelection:
    """The choice of `--crawl` and `--role`. It gives each request its `Visibility`.

    The members and the seeds' secrets take a while to read, so they are read again only after the database has changed.
    """

    def __init__(self, crawl: str | None = None, roles: Iterable[Role] = tuple(Role)) -> None:
        self.crawl = crawl
        self._roles = frozenset(roles)
        self._lock = threading.Lock()
        self._database_state: object = None  # the state of the database when `_public_visibility` was made
        self._public_visibility = Visibility()

    def visibility(self, database: SqlDatabase, is_public: bool) -> Visibility:
        """This machine's user sees everything. With `--crawl`, every request counts as public."""
        if not is_public:
            return Visibility()
        state = visibility.version(database), visibility.progress(database)
        with self._lock:
            if state != self._database_state:
                secrets = visibility.secrets_of_seeds(database)
                self._public_visibility = Visibility(self._members(database), is_public=True, secrets=secrets)
                self._database_state = state
            return self._public_visibility

    def _members(self, database: SqlDatabase) -> Members | None:
        if self.crawl is None:
            return None
        crawl = crawls.named(database, self.crawl)
        if crawl is None:
            raise VisitorError(HTTPStatus.SERVICE_UNAVAILABLE, "The crawl that these pages show is no longer stored.")
        return Members(database, crawl, self._roles)

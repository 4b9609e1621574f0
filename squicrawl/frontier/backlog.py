"""Work that a commit only appends to the store, and that is entered later in bulk.

Links between sites land all over the frontier and the graph, so that entering each at once would write a disk page for
every link. Nothing is lost meanwhile: whichever run comes next enters what a killed one has left.
"""

import time
from collections.abc import Mapping

from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.model.outcome import Link
from squicrawl.model.records import UrlRecord
from squicrawl.model.sites import SiteQueue
from squicrawl.store.crawl import deferred
from squicrawl.store.shared import graph

# These bound the bytes that an open crawl writes: see docs/performance.md.
_LONG_QUEUE = 16  # URLs; a site that has so many is in no hurry for more
_MOST_DEFERRED_URLS = 50_000
_MOST_UNCOUNTED_PAGES = 4000
# The ranking uses the graph, so the graph may lag by only one page in so many of those that the run has read.
_LAG_OF_GRAPH = 3
_LONGEST_WAIT = 300.0  # seconds


class Backlog:
    """Decides which links wait, and when they and the graph are brought up to date. Each run has one."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._may_defer = context.scope.is_whole_web and context.scope.max_depth is None
        self._deferred_urls = 0
        self._pages = 0  # that this run has stored
        self._uncounted_pages = 0  # those of them whose links are not yet in the site graph
        self._entered_at = time.monotonic()

    def may_wait(self, link: Link, queues: Mapping[int, SiteQueue]) -> bool:
        """Whether it is a plain link from another site to one that has plenty of work queued."""
        url = link.record
        if url.site == url.parent_site or not self._may_defer or url.hint is None or url.notes:
            return False
        queue = queues.get(url.site)
        return queue is not None and queue.queued >= _LONG_QUEUE

    def add(self, urls: list[UrlRecord], pages: int) -> None:
        """Append the links that wait, and note how many page records the same commit has revised."""
        deferred.append(self._context.database, self._context.run.crawl, urls)
        self._deferred_urls += len(urls)
        self._pages += pages
        self._uncounted_pages += pages

    def enter_if_due(self) -> dict[int, SiteQueue]:
        """Enter whatever has grown too large or waited too long. Returns the queues that have changed."""
        if self._deferred_urls >= _MOST_DEFERRED_URLS or time.monotonic() > self._entered_at + _LONGEST_WAIT:
            return self.enter_all()
        if self._uncounted_pages > min(self._pages / _LAG_OF_GRAPH, _MOST_UNCOUNTED_PAGES):
            self._count_pages()
        return {}

    def enter_all(self) -> dict[int, SiteQueue]:
        """Bring the graph up to date, and merge every link that waits. Returns the queues that have changed."""
        self._count_pages()
        self._deferred_urls = 0
        self._entered_at = time.monotonic()
        queues: dict[int, SiteQueue] = {}
        for urls in deferred.take(self._context.database, self._context.run.crawl):
            changes = Changes(self._context)
            changes.read([(url.site, url.id) for url in urls])
            changes.read_queues(url.site for url in urls)
            for url in urls:
                changes.offer(Link(url, root=""))  # a root only serves to add a site, and this one is stored
            changes.write()
            queues |= changes.queues
        return queues

    def _count_pages(self) -> None:
        graph.catch_up(self._context.database)
        self._uncounted_pages = 0

"""Change the frontier's rows, and keep each site's queue and the crawl's counts in step with them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from squicrawl.frontier.context import Context
from squicrawl.model.outcome import Link
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State, UrlRecord
from squicrawl.model.sites import Lane, SiteQueue
from squicrawl.policy.merge import merge_link
from squicrawl.store import keys
from squicrawl.store.crawl import memos, queues, tallies, urls
from squicrawl.store.crawl.tallies import Tally


class Changes:
    """A set of changes to a crawl's URLs: `read` the rows, `put` or `offer` new ones, and then `write` once.

    Commits, edits and revisits all go through it. They hold the frontier's lock, so no row changes in between.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._database = context.database
        self._crawl = context.run.crawl
        self._depth_matters = context.scope.max_depth is not None
        self._stored: dict[int, UrlRecord] = {}
        self._revised: dict[int, UrlRecord] = {}
        self._offers: dict[int, Link] = {}
        self.queues: dict[int, SiteQueue] = {}
        self.changed_sites: set[int] = set()  # whose queues are written even if none of their URLs is
        self.tallies = tallies.Tallies()

    def read(self, wanted: Iterable[keys.Key]) -> None:
        unread = [(site, url) for site, url in wanted if url not in self._stored and url not in self._revised]
        self._stored |= urls.read(self._database, self._crawl, unread)

    def read_queues(self, sites: Iterable[int]) -> None:
        if unread := set(sites).difference(self.queues):
            self.queues |= queues.get(self._database, self._crawl, unread)

    def current(self, key: int) -> UrlRecord | None:
        """The latest form of a URL that was read or changed here."""
        return self._revised.get(key) or self._stored.get(key)

    def put(self, record: UrlRecord) -> None:
        self._revised[record.id] = record

    def revise(self, stored: UrlRecord, record: UrlRecord) -> None:
        """For a record that the caller has just read itself."""
        self._stored.setdefault(stored.id, stored)
        self.put(record)

    def offer(self, link: Link) -> bool:
        """Merge a link with what is known of its URL. Returns whether its site is new to the crawl."""
        found = link.record
        known = self.current(found.id)
        record = merge_link(known, found, self._depth_matters) if known else found
        if record is None:
            return False
        self._revised[record.id] = record
        self._offers[record.id] = link
        is_first = record.state is State.QUEUED and record.site not in self.queues
        if is_first:
            self._add_queue(record.site)
        return is_first

    def _add_queue(self, site: int) -> SiteQueue:
        self.tallies[Tally.SITES_FOUND, None] += 1
        return self.queues.setdefault(site, SiteQueue(site))

    def write(self) -> None:
        if (max_depth := self._context.scope.max_depth) is not None:
            self._shorten_paths(max_depth)
        self.read_queues(record.site for record in self._revised.values())
        for record in self._revised.values():
            self._count(self._stored.get(record.id), record)
        urls.put(self._database, self._crawl, self._revised.values())
        changed = self.changed_sites | {record.site for record in self._revised.values()}
        queues.put(self._database, self._crawl, [queue for site, queue in self.queues.items() if site in changed])
        tallies.add(self._database, self._crawl, self.tallies)

    def _count(self, before: UrlRecord | None, record: UrlRecord) -> None:
        self.tallies[record.state, record.reason] += 1
        if before:
            self.tallies[before.state, before.reason] -= 1
        was_queued = before is not None and before.state is State.QUEUED
        if record.state is State.QUEUED and not was_queued:
            self._enqueue(record)
        elif was_queued and record.state is not State.QUEUED and (queue := self.queues.get(record.site)):
            queue.remove_urls(queued=1)

    def _enqueue(self, record: UrlRecord) -> None:
        queue = self.queues.get(record.site) or self._add_queue(record.site)
        link = self._offers.get(record.id)
        offered = (link.lane, link.site_priority) if link else (Lane.KNOWN, 0)
        queue.move_to(*self._context.ranking.place_with(queue, record, offered))
        queue.add_url()

    def _shorten_paths(self, max_depth: int) -> None:
        """The order is not breadth-first, so a shorter way to a page may turn up after its links were judged."""
        nearer = [record for record in self._revised.values() if record.state > State.QUEUED]
        while nearer:
            links = memos.links_of(self._database, self._crawl, [(record.site, record.id) for record in nearer])
            children = (key for ids in links.values() for key in ids)
            self.read(keys.of_ids(self._database, children))
            nearer = [child for page in nearer for child in self._bring_nearer(page, links.get(page.id, ()), max_depth)]

    def _bring_nearer(self, parent: UrlRecord, children: tuple[int, ...], max_depth: int) -> Iterator[UrlRecord]:
        """Lower the depth of a page's links. Yields those that were requested, whose own links come next."""
        depth = parent.depth if parent.reason is Reason.REDIRECT else parent.depth + 1
        for key in children:
            if (child := self.current(key)) and child.depth > depth:
                child = replace(child, depth=depth, parent=parent.id, parent_site=parent.site)
                if child.reason is Reason.TOO_DEEP and depth <= max_depth:
                    child = replace(child, state=State.QUEUED, reason=None)
                self.put(child)
                if child.state > State.QUEUED:
                    yield child

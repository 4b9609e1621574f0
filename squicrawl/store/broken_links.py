"""A crawl's broken links, the most linked first, with the pages that hold them."""

from collections import Counter, defaultdict
from heapq import nsmallest
from typing import NamedTuple

from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.store import tallies, urls
from squicrawl.store.database import Database
from squicrawl.store.packing import unpack_ids

MAX_LINKS_READ = 20_000_000  # about a second's work
HOLDERS_SHOWN = 3
_LINKS_PER_ROW = 40  # reading a row costs as much as so many of its links
_MAX_HOPS = 30
# The link works, though what it leads to was of no use to the crawl.
_WORKING = frozenset(
    (
        *(Reason.REDIRECT, Reason.NOT_A_PAGE, Reason.NOT_A_FEED, Reason.TOO_LARGE),
        *(Reason.ITEM_DROPPED, Reason.CALLBACK_FAILED),
    )
)
_FAILED = f"f.crawl = ? and f.state = {State.FAILED}"


class Holder(NamedTuple):
    url: str
    through: str | None  # the URL that it links to, if that redirects to the broken one


class BrokenLink(NamedTuple):
    url: str
    reason: Reason | None
    is_seed: bool
    holders: list[Holder]  # some of the pages that link to it
    holder_count: int


class BrokenLinks(NamedTuple):
    worst: list[BrokenLink]
    total: int
    pages_read: int | None  # set if the crawl has too many links, and the holders were counted in only so many pages


class _Holders:
    """The pages that lead to each broken URL."""

    def __init__(self, broken: set[int], redirects: dict[int, int]) -> None:
        self._ends = {key: key for key in broken}
        for start in redirects:
            key, hops = start, 0
            while key in redirects and hops < _MAX_HOPS:
                key, hops = redirects[key], hops + 1
            if key in broken:
                self._ends[start] = key
        self._leads = set(self._ends)
        self.counts: Counter[int] = Counter()
        self.some: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # each page, and the URL in its link

    def read(self, page: int, links: tuple[int, ...]) -> None:
        if (held := self._leads.intersection(links)) and page not in self._leads:
            for end, link in {self._ends[link]: link for link in sorted(held)}.items():
                self.counts[end] += 1
                if self.counts[end] <= HOLDERS_SHOWN:
                    self.some[end].append((page, link))


def find(database: Database, crawl: int, most: int) -> BrokenLinks:
    codes = [reason.code for reason in tallies.read(database, crawl)[State.FAILED] if reason and reason not in _WORKING]
    broken = {
        key for (key,) in database.query(f"select id from frontier f where {_FAILED} and reason in (?)", crawl, codes)
    }
    if not broken:
        return BrokenLinks([], 0, None)
    holders = _Holders(broken, _redirects(database, crawl))
    pages_read = _read_pages(database, crawl, holders)
    worst = nsmallest(most, holders.counts, key=lambda key: (-holders.counts[key], key))
    unheld = nsmallest(most - len(worst), broken.difference(holders.counts))
    for key in unheld if pages_read else ():
        _read_first_holder(database, crawl, key, holders)
    worst += unheld
    records = urls.get(database, crawl, {*worst, *(key for end in worst for pair in holders.some[end] for key in pair)})

    def described(end: int) -> BrokenLink:
        record = records[end]
        shown = [
            Holder(records[page].url, records[link].url if link != end else None)
            for page, link in holders.some[end]
            if page in records and link in records
        ]
        shown.sort(key=lambda holder: holder.url)
        return BrokenLink(record.url, record.reason, not record.depth, shown, holders.counts[end])

    links = [described(end) for end in worst if end in records]
    return BrokenLinks(sorted(links, key=lambda link: (-link.holder_count, link.url)), len(broken), pages_read)


def _redirects(database: Database, crawl: int) -> dict[int, int]:
    sql = f"""
        select f.id, links from frontier f cross join memos m
        where {_FAILED} and f.reason = {Reason.REDIRECT.code} and m.crawl = f.crawl
            and m.site_number = f.site_number and m.id = f.id"""
    return {key: unpack_ids(links)[0] for key, links in database.query(sql, crawl) if links}


def _read_pages(database: Database, crawl: int, holders: _Holders) -> int | None:
    """Returns how many were read, if not all."""
    work = 0
    for read, (page, packed) in enumerate(
        database.scan("id, links", "memos where crawl = ?", "site_number, id", crawl)
    ):
        if work > MAX_LINKS_READ:
            return read
        holders.read(page, links := unpack_ids(packed))
        work += len(links) + _LINKS_PER_ROW
    return None


def _read_first_holder(database: Database, crawl: int, key: int, holders: _Holders) -> None:
    """For a URL that no sampled page leads to: the page that it was found on, before any redirects."""
    link = None
    for _ in range(_MAX_HOPS):
        if not (record := urls.get(database, crawl, [key]).get(key)):
            return
        if link is not None and record.reason is not Reason.REDIRECT:
            holders.read(key, (link,))
            return
        if record.parent is None:
            return
        link, key = key, record.parent

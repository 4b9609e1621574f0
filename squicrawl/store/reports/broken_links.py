"""A crawl's broken links, with the pages that hold them, for the report and for `export broken`.

A link is broken while its URL has failed and a page still held it when last read. One that redirects counts for where
it ends.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.reasons import Reason
from squicrawl.model.records import NO_RULE, State, UrlRecord
from squicrawl.store.crawl import memos, tallies, urls
from squicrawl.store.database import SqlDatabase
from squicrawl.store.keys import Key
from squicrawl.store.packing import unpack_ids

MAX_LINKS_READ = 20_000_000  # for the report: about a second's work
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


class _Held(NamedTuple):
    """One broken link on one page, by the keys of its URLs."""

    end: Key  # the URL that failed
    page: Key
    link: Key  # the URL in the page: the end, or one that redirects to it


class _Redirect(NamedTuple):
    """A URL that answered with another."""

    source: Key
    target: int  # an id


class Referrer(NamedTuple):
    """A page that holds a broken link."""

    url: str
    redirecting_url: str | None  # the URL that it links to, if that redirects to the broken one


class BrokenLink(NamedTuple):
    """A URL that failed, as the report lists it."""

    url: str
    reason: Reason | None
    is_seed: bool
    referrers: list[Referrer]  # some or all of the pages that link to it
    referrer_count: int


class BrokenLinks(NamedTuple):
    """What the report shows."""

    worst: list[BrokenLink]
    total: int
    pages_read: int | None  # set if the crawl has too many links, and the referrers were counted in only so many pages


class _Failures:
    """A crawl's URLs that failed, and the redirects that lead to them."""

    def __init__(self, database: SqlDatabase, crawl: int) -> None:
        reasons = tallies.read(database, crawl)[State.FAILED]
        codes = [reason.code for reason in reasons if reason and reason not in _WORKING]
        sql = f"select id, site from frontier f where {_FAILED} and reason in (?)"
        end_by_id = {key: (site, key) for key, site in database.query(sql, crawl, codes)}
        self.ends = set(end_by_id.values())
        # For the id of each broken link, its own key and that of the URL that failed.
        self._links = {key: (end, end) for key, end in end_by_id.items()}
        redirects = _redirects(database, crawl) if self.ends else {}
        for key, redirect in redirects.items():
            if end := end_by_id.get(_follow(redirects, key)):
                self._links[key] = (redirect.source, end)
        self._ids = set(self._links)

    def held_by(self, page: Key, links: Sequence[int]) -> list[_Held]:
        """A page that is itself broken, or only redirects, holds nothing."""
        found = self._ids.intersection(links)
        _, page_id = page
        if not found or page_id in self._ids:
            return []
        by_end = {end: link for link, end in map(self._links.__getitem__, sorted(found))}
        return [_Held(end, page, link) for end, link in by_end.items()]


def _redirects(database: SqlDatabase, crawl: int) -> dict[int, _Redirect]:
    """By the id of the URL that redirects."""
    sql = f"""
        select f.site, f.id, links from frontier f cross join memos m
        where {_FAILED} and f.reason = {Reason.REDIRECT.code} and m.crawl = f.crawl
            and m.site_number = f.site_number and m.id = f.id"""
    rows = database.query(sql, crawl)
    return {key: _Redirect((site, key), unpack_ids(links)[0]) for site, key, links in rows if links}


def _follow(redirects: dict[int, _Redirect], key: int) -> int:
    for _ in range(_MAX_HOPS):
        if key not in redirects:
            break
        key = redirects[key].target
    return key


def _links_by_page(database: SqlDatabase, crawl: int) -> Iterator[tuple[Key, Sequence[int]]]:
    for site, page, packed in database.scan("site, id, links", "memos where crawl = ?", "site_number, id", crawl):
        yield (site, page), unpack_ids(packed)


def _with_urls(database: SqlDatabase, crawl: int, held: Sequence[_Held]) -> Iterator[tuple[UrlRecord, Referrer]]:
    found = urls.read(database, crawl, {key for each in held for key in each})
    records = {(record.site, record.id): record for record in found.values()}
    for end, page, link in held:
        if {end, page, link} <= records.keys():  # `block` may have removed one meanwhile
            yield records[end], Referrer(records[page].url, None if link == end else records[link].url)


def scan(database: SqlDatabase, crawl: int) -> Iterator[tuple[UrlRecord, Referrer]]:
    """Every broken link on every page, however many they are."""
    failures = _Failures(database, crawl)
    if failures.ends:
        held = (each for page, links in _links_by_page(database, crawl) for each in failures.held_by(page, links))
        for batch in batches(held):
            yield from _with_urls(database, crawl, batch)


def find(database: SqlDatabase, crawl: int, most: int, most_referrers: int) -> BrokenLinks:
    """The `most` broken links that the most pages hold, and then broken seeds and requests of the user's code.

    The work is bounded by MAX_LINKS_READ.
    """
    failures = _Failures(database, crawl)
    if not failures.ends:
        return BrokenLinks([], 0, None)
    tally = _ReferrerTally(most_referrers)
    pages_read = _read_pages(database, crawl, failures, tally)
    unheld = sorted(failures.ends.difference(tally.counts))
    asked_for = _asked_for_among(database, crawl, unheld[:most] if pages_read else unheld)
    if pages_read:
        # Not all pages were read, so look for the missing referrers where each URL was first found.
        for end in unheld[: max(most - len(tally.counts), 0)]:
            tally.add([held for held in _held_where_found(database, crawl, failures, end) if held.end == end])
    worst = nsmallest(most, tally.counts, key=lambda end: (-tally.counts[end], end))
    links = [link for end in worst if (link := _described(database, crawl, tally.some[end], tally.counts[end]))]
    links += [BrokenLink(url.url, url.reason, not url.depth, [], 0) for url in asked_for[: most - len(links)]]
    links.sort(key=lambda link: (-link.referrer_count, link.url))
    # The pages that were not read may hold any of the failed URLs.
    total = len(failures.ends) if pages_read else len(tally.counts) + len(asked_for)
    return BrokenLinks(links, total, pages_read)


class _ReferrerTally:
    """How many pages hold each broken link, and the first few of them."""

    def __init__(self, most: int) -> None:
        self.counts: Counter[Key] = Counter()
        self.some: defaultdict[Key, list[_Held]] = defaultdict(list)
        self._most = most

    def add(self, held: Sequence[_Held]) -> None:
        for each in held:
            self.counts[each.end] += 1
            if self.counts[each.end] <= self._most:
                self.some[each.end].append(each)


def _read_pages(database: SqlDatabase, crawl: int, failures: _Failures, tally: _ReferrerTally) -> int | None:
    """Add each page's broken links to `tally`. Returns how many pages were read, or None if all were."""
    work = 0
    for read, (page, links) in enumerate(_links_by_page(database, crawl)):
        if work > MAX_LINKS_READ:
            return read
        tally.add(failures.held_by(page, links))
        work += len(links) + _LINKS_PER_ROW
    return None


def _asked_for_among(database: SqlDatabase, crawl: int, wanted: Sequence[Key]) -> list[UrlRecord]:
    """The seeds and the requests of the user's own code, which need no page to hold them."""
    records = (record for batch in batches(wanted) for record in urls.read(database, crawl, batch).values())
    return [record for record in records if not record.depth or record.notes.get("rule") == NO_RULE]


def _held_where_found(database: SqlDatabase, crawl: int, failures: _Failures, key: Key) -> list[_Held]:
    """The broken links of the page that a URL was first found on, before any redirects."""
    for _ in range(_MAX_HOPS):
        record = next(iter(urls.read(database, crawl, [key]).values()), None)
        if record is None or record.parent is None:
            break
        key = (record.parent_site or record.site, record.parent)
        links = memos.links_of(database, crawl, [key]).get(record.parent, ())
        if held := failures.held_by(key, links):
            return held
    return []


def _described(database: SqlDatabase, crawl: int, held: Sequence[_Held], count: int) -> BrokenLink | None:
    found = list(_with_urls(database, crawl, held))
    if not found:
        return None
    record = found[0][0]
    referrers = sorted((referrer for _, referrer in found), key=lambda referrer: referrer.url)
    return BrokenLink(record.url, record.reason, not record.depth, referrers, count)

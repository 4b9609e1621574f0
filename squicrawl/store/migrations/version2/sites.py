"""Give version 1's sites a state, and its links a kind, a weight and a date, from the pages that it kept.

This step follows those for `frontier`, `memos` and `pages`.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby, islice

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.progress import progress
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.sites import SiteRecord, SiteState
from squicrawl.model.urls import URL_BITS, Target, id_within, target_of
from squicrawl.policy.states import judged
from squicrawl.store import sites
from squicrawl.store.database import Database, Row
from squicrawl.store.edges import LINK, REDIRECT, EdgeChanges, Outlinks, read_outlinks
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.packing import unpack_ids
from squicrawl.store.schema import Schema

_BATCH = 2000
_REASONS = {reason.value: reason for reason in Reason}


def migrate(database: Database, schema: Schema) -> None:
    rebuild(schema, "sites", kept("id, root, first_seen, inbound, title, feed, ready_at, delay, owner"), "id")
    database.query("alter table links rename to old_links")
    for table in ("links", "outlinks"):
        schema.create_named(table)
    for (crawl,) in database.query("select id from crawls order by id desc"):
        source = "memos m join frontier f on f.crawl = m.crawl and f.id = m.id where m.crawl = ? and length(links) > 0"
        for memos in _batches(database.scan("m.id, m.site, url, links", source, "m.id", crawl), "Upgrading links"):
            _count_links(database, crawl, memos)
    columns = "site, url, indexed, status, error, fetched_at"
    for pages in _batches(database.scan(columns, "pages where true", "id"), "Upgrading the states of sites"):
        _judge(database, pages)
    _mark_unfetched(database)
    unheld = "old_links o where not exists (select 1 from links where source = o.source and target = o.target)"
    for edges in _batches(database.scan("source, target", unheld, "source, target"), "Upgrading older links"):
        _keep_unheld(database, edges)
    database.query("drop table old_links")
    for table in ("links", "outlinks"):
        schema.create_indexes(table)
    inbound = "(select count(*) from links where target = sites.id)"
    database.query(f"update sites set inbound = {inbound} where inbound <> {inbound}")


def _batches(rows: Iterator[Row], label: str) -> Iterable[list[Row]]:
    counted = progress(rows, label)
    return iter(lambda: list(islice(counted, _BATCH)), [])


def _seconds(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())


def _count_links(database: Database, crawl: int, memos: list[Row]) -> None:
    """A page that a later crawl holds too is counted once."""
    counted = read_outlinks(database, [key for key, *_ in memos])
    away = {
        key: [link for link in unpack_ids(links) if (link ^ site) & ~URL_BITS]
        for key, site, _, links in memos
        if key not in counted
    }
    memos = [memo for memo in memos if away.get(memo[0])]
    sql = "select id, site from frontier where crawl = ? and id in (?)"
    site_of: dict[int, int] = dict(database.query(sql, crawl, [link for links in away.values() for link in links]))
    sql = "select url, error, fetched_at from pages where id in (?)"
    pages = {url: rest for url, *rest in database.query(sql, [id_within(site, url) for _, site, url, _ in memos])}
    changes, now = EdgeChanges(), int(database.now())
    found = []
    for key, site, url, _ in memos:
        if targets := {link: site_of[link] for link in away[key] if link in site_of}:
            error, fetched_at = pages.get(url, (None, None))
            kind, seen_at = REDIRECT if error == Reason.REDIRECT else LINK, _seconds(fetched_at) if fetched_at else now
            found.append(Outlinks(key, site, kind, seen_at, targets, set(targets.values())))
    for page in sorted(found, key=lambda page: page.seen_at):
        changes.replace(None, page)
    changes.apply_but_for_inbound(database)


def _judge(database: Database, pages: list[Row]) -> None:
    """As if the pages were fetched again, in the same order and with the same results."""
    records = sites.read(database, list({site for site, *_ in pages}))
    for site, url, is_indexed, status, error, fetched_at in sorted(pages, key=lambda page: page[-1]):
        if known := records.get(site):
            outcome = _outcome(database, UrlRecord(0, site, url), is_indexed, status, error)
            records[site] = judged(known, outcome, max(_seconds(fetched_at), known.last_seen or 0))
    sites.write(database, records.values())


def _outcome(database: Database, record: UrlRecord, is_indexed: bool, status: int | None, error: str | None) -> Outcome:
    if is_indexed:
        return Outcome(record, Ending.FETCHED)
    if error == Reason.REDIRECT and (target := target_of(record.url)):
        away = [
            Target("", key, "", site)
            for page in read_outlinks(database, [target.id]).values()
            for key, site in page.targets.items()
        ]
        return Outcome(record, Ending.REDIRECTED, targets=away)
    return Outcome(
        record, Ending.FAILED, _REASONS.get(error or "") or (Reason.of(status) if status else Reason.DOWNLOAD_ERROR)
    )


def _mark_unfetched(database: Database) -> None:
    forbidden = f"select site from frontier where reason = {Reason.FORBIDDEN.code}"
    database.query(
        f"update sites set state = {SiteState.FORBIDDEN} where state = {SiteState.UNTRIED} and id in ({forbidden})"
    )
    sites.mark_blocked(database, dict(database.query("select site, root from blocks where host = ''")))


def _keep_unheld(database: Database, edges: list[Row]) -> None:
    """Version 1 kept an edge after its last link was gone. It is put down to its site's `url`, until that is read."""
    records = sites.read(database, list({source for source, _ in edges}))
    changes = EdgeChanges()
    for source, group in groupby(edges, lambda edge: edge[0]):
        site = records.get(source) or SiteRecord(source, "")
        key = address.id if (address := target_of(site.url or f"http://{site.root}/")) else source
        old = read_outlinks(database, [key]).get(key)
        page = old or Outlinks(key, source, LINK, site.last_seen or int(database.now()), {})
        targets = {**page.targets, **{target: target for _, target in group}}
        changes.replace(old, page._replace(targets=targets, counted=set(targets.values())))
    changes.apply_but_for_inbound(database)

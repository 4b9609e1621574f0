"""The table `blocks`."""

from collections.abc import Iterable, Mapping

from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import id_within
from squicrawl.policy.blocks import Block, Blocklist
from squicrawl.store import purging, sites
from squicrawl.store.database import HIGHEST_ID, Database
from squicrawl.store.holdings import batches

_COLUMNS = "site, host, folder, root"


def edition(database: Database) -> int:
    return int(database.value("select number from editions where name = 'blocks'") or 0)


def _next_edition(database: Database) -> None:
    database.put("editions", "name, number", [("blocks", 1)], "(name) do update set number = editions.number + 1")


def read(database: Database, site: int | None = None) -> Blocklist:
    """All blocks, or those on one site."""
    own = "true" if site is None else f"site = {site}"
    whole = database.query(f"select site from blocks where {own} and host = ''")
    parts = database.query(f"select site, host, folder from blocks where {own} and host <> ''")
    return Blocklist([site for (site,) in whole], parts)


def names(database: Database, most: int = HIGHEST_ID) -> list[str]:
    """Each as `block` would take it."""
    sql = "select case when host = '' then root else host || folder end from blocks order by root, host, folder limit ?"
    return [name for (name,) in database.query(sql, most)]


def count(database: Database) -> int:
    return int(database.value("select count(*) from blocks"))


def block(database: Database, roots: Mapping[Block, str]) -> int:
    """Returns how many pages and entries were removed."""
    with database.transaction(is_long=True):
        database.lock_frontier()
        database.put("blocks", _COLUMNS, sorted((*block, root) for block, root in roots.items()))
        _next_edition(database)
        return purging.purge(database, Blocklist.of(roots))


def unblock(database: Database, blocks: list[Block]) -> list[Block]:
    """Returns those that were there."""
    wanted, stored = set(blocks), set[tuple[int, str, str]]()
    with database.transaction(is_long=True):
        database.lock_frontier()
        for batch in batches({block.site for block in blocks}):
            rows = database.query(f"delete from blocks where site in (?) returning {_COLUMNS}", batch)
            database.put("blocks", _COLUMNS, [row for row in rows if row[:3] not in wanted])
            sites.unmark_blocked(database, [site for site in batch if Block(site) in wanted])
            stored.update(row[:3] for row in rows)
        if lifted := [block for block in blocks if block in stored]:
            _next_edition(database)
            # Links to those places were not kept, so the next pass must read every page again to find them.
            database.query("update memos set notes = null where links is not null")
        return lifted


def purge_urls(database: Database, records: Iterable[UrlRecord], blocklist: Blocklist) -> None:
    """Remove the pages that a run stored while they were being blocked."""
    keys = [id_within(record.site, record.url) for record in records if blocklist.covers(record.site, record.url)]
    purging.remove_pages(database, keys)

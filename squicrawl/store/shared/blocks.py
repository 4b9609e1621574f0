"""The table `blocks`, for the `block` command and for the runs that must heed it."""

from collections.abc import Collection, Iterable, Iterator

from squicrawl.model.batching import batches
from squicrawl.model.urls import host_of, site_id
from squicrawl.policy.blocks import Block, Blocklist, names_above
from squicrawl.store.crawl import nearness
from squicrawl.store.database import HIGHEST_ID, SqlDatabase
from squicrawl.store.shared import sites
from squicrawl.store.upkeep import purging

_COLUMNS = ", ".join(Block._fields)


def version(database: SqlDatabase) -> int:
    """A number that rises with each change of the blocks."""
    return int(database.value("select number from editions where name = 'blocks'") or 0)


def _advance_version(database: SqlDatabase) -> None:
    database.put("editions", "name, number", [("blocks", 1)], "(name) do update set number = editions.number + 1")


def read(database: SqlDatabase) -> Blocklist:
    return Blocklist(_select(database))


def covering(database: SqlDatabase, url: str) -> Block | None:
    """A block that holds for this URL. It reads only those that might."""
    return Blocklist(_candidates_for(database, [host_of(url).removesuffix(".")])).covering(url)


def _select(database: SqlDatabase, clause: str = "", *parameters: object) -> list[Block]:
    return list(map(Block._make, database.query(f"select {_COLUMNS} from blocks {clause}", *parameters)))


def _candidates_for(database: SqlDatabase, hosts: Iterable[str]) -> Iterator[Block]:
    """The stored blocks that may cover these hosts."""
    for keys in batches(_possible_sites(hosts)):
        yield from _select(database, "where site in (?)", keys)


def _possible_sites(hosts: Iterable[str]) -> set[int]:
    """Each site that these hosts may have belonged to, under any Public Suffix List."""
    return set(map(site_id, {name for host in hosts for name in names_above(host)}))


def names(database: SqlDatabase, most: int = HIGHEST_ID) -> list[str]:
    return [block.name for block in _select(database, "order by root, host, path limit ?", most)]


def count(database: SqlDatabase) -> int:
    return int(database.value("select count(*) from blocks"))


def block(database: SqlDatabase, blocks: Collection[Block]) -> int:
    """Store these blocks, and remove what they cover. Returns how many pages and entries were removed."""
    with database.transaction(is_long=True):
        database.lock_frontier()
        database.put("blocks", f"site, {_COLUMNS}", sorted((block.site, *block) for block in blocks))
        _advance_version(database)
        nearness.ask_for_review(database)
        blocklist = Blocklist(blocks)
        # Pages that were stored under an older Public Suffix List may belong to a site with a shorter root.
        blocklist.touched |= _possible_sites(block.host or block.root for block in blocks)
        return purging.purge(database, blocklist)


def unblock(database: SqlDatabase, blocks: Collection[Block]) -> list[Block]:
    """Lift the stored blocks of these places, and return them."""
    wanted = {block.url for block in blocks}
    with database.transaction(is_long=True):
        database.lock_frontier()
        stored = _candidates_for(database, (block.host or block.root for block in blocks))
        lifted = sorted(block for block in stored if block.url in wanted)
        for block in lifted:
            sql = "delete from blocks where site = ? and host = ? and path = ?"
            database.query(sql, block.site, block.host, block.path)
        for keys in batches(block.site for block in lifted if not block.host):
            sites.unmark_blocked(database, keys)
        if lifted:
            _advance_version(database)
            # Links to those places were not kept, so the next pass must read every page again to find them.
            database.query("update memos set notes = null where links is not null")
        return lifted

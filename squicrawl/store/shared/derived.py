"""Update what is derived from the page records: the sites' records and the site graph. Each commit calls `update`."""

from collections.abc import Collection, Sequence

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.store.database import SqlDatabase
from squicrawl.store.keys import Key
from squicrawl.store.shared import graph, sites
from squicrawl.store.shared.pages import PageChange


def update(database: SqlDatabase, outcomes: Sequence[Outcome], changes: Collection[PageChange], now: int) -> None:
    site_changes = sites.save(database, outcomes, [change.after for change in changes], now)
    new_placeholders = sites.mark_placeholders(database, [change.after for change in site_changes])
    former_placeholders = [change.after.id for change in site_changes if change.is_recovery]
    graph.save(database, changes, _referrers(outcomes))
    graph.recount_from(database, new_placeholders + former_placeholders)
    graph.recount_to(database, [change.after.id for change in site_changes if change.is_move])


def _referrers(outcomes: Sequence[Outcome]) -> list[Key]:
    """The pages whose links have proved to redirect. They may now count for the sites where those end."""
    redirected = (outcome.record for outcome in outcomes if outcome.ending is Ending.REDIRECTED)
    return [(url.parent_site, url.parent) for url in redirected if url.parent and url.parent_site]

"""The table `links`: which sites link to which."""

from collections import Counter
from collections.abc import Sequence

from squicrawl.model.outcome import Outcome
from squicrawl.store.database import Database


def save(database: Database, outcomes: Sequence[Outcome]) -> None:
    roots, links = {}, set()
    for outcome in outcomes:
        for target in outcome.targets or ():
            if target.site != outcome.record.site:
                roots[target.site] = target.root
                links.add((outcome.record.site, target.site))
    inbound, now = (
        Counter(target for _, target in database.put_new("links", "source, target", sorted(links))),
        int(database.now()),
    )
    rows = [(site, roots[site], now, count) for site, count in inbound.items()]
    database.put(
        "sites", "id, root, first_seen, inbound", rows, "(id) do update set inbound = sites.inbound + excluded.inbound"
    )


def remove_site(database: Database, site: int) -> None:
    targets = [target for (target,) in database.query("delete from links where source = ? returning target", site)]
    database.query("update sites set inbound = inbound - 1 where id in (?)", targets)
    database.query("delete from links where target = ?", site)

"""The table `sites`: the record of each site."""

from collections.abc import Mapping, Sequence

from squicrawl.model.outcome import Outcome
from squicrawl.model.urls import path_of, root_at
from squicrawl.store.database import Database


def add(database: Database, roots: Mapping[int, str]) -> None:
    """Sites that were named."""
    now = int(database.now())
    database.put("sites", "id, root, first_seen", [(site, root, now) for site, root in roots.items()])


def describe(database: Database, outcomes: Sequence[Outcome]) -> None:
    """A site's title and feed are those of its home page, or until that is seen, of any page."""
    for is_home, first, second in ((False, "sites", "excluded"), (True, "excluded", "sites")):
        rows = {
            record.site: (record.site, root_at(record.url), 0, report.title, report.feed)
            for record, report in sorted(
                ((outcome.record, outcome.report) for outcome in outcomes if outcome.report),
                key=lambda pair: pair[1].feed is not None,
            )
            if (path_of(record.url) == "/") == is_home
        }
        both = ", ".join(f"{name} = coalesce({first}.{name}, {second}.{name})" for name in ("title", "feed"))
        database.put("sites", "id, root, first_seen, title, feed", [*rows.values()], f"(id) do update set {both}")

"""`export sites`: each site that is known. `since` keeps those first or last seen since."""

from collections.abc import Iterator, Sequence

from squicrawl.model.sites import SiteState
from squicrawl.model.text import timestamp
from squicrawl.store.database import Database
from squicrawl.store.directory import PAGE_COUNT
from squicrawl.store.exporting.base import Record, Selection, root_of_site, select_list
from squicrawl.store.holdings import knows_the_site

_FIELDS = (
    *("root", "title", "pages", "inbound", "first_seen", "feed"),
    *("url", "state", "moved_to", "language", "description", "last_seen", "nearness"),
)
_STATE_NAMES = {state.value: state.name.lower() for state in SiteState}


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: Database, selection: Selection) -> Iterator[Record]:
    pages = PAGE_COUNT
    condition = "true"
    if selection.since is not None:
        condition = f"(first_seen >= {selection.since} or last_seen >= {selection.since})"
    if selection.crawl is not None:
        pages = f"coalesce((select pages from queues where crawl = {selection.crawl} and site = sites.id), 0)"
        condition += f" and {knows_the_site(selection.crawl)}"
    columns = select_list(_FIELDS, pages=pages, moved_to=root_of_site("sites.moved_to"))
    for row in database.scan(columns, f"sites where {condition}", "id"):
        site = dict(zip(_FIELDS, row, strict=True))
        site["state"] = _STATE_NAMES[site["state"]]
        site["first_seen"] = timestamp(site["first_seen"])
        site["last_seen"] = site["last_seen"] and timestamp(site["last_seen"])
        site["nearness"] = site["nearness"] and round(site["nearness"], 4)
        yield site

"""The table `sites`: the record of each site, as `policy.states` judges it from requests and from page records."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from squicrawl.model.outcome import Outcome
from squicrawl.model.pages import PageRecord
from squicrawl.model.sites import SiteRecord, SiteState
from squicrawl.policy.placeholders import MIN_SITES, are_many
from squicrawl.policy.states import described, judged
from squicrawl.store import keys
from squicrawl.store.database import SqlDatabase
from squicrawl.store.shared import graph

_COLUMNS = ", ".join(SiteRecord.__struct_fields__)
_MAX_ROOTS_COMPARED = 100


class SiteChange(Struct, frozen=True, gc=False):
    """A site's record before and after a commit."""

    before: SiteRecord
    after: SiteRecord

    @property
    def is_recovery(self) -> bool:
        return self.before.state == SiteState.PLACEHOLDER and self.after.state == SiteState.ALIVE

    @property
    def is_move(self) -> bool:
        return self.before.moved_to != self.after.moved_to


def add(database: SqlDatabase, roots: Mapping[int, str]) -> None:
    """Give a row, and so a number, to each of these sites that has none."""
    known = keys.site_numbers(database, roots)
    now = int(database.now())
    rows = [(site, root, now) for site, root in roots.items() if site not in known]
    database.put("sites", "id, root, first_seen", rows)


def read(database: SqlDatabase, sites: Collection[int]) -> dict[int, SiteRecord]:
    rows = database.query(f"select {_COLUMNS} from sites where id in (?)", list(sites))
    return {row[0]: SiteRecord(*row) for row in rows}


def save(
    database: SqlDatabase, outcomes: Sequence[Outcome], pages: Collection[PageRecord], now: int
) -> list[SiteChange]:
    """Store what some requests, and the page records that they have revised, tell of their sites."""
    before = read(database, {outcome.record.site for outcome in outcomes} | {page.site for page in pages})
    after = dict(before)
    for outcome in outcomes:
        after[outcome.record.site] = judged(after[outcome.record.site], outcome, now)
    for page in pages:
        after[page.site] = described(after[page.site], page)
    changes = [SiteChange(before[key], site) for key, site in after.items() if site != before[key]]
    _write(database, [change.after for change in changes])
    return changes


def forget(database: SqlDatabase, sites: list[int], state: SiteState = SiteState.UNTRIED) -> None:
    """Keep nothing of what these sites have answered."""
    _write(database, [SiteRecord(site.id, site.root, state) for site in read(database, sites).values()])
    database.query("update sites set nearness = null where id in (?)", sites)


def mark_blocked(database: SqlDatabase, sites: list[int]) -> None:
    """Mark these sites as blocked. Only their names are kept."""
    forget(database, sites, SiteState.BLOCKED)
    graph.remove_sites(database, sites)
    database.query("update sites set inbound = 0, owner = null where id in (?)", sites)


def unmark_blocked(database: SqlDatabase, sites: list[int]) -> None:
    """Delete the rows of these blocked sites. A site gets a new one when a crawl next meets it."""
    database.query(f"delete from sites where id in (?) and state = {SiteState.BLOCKED}", sites)


def _write(database: SqlDatabase, records: list[SiteRecord]) -> None:
    rows = [(site.id, site.root, +site.state, *astuple(site)[3:]) for site in records]
    database.update("sites", "id", _COLUMNS.removeprefix("id, "), rows)


def _may_be_placeholder(site: SiteRecord) -> bool:
    return site.state == SiteState.ALIVE and site.template is not None and not site.is_varied


def mark_placeholders(database: SqlDatabase, changed: list[SiteRecord]) -> list[int]:
    """Where many sites show only the template of one of these, mark them all as placeholders. Returns those marked."""
    candidates = [site.id for site in changed if _may_be_placeholder(site)]
    if not candidates:
        return []
    shows_only = "template = {} and template is not null and not is_varied"
    common_templates = f"""
        select distinct template from sites s where id in (?)
        and exists (select 1 from sites where {shows_only.format("s.template")} limit 1 offset {MIN_SITES - 1})"""
    alike = shows_only.format("?")
    mark = f"update sites set state = {SiteState.PLACEHOLDER} where {alike} and state = {SiteState.ALIVE} returning id"
    marked = []
    for (template,) in database.query(common_templates, candidates):
        roots = database.query(f"select root from sites where {alike} limit {_MAX_ROOTS_COMPARED}", template)
        if are_many(root for (root,) in roots):
            marked += [site for (site,) in database.query(mark, template)]
    return marked

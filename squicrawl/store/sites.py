"""The table `sites`: the record of each site."""

from collections.abc import Iterable, Mapping, Sequence

from squicrawl.model.outcome import Outcome
from squicrawl.model.sites import SiteRecord, SiteState
from squicrawl.model.urls import root_at
from squicrawl.policy.placeholders import MIN_SITES, are_many
from squicrawl.policy.states import judged
from squicrawl.store import graph
from squicrawl.store.database import Database

_COLUMNS = ", ".join(SiteRecord._fields)
_UPDATE = "(id) do update set " + ", ".join(f"{name} = excluded.{name}" for name in SiteRecord._fields[2:])
_MAX_ROOTS_COMPARED = 100
_RECOVERY = (SiteState.PLACEHOLDER, SiteState.ALIVE)


def add(database: Database, roots: Mapping[int, str]) -> None:
    """Sites that were named."""
    now = int(database.now())
    database.put("sites", "id, root, first_seen", [(site, root, now) for site, root in roots.items()])


def read(database: Database, keys: list[int]) -> dict[int, SiteRecord]:
    rows = database.query(f"select {_COLUMNS} from sites where id in (?)", keys)
    return {row[0]: SiteRecord._make(row) for row in rows}


def write(database: Database, records: Iterable[SiteRecord]) -> None:
    now = int(database.now())
    database.put("sites", f"{_COLUMNS}, first_seen", [(*site, now) for site in records], _UPDATE)


def save(database: Database, outcomes: Sequence[Outcome]) -> None:
    """All that some requests tell of their sites, and of the links between sites."""
    now, before = int(database.now()), read(database, list({outcome.record.site for outcome in outcomes}))
    after = dict(before)
    for outcome in outcomes:
        key = outcome.record.site
        after[key] = judged(after.get(key) or SiteRecord(key, root_at(outcome.record.url)), outcome, now)
    changed = [site for key, site in after.items() if site != before.get(key)]
    write(database, changed)

    placeholders = _mark_placeholders(database, [site.id for site in changed if _may_be_placeholder(site)])
    graph.save(database, outcomes)
    pairs = [(before.get(site.id) or SiteRecord(site.id, site.root), site) for site in changed]
    recovered = [old.id for old, new in pairs if (old.state, new.state) == _RECOVERY]
    graph.recount_from(database, placeholders + recovered)
    graph.recount_to(database, [old.id for old, new in pairs if old.moved_to != new.moved_to])


def mark_blocked(database: Database, roots: Mapping[int, str]) -> None:
    """Of a blocked site, only the name is kept."""
    now, keys = int(database.now()), list(roots)
    database.query("delete from sites where id in (?)", keys)
    rows = [(site, root, now, SiteState.BLOCKED.value) for site, root in roots.items()]
    database.put("sites", "id, root, first_seen, state", rows)
    graph.remove_sites(database, keys)
    database.query("update sites set inbound = 0 where id in (?)", keys)


def unmark_blocked(database: Database, keys: list[int]) -> None:
    database.query(f"delete from sites where id in (?) and state = {SiteState.BLOCKED}", keys)


def _may_be_placeholder(site: SiteRecord) -> bool:
    return site.state == SiteState.ALIVE and site.template is not None and not site.is_varied


def _mark_placeholders(database: Database, candidates: list[int]) -> list[int]:
    """Returns the sites that are placeholders now, with the earlier ones of their kinds."""
    if not candidates:
        return []
    alike = "template = {} and template is not null and not is_varied"
    sql = f"""
        select distinct template from sites s where id in (?)
        and exists (select 1 from sites where {alike.format("s.template")} limit 1 offset {MIN_SITES - 1})"""
    marked = []
    for (template,) in database.query(sql, candidates):
        roots = database.query(
            f"select root from sites where {alike.format('?')} limit {_MAX_ROOTS_COMPARED}", template
        )
        if are_many(root for (root,) in roots):
            unmarked = f"{alike.format('?')} and state = {SiteState.ALIVE}"
            sql = f"update sites set state = {SiteState.PLACEHOLDER} where {unmarked} returning id"
            marked += [site for (site,) in database.query(sql, template)]
    return marked

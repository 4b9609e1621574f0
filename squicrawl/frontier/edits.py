"""Bring a crawl's stored URLs in line with arguments that have changed."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.model.batching import batches
from squicrawl.model.plan import Plan
from squicrawl.model.progress import progress
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Revisit, State, Tier, UrlRecord
from squicrawl.model.urls import Target
from squicrawl.policy.scope import FILTERED
from squicrawl.store.crawl import memos, urls

_FILTERS = ("scope", "depth", "allow", "deny", "site_pages")
_BATCH = 5000


class Edit(NamedTuple):
    """How a run's arguments differ from those of the crawl's last run. It is false if they do not."""

    added: set[Target]  # seeds
    removed: set[Target]
    has_new_filters: bool

    @classmethod
    def between(cls, before: Plan, plan: Plan) -> "Edit":
        old = {seed.target.id: seed.target for seed in before.seeds}
        new = {seed.target.id: seed.target for seed in plan.seeds}
        return cls(
            added={new[key] for key in new.keys() - old.keys()},
            removed={old[key] for key in old.keys() - new.keys()},
            has_new_filters=any(getattr(before, name) != getattr(plan, name) for name in _FILTERS),
        )

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.has_new_filters)


def apply_edit(context: Context, edit: Edit, before: Plan) -> None:
    """An edit of the seeds reads only the URLs of their sites. One of the filters reads all."""
    database = context.database
    crawl = context.run.crawl
    if longer_by := context.plan.interval - before.interval:
        urls.change_refresh(database, crawl, longer_by)
    removed = _with_redirects(context, edit.removed)
    added = _with_redirects(context, edit.added)
    if removed:
        _retire_seeds(context, removed)
    now = int(context.clock.now())
    for site in {seed.site for seed in added}:
        _store(context, ((url, _restored(url, now)) for url in urls.scan(database, crawl, site)))
    if edit.has_new_filters:
        _apply_filters(context, progress(urls.scan(database, crawl), "Applying the new filters, URLs read"))
    elif not context.scope.is_whole_web:
        edited_sites = {seed.site for seed in edit.added | edit.removed} | {seed.site for seed in added + removed}
        for site in edited_sites:
            _apply_filters(context, urls.scan(database, crawl, site))


def _retire_seeds(context: Context, removed: list[UrlRecord]) -> None:
    """Stop refreshing these seeds, and their sites too unless another seed is on them."""
    kept = _with_redirects(context, (seed.target for seed in context.plan.seeds))
    kept_ids = {seed.id for seed in kept}
    _store(context, ((seed, _retired(seed)) for seed in removed if seed.id not in kept_ids))
    for site in {seed.site for seed in removed} - {seed.site for seed in kept}:
        refreshed = filter(_is_refreshed, urls.scan(context.database, context.run.crawl, site))
        _store(context, ((url, _retired(url)) for url in refreshed))


def _with_redirects(context: Context, seeds: Iterable[Target]) -> list[UrlRecord]:
    """The stored records of these seeds, and of where they redirect to."""
    database = context.database
    crawl = context.run.crawl
    found: dict[int, UrlRecord] = {}
    keys = {seed.id for seed in seeds}
    while records := urls.get(database, crawl, keys - found.keys()):
        found |= records
        moved = [(record.site, key) for key, record in records.items() if record.reason is Reason.REDIRECT]
        keys = {key for onward in memos.links_of(database, crawl, moved).values() for key in onward}
    return list(found.values())


def _is_refreshed(record: UrlRecord) -> bool:
    return record.due is not None or (record.state is State.QUEUED and record.was_fetched)


def _retired(record: UrlRecord) -> UrlRecord:
    if record.state is State.QUEUED:
        record = replace(record, state=State.SKIPPED, reason=Reason.UNLISTED, tier=Tier.USUAL)
    return replace(record, revisit=Revisit.NEVER, due=None).noting(is_retired=True)


def _restored(record: UrlRecord, now: int) -> UrlRecord:
    if "is_retired" not in record.notes:
        return record
    return replace(record, revisit=Revisit.USUAL, due=now).noting(is_retired=None)


def _apply_filters(context: Context, records: Iterable[UrlRecord]) -> None:
    def filtered(record: UrlRecord) -> UrlRecord:
        reason = context.scope.refusal(record)
        if reason is record.reason:
            return record
        return replace(record, state=State.SKIPPED if reason else State.QUEUED, reason=reason, tier=Tier.USUAL)

    undecided = (record for record in records if record.state is State.QUEUED or record.reason in FILTERED)
    _store(context, ((record, filtered(record)) for record in undecided))


def _store(context: Context, pairs: Iterable[tuple[UrlRecord, UrlRecord]]) -> None:
    """Each pair is a stored record and what it is to be."""
    different = ((stored, record) for stored, record in pairs if record is not stored)
    for batch in batches(different, _BATCH):
        changes = Changes(context)
        for stored, record in batch:
            changes.revise(stored, record)
        changes.write()

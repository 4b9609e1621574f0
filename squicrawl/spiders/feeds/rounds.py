"""A run's round of the list: it queues the listed URLs at its start, and at its end accounts for the unanswered."""

import time
from collections.abc import Sequence

from squicrawl.engine.run import Run
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, Revisit, State, Tier, UrlRecord
from squicrawl.model.urls import root_at, site_of
from squicrawl.policy.ranking import SEED_RANK
from squicrawl.spiders.feeds import health
from squicrawl.spiders.feeds.notes import Own, Role, own_of
from squicrawl.store import feeds, urls
from squicrawl.store.feeds import Source, Update

PUT_OFF = "put off by its site"


class Round:
    def __init__(self, run: Run) -> None:
        self._run, self._database, self._crawl = run, run.database, run.context.run.crawl
        self._sync, self._clock = run.frontier.sync, run.context.clock
        self.version = f"{run.context.run.id:09}"  # a URL offered with this is fetched again, but only once in this run
        self._began = self._clock.now()

    def begin(self, seeds: Sequence[Source]) -> None:
        if self._has_fellow_workers:
            return
        deny = self._run.plan.deny
        with self._database.transaction():
            feeds.set_seeds(self._database, self._crawl, seeds)
            sources = feeds.of_crawl(self._database, self._crawl)
            for source in sources:
                if not source.is_listed and not source.is_retired:
                    self._retire(source)
                if source.deny != deny:  # a 304 would not bring the entries that were left out
                    feeds.forget_validators(self._database, self._crawl, [source.polled, source.read_from or source.id])
                self._update(source, source._replace(is_retired=not source.is_listed, deny=deny))
        self._poll([source for source in sources if source.is_listed])
        self._sync.sync()

    def _poll(self, listed: list[Source]) -> None:
        listed_ids = {source.id for source in listed}
        due = [source for source in listed if health.is_due(source, self._began)]
        stored = urls.get(self._database, self._crawl, {key for source in due for key in (source.id, source.polled)})
        for source in due:
            # Where it has moved to a URL that is listed too, that one is read in its own right.
            moved = None if source.polled in listed_ids else stored.get(source.polled)
            self._queue(moved or stored.get(source.id) or UrlRecord(source.id, site_of(source.url), source.url), source)

    def _queue(self, record: UrlRecord, source: Source) -> None:
        """Queue it ahead of all else. A URL that was waiting for a retry keeps its count of tries."""
        notes = Notes(is_listed=True, version=self.version, own=dict(Own(role=Role.SOURCE, source=source.id)))
        tries = record.notes.get("tries") if record.state is State.QUEUED else None
        record = record._replace(tier=Tier.DUE, revisit=Revisit.NEVER, due=None, spacing=0.0, notes=notes).noting(
            tries=tries, twin=record.notes.get("twin"), crashes=record.notes.get("crashes")
        )
        link = self._run.frontier.judge(record, root_at(record.url), SEED_RANK)
        self._sync.revise(link.record)
        self._sync.add_link(link)  # for one that the frontier has dropped

    def _retire(self, source: Source) -> None:
        """Drop what is still to be fetched for it. Should it be listed again, its documents are read anew."""
        sites = {site_of(source.url), site_of(source.address)}
        records = (record for site in sites for record in urls.scan(self._database, self._crawl, site))
        its_own = [record for record in records if own_of(record).get("source", record.id) == source.id]
        for record in its_own:
            if record.state is State.QUEUED or record.due is not None or record.id == source.id:
                self._sync.revise(
                    record._replace(state=State.SKIPPED, reason=Reason.UNLISTED, tier=Tier.USUAL, due=None)
                )
        for site in filter(None, map(self._run.frontier.active.sites.get, sites)):
            site.urls = []  # to be loaded again
            self._run.frontier.active.refile(site, time.monotonic())
        feeds.forget_validators(self._database, self._crawl, [record.id for record in its_own])
        self._update(source, health.sound(source))

    def end(self) -> None:
        """The spider never hears of a request that is not made, as when robots.txt forbids it."""
        if self._has_fellow_workers:
            return
        with self._database.transaction():
            sources = feeds.of_crawl(self._database, self._crawl)
            due = [source for source in sources if source.is_listed and health.is_due(source, self._began)]
            records = urls.get(self._database, self._crawl, [source.awaited or source.polled for source in due])
            for source in due:
                if error := _why_unanswered(records.get(source.awaited or source.polled), source):
                    self._update(source, health.failing(source, error, self._clock.now()))

    @property
    def _has_fellow_workers(self) -> bool:
        """The first of them begins the round, and the last ends it."""
        return any(other.crawl == self._crawl for other in self._sync.other_runs)

    def _update(self, before: Source, after: Source) -> None:
        Update.save(self._database, self._crawl, Update.between(before, after))


def _why_unanswered(record: UrlRecord | None, source: Source) -> str | None:
    if record is None:
        return Reason.BLOCKED
    if record.state is State.QUEUED:
        return source.error if source.failing_since else PUT_OFF
    is_unheard = record.state is State.SKIPPED or source.awaited
    return record.reason if is_unheard and record.reason is not Reason.UNLISTED else None

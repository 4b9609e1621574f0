"""A round is one poll of each listed URL that is due. The spider begins one with each run, and ends it with the run."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from squicrawl.engine.run import Run
from squicrawl.model.feeds import Subscription
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, Revisit, State, Tier, UrlRecord
from squicrawl.model.urls import root_at, site_of
from squicrawl.policy import polling
from squicrawl.policy.ranking import SEED_RANK
from squicrawl.spiders.feeds.purposes import ForPoll, purpose_of
from squicrawl.store.crawl import memos, urls
from squicrawl.store.feeds import feeds


class Round:
    """Queues the polls that are due, and at the end accounts for those that got no answer.

    Of several workers on one crawl, the first begins the round and the last ends it.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._database = run.database
        self._crawl = run.context.run.crawl
        self._frontier = run.frontier
        self._began = run.context.clock.now()
        # The frontier fetches a known URL again when it is offered with a later version. Versions are compared as text.
        self.version = f"{run.context.run.id:09}"

    def begin(self, seeds: Sequence[Subscription]) -> None:
        if self._has_other_workers:
            return
        with self._database.transaction():
            feeds.set_seeds(self._database, self._crawl, seeds)
            subscriptions = feeds.of_crawl(self._database, self._crawl)
            for subscription in subscriptions:
                self._apply_edits(subscription)
        self._queue_polls([subscription for subscription in subscriptions if subscription.is_listed])
        self._frontier.sync.sync()

    def end(self) -> None:
        """Record a failure for each poll that was never sent, as when robots.txt forbids it. No callback ran for it."""
        if self._has_other_workers:
            return
        with self._database.transaction():
            due = self._due(feeds.of_crawl(self._database, self._crawl))
            last_asked = [each.poll.awaited or each.poll.url_id for each in due]
            records = urls.get(self._database, self._crawl, last_asked)
            for subscription, url_id in zip(due, last_asked, strict=True):
                if error := polling.why_unanswered(subscription.poll, records.get(url_id)):
                    poll = polling.after_failure(subscription.poll, error, self._run.context.clock.now())
                    self._save(subscription, subscription._replace(poll=poll))

    @property
    def _has_other_workers(self) -> bool:
        return any(other.crawl == self._crawl for other in self._frontier.transaction.other_runs)

    def _due(self, subscriptions: Sequence[Subscription]) -> list[Subscription]:
        return [each for each in subscriptions if each.is_listed and polling.is_due(each.poll, self._began)]

    def _apply_edits(self, subscription: Subscription) -> None:
        """Act on any change of the list or of `deny` since the last run. An unlisted subscription is retired once."""
        poll = subscription.poll
        deny = self._run.plan.deny
        if not subscription.is_listed and not subscription.is_retired:
            self._drop_urls_of(subscription)
            poll = polling.after_success(poll, poll.url_id)  # should it be listed again, it is asked at once
        if subscription.deny != deny:  # a 304 would not bring the entries that were left out
            memos.forget_validators(self._database, self._crawl, [poll.url_id, subscription.read_from or poll.url_id])
        edited = subscription._replace(is_retired=not subscription.is_listed, deny=deny, poll=poll)
        self._save(subscription, edited)

    def _drop_urls_of(self, subscription: Subscription) -> None:
        """Drop what is still to be fetched for it. Should it be listed again, its documents are read anew."""
        sites = {site_of(subscription.url), site_of(subscription.address)}
        records = (record for site in sites for record in urls.scan(self._database, self._crawl, site))
        its_own = [record for record in records if purpose_of(record).source == subscription.id]
        for record in its_own:
            if record.state is State.QUEUED or record.due is not None or record.id == subscription.id:
                dropped = replace(record, state=State.SKIPPED, reason=Reason.UNLISTED, tier=Tier.USUAL, due=None)
                self._frontier.pending.add_revision(dropped)
        active = self._frontier.active
        for site in filter(None, map(active.sites.get, sites)):
            active.unload_urls(site, time.monotonic())
        memos.forget_validators(self._database, self._crawl, [record.id for record in its_own])

    def _queue_polls(self, listed: Sequence[Subscription]) -> None:
        listed_ids = {subscription.id for subscription in listed}
        due = self._due(listed)
        url_ids = {each.id for each in due} | {each.poll.url_id for each in due}
        stored = urls.get(self._database, self._crawl, url_ids)
        for subscription in due:
            record = (
                stored.get(polling.url_to_ask(subscription, listed_ids))
                or stored.get(subscription.id)
                or UrlRecord(subscription.id, site_of(subscription.url), subscription.url)
            )
            self._queue(record, subscription)

    def _queue(self, record: UrlRecord, subscription: Subscription) -> None:
        """Queue it ahead of all else. A URL that was waiting for a retry keeps its count of tries."""
        notes = Notes(is_listed=True, version=self.version, own=ForPoll(subscription.id).as_notes())
        fresh = replace(record, tier=Tier.DUE, revisit=Revisit.NEVER, due=None, spacing=0.0, notes=notes)
        fresh = fresh.noting(
            tries=record.notes.get("tries") if record.state is State.QUEUED else None,
            twin=record.notes.get("twin"),
            crashes=record.notes.get("crashes"),
        )
        link = self._frontier.check_and_admit(fresh, root_at(fresh.url), SEED_RANK)
        # The revision takes effect if the URL is stored already, and the link if it is not.
        self._frontier.pending.add_revision(link.record)
        self._frontier.pending.add_link(link)

    def _save(self, before: Subscription, after: Subscription) -> None:
        feeds.update(self._database, self._crawl, before, after)

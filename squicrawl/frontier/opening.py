"""Begin a run: of a new crawl, or of one that is resumed, edited, or ready for a new pass."""

import logging

from squicrawl.frontier import nearness
from squicrawl.frontier.clock import JUMP, SharedClock
from squicrawl.frontier.context import Context
from squicrawl.frontier.edits import Edit, apply_edit
from squicrawl.frontier.revisits import requeue_for_new_run
from squicrawl.model.errors import AlreadyRunning
from squicrawl.model.plan import Plan
from squicrawl.model.runs import Opening
from squicrawl.policy.manners import Manners
from squicrawl.policy.pacing import Pacer
from squicrawl.policy.ranking import ranking_for
from squicrawl.policy.scope import Scope
from squicrawl.seeds.arguments import make_plan
from squicrawl.store import crawls, roles, runs, waits
from squicrawl.store.database import Database

logger = logging.getLogger(__name__)


def open_run(database: Database, plan: Plan, scope: Scope, manners: Manners, job: str | None) -> Context:
    with database.transaction(is_long=True):
        database.lock_frontier()
        now = database.now()
        if (ahead := runs.last_seen(database) - now) > JUMP and not database.takes_workers:  # the clock was set back
            waits.shift(database, -ahead)
        living = runs.living(database, now, manners.delay)
        known = crawls.meant_by(database, plan)
        crawl = known or crawls.create(database, plan)
        if not known and not plan.crawl and len(crawls.select(database, "spider = ?", plan.spider)) > 1:
            logger.info("This is a new crawl, %s: no earlier one has these seeds and arguments.", crawl.name)
        before = make_plan(plan.spider, crawl.arguments) if crawl.arguments != plan.arguments() else plan
        edit = Edit.between(before, plan)
        workers = [run for run in living if run.crawl == crawl.id]
        is_edit = bool(edit) or before.order != plan.order
        if workers and (is_edit or not database.takes_workers):
            raise AlreadyRunning(_refusal(crawl.name, workers[0], is_edit))
        opening = _opening(known, edit)
        if opening is Opening.NEW_PASS:
            crawls.begin_pass(database, crawl.id, manners.delay)
        crawls.reopen(database, crawl, plan)
        roles.save_list(database, crawl.id, plan)
        pass_ = crawl.pass_ + (opening is Opening.NEW_PASS)
        run = runs.RunRecord(runs.begin(database, plan.spider, job, crawl.id, pass_), crawl.id, pass_, opening)
        ranking, pacer = ranking_for(plan, crawl.model), Pacer(manners.delay)
        context = Context(database, run, plan, scope, manners, ranking, pacer, SharedClock(database))
        scope.follow_seeds(crawls.share_redirects(database, crawl.id, {}))
        apply_edit(context, edit, before)
        nearness.begin(context, edit, before)
        if not workers:
            requeue_for_new_run(context)
        for name, until in waits.rests(database).items():
            pacer.pause(name, context.clock.to_steady(until))
        runs.heartbeat(database, run.id, database.now(), 0)  # an edit may have taken long
        database.show_alive(run.id)
    return context


def _opening(known: crawls.Crawl | None, edit: Edit) -> Opening:
    if known is None:
        return Opening.NEW
    return Opening.EDITED if edit else Opening.NEW_PASS if known.is_finished else Opening.RESUMED


def _refusal(name: str, run: runs.OtherRun, is_edit: bool) -> str:
    holder = f"run {run.id} (process {run.process}{f', job {run.job}' if run.job else ''})"
    return f"the crawl {name} is in use: {holder} is still running{'; stop it to edit the crawl' * is_edit}"

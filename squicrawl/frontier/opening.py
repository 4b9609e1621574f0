"""Begin a run: of a new crawl, or of one that is resumed, edited, or ready for a new pass."""

import logging

from squicrawl.frontier import nearness
from squicrawl.frontier.backlog import Backlog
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
from squicrawl.store.crawl import crawls, roles, runs
from squicrawl.store.database import SqlDatabase
from squicrawl.store.shared import waits

logger = logging.getLogger(__name__)


def open_run(database: SqlDatabase, plan: Plan, scope: Scope, manners: Manners, job: str | None) -> Context:
    """In one transaction, so that a kill leaves the crawl as it was. `job` is Scrapyd's id for the run."""
    with database.transaction(is_long=True):
        database.lock_frontier()
        _allow_for_a_clock_set_back(database)
        living = runs.end_dead_runs(database, database.now(), manners.delay)

        known = crawls.find_for_plan(database, plan)
        crawl = known or _create_crawl(database, plan)
        last_plan = plan if crawl.arguments == plan.arguments() else make_plan(plan.spider, crawl.arguments)
        edit = Edit.between(last_plan, plan)
        workers = [run for run in living if run.crawl == crawl.id]
        is_edit = bool(edit) or last_plan.order != plan.order
        if workers and (is_edit or not database.takes_workers):
            raise _already_running(crawl.name, workers[0], is_edit)

        opening = _opening(known, edit)
        pass_ = crawl.pass_
        if opening is Opening.NEW_PASS:
            crawls.begin_pass(database, crawl.id, manners.delay)
            pass_ += 1
        crawls.reopen(database, crawl, plan)
        roles.save_list(database, crawl.id, plan)
        run_id = runs.begin(database, plan.spider, job, crawl.id, pass_)
        run = runs.RunRecord(run_id, crawl.id, pass_, opening)

        ranking = ranking_for(plan, crawl.model)
        pacer = Pacer(manners.delay)
        context = Context(database, run, plan, scope, manners, ranking, pacer, SharedClock(database))
        scope.follow_seeds(crawls.share_redirects(database, crawl.id, {}))
        Backlog(context).enter_all()  # what a killed run has left
        apply_edit(context, edit, last_plan)
        nearness.begin(context, edit, last_plan)
        if not workers:
            requeue_for_new_run(context)
        for name, until in waits.pauses(database).items():
            pacer.pause(name, context.clock.to_steady(until))
        runs.heartbeat(database, run.id, database.now(), 0)  # an edit may have taken long
        database.register_run(run.id)
    return context


def _allow_for_a_clock_set_back(database: SqlDatabase) -> None:
    """Or every stored wait would last that much longer. Workers go by their server's clock."""
    set_back_by = runs.last_seen(database) - database.now()
    if set_back_by > JUMP and not database.takes_workers:
        waits.shift(database, -set_back_by)


def _create_crawl(database: SqlDatabase, plan: Plan) -> crawls.Crawl:
    has_others = bool(crawls.select(database, "spider = ?", plan.spider))
    crawl = crawls.create(database, plan)
    if has_others and not plan.crawl:  # the user may have meant one of those
        logger.info("This is a new crawl, %s: no earlier one has these seeds and arguments.", crawl.name)
    return crawl


def _opening(known: crawls.Crawl | None, edit: Edit) -> Opening:
    if known is None:
        return Opening.NEW
    if edit:
        return Opening.EDITED
    return Opening.NEW_PASS if known.is_finished else Opening.RESUMED


def _already_running(name: str, run: runs.OtherRun, is_edit: bool) -> AlreadyRunning:
    job = f", job {run.job}" if run.job else ""
    advice = "; stop it to edit the crawl" if is_edit else ""
    holder = f"run {run.id} (process {run.process}{job})"
    return AlreadyRunning(f"the crawl {name} is in use: {holder} is still running{advice}")

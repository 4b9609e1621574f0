"""What the parts of a frontier share. It is fixed for the whole of a run."""

from typing import NamedTuple

from squicrawl.frontier.clock import SharedClock
from squicrawl.model.plan import Plan
from squicrawl.policy.manners import Manners
from squicrawl.policy.pacing import Pacer
from squicrawl.policy.ranking import Ranking
from squicrawl.policy.scope import Scope
from squicrawl.store.crawl.runs import RunRecord
from squicrawl.store.database import SqlDatabase


class Context(NamedTuple):
    """`opening.open_run` makes it, and each part of the frontier is given it."""

    database: SqlDatabase
    run: RunRecord
    plan: Plan
    scope: Scope
    manners: Manners
    ranking: Ranking
    pacer: Pacer
    clock: SharedClock

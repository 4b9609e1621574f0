"""The table `crawls`: finding the crawl that a command means, and beginning a pass."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from squicrawl.model.errors import BadArgument
from squicrawl.model.plan import FILTERS, Plan
from squicrawl.model.records import Revisit, State
from squicrawl.model.runs import RunState
from squicrawl.model.secrets import with_secrets_masked
from squicrawl.model.sites import Lane, QueueStatus
from squicrawl.model.text import printable
from squicrawl.policy.manners import HORIZON
from squicrawl.store.crawl import tallies
from squicrawl.store.database import SqlDatabase

_NAMES_SHOWN = 10
_COLUMNS = "id, name, spider, key is null, pass, finished, model, arguments"
# A crawl that has done nothing but fail, as one with a mistyped seed has, comes after all others.
_LATEST_FIRST = f"""order by
    exists (select 1 from runs where crawl = crawls.id and (indexed > 0 or state <> {RunState.FAILED})) desc,
    coalesce((select max(id) from runs where crawl = crawls.id), 0) desc"""


class Crawl(NamedTuple):
    """A row of `crawls`."""

    id: int
    name: str
    spider: str
    is_named: bool  # by the user
    pass_: int
    is_finished: bool
    model: str | None  # JSON: what it has learnt of which links lead to new sites
    arguments: dict[str, Any]

    def has_user_arguments(self, digest: str) -> bool:
        """Whether the user's own arguments are this crawl's. One from an earlier release adopts its next run's."""
        return bool(self.arguments.get("own_digest", digest) == digest)

    @property
    def public_seeds(self) -> list[str]:
        """The seeds as they may be shown, with any keys in them masked."""
        return [with_secrets_masked(seed) for seed in self.arguments["seed"]]

    @property
    def public_arguments(self) -> dict[str, Any]:
        """The arguments that may be shown: without the digest of the user's own, and with secrets in seeds masked."""
        arguments = {name: value for name, value in self.arguments.items() if name != "own_digest"}
        return arguments | {"seed": self.public_seeds}


def select(database: SqlDatabase, condition: str = "true", *parameters: Any) -> list[Crawl]:
    """The crawls that meet a condition. The first is the one that ran last, which a command means by default."""
    rows = database.query(f"select {_COLUMNS} from crawls where {condition} {_LATEST_FIRST}", *parameters)
    return [Crawl._make((*row[:-1], json.loads(row[-1]))) for row in rows]


def named(database: SqlDatabase, name: str) -> Crawl | None:
    return next(iter(select(database, "name = ?", name)), None)


def required(database: SqlDatabase, name: str) -> Crawl:
    """The crawl that a user has asked for by name."""
    if crawl := named(database, printable(name)):
        return crawl
    names = [crawl.name for crawl in select(database)]
    choice = f"choose from {', '.join(names[:_NAMES_SHOWN])}" if names else f"{database.name} holds none"
    if len(names) > _NAMES_SHOWN:
        choice += f" and {len(names) - _NAMES_SHOWN:,} more"
    raise BadArgument(f"there is no crawl named {name!r}; {choice}")


def latest(database: SqlDatabase, spider: str, user_arguments_digest: str) -> Crawl | None:
    """The spider's crawl that ran last, preferring one that has these arguments of the user's own."""
    every = select(database, "spider = ?", spider)
    matching = [crawl for crawl in every if crawl.has_user_arguments(user_arguments_digest)]
    return next(iter(matching or every), None)


def find_for_plan(database: SqlDatabase, plan: Plan) -> Crawl | None:
    """The stored crawl that a run goes on with, if there is one."""
    if plan.crawl:
        return _named_by(database, plan.crawl, plan)
    candidates = _unnamed_candidates(database, plan)
    return next((crawl for crawl in candidates if crawl.has_user_arguments(plan.user_arguments_digest)), None)


def _named_by(database: SqlDatabase, name: str, plan: Plan) -> Crawl | None:
    crawl = named(database, name)
    if crawl is None:
        return None
    if crawl.spider != plan.spider:
        raise BadArgument(f"the crawl {name!r} belongs to the spider {crawl.spider}; choose another name")
    keywords = crawl.arguments.get("keywords")
    if keywords != plan.keywords:
        raise BadArgument(f"the crawl {name!r} hunts for {keywords!r}; for other keywords choose another name")
    return crawl


def _unnamed_candidates(database: SqlDatabase, plan: Plan) -> Iterator[Crawl]:
    """Those with the plan's filters, and its seed file, or else its seeds, or else its seeds typed another way."""
    seeds = {_without_scheme_or_www(seed.target.url) for seed in plan.seeds}
    with_same_file = select(database, "file_key = ?", plan.file_key) if plan.file_key else []
    for crawl in with_same_file:
        if not seeds.isdisjoint(map(_without_scheme_or_www, crawl.arguments["seed"])):
            yield crawl
    yield from select(database, "key = ?", plan.key)
    arguments = plan.arguments()
    for crawl in select(database, "spider = ? and key is not null", plan.spider):
        has_same_filters = all(crawl.arguments.get(name) == arguments.get(name) for name in FILTERS)
        if has_same_filters and _are_same_seeds(crawl.arguments["seed"], arguments["seed"]):
            yield crawl


def _are_same_seeds(first: list[str], second: list[str]) -> bool:
    """A seed that was typed with no scheme is the same as one with either."""
    first_schemes = _schemes_by_address(first)
    second_schemes = _schemes_by_address(second)
    if first_schemes.keys() != second_schemes.keys():
        return False
    pairs = ((scheme, second_schemes[address]) for address, scheme in first_schemes.items())
    return all(one == other or not one or not other for one, other in pairs)


def _schemes_by_address(seeds: list[str]) -> dict[str, str]:
    """Each seed's scheme, which may be empty, by the rest of the seed."""
    return {_without_scheme(seed): seed.removesuffix(_without_scheme(seed)) for seed in seeds}


def _without_scheme(seed: str) -> str:
    return seed.removeprefix("https://").removeprefix("http://")


def _without_scheme_or_www(seed: str) -> str:
    return _without_scheme(seed).removeprefix("www.")


def create(database: SqlDatabase, plan: Plan) -> Crawl:
    """A crawl that was given no name gets one such as `links-3`, and the keys by which a later run finds it."""
    sql = "insert into crawls (name, spider, key, file_key, arguments) values (?, ?, ?, ?, ?) returning id"
    keys = (None, None) if plan.crawl else (plan.key, plan.file_key)
    crawl_id = database.value(sql, plan.crawl or "", plan.spider, *keys, json.dumps(plan.arguments()))
    if not plan.crawl:
        name = f"{plan.spider}-{crawl_id}"
        while named(database, name):  # the user has given that name to another
            name += "a"
        database.query("update crawls set name = ? where id = ?", name, crawl_id)
    return select(database, "id = ?", crawl_id)[0]


def reopen(database: SqlDatabase, crawl: Crawl, plan: Plan) -> None:
    """Store the arguments of the run that is beginning."""
    keys = (None, None) if crawl.is_named else (plan.key, plan.file_key)
    sql = "update crawls set key = ?, file_key = coalesce(?, file_key), arguments = ?, finished = false where id = ?"
    database.query(sql, *keys, json.dumps(plan.arguments()), crawl.id)


def begin_pass(database: SqlDatabase, crawl: int, delay: float) -> None:
    """Queue again every URL that would fall due some day.

    A site so slow that each run gets one page of it is left out, until it has finished its last pass.
    """
    too_slow = f"""
        select site from queues join sites on number = site_number
        where crawl = {crawl} and status > 0 and (delay > {HORIZON} or {delay} > {HORIZON})"""
    will_fall_due = f"""
        crawl = ? and revisit <> {Revisit.NEXT_RUN} and due is not null
        and site not in ({too_slow})"""
    changes = tallies.Tallies()
    changes.subtract(tallies.of_urls(database, will_fall_due, crawl))
    requeued = -changes.total()
    changes[State.QUEUED, None] += requeued
    tallies.add(database, crawl, changes)
    database.query(
        f"update frontier set state = {State.QUEUED}, reason = null, due = null where {will_fall_due}", crawl
    )
    queued = f"""
        from frontier f
        where f.crawl = queues.crawl and f.site_number = queues.site_number and state = {State.QUEUED}"""
    sql = f"""
        update queues set queued = (select count(*) {queued}), priority = (select max(priority) {queued}) + standing,
            lane = {Lane.KNOWN}, status = case when status > 0 then status else {QueueStatus.FREE} end
        where crawl = ? and exists (select 1 {queued})"""
    database.query(sql, crawl)
    database.query("update crawls set pass = pass + 1 where id = ?", crawl)


def finish(database: SqlDatabase, crawl: int, pass_: int) -> None:
    database.query("update crawls set finished = true where id = ? and pass = ?", crawl, pass_)


def share_redirects(database: SqlDatabase, crawl: int, ours: dict[str, str]) -> dict[str, str]:
    """Store where this run's seeds have led, and return that together with what other runs have stored."""
    stored: dict[str, str] = json.loads(database.value("select redirects from crawls where id = ?", crawl))
    if ours.items() - stored.items():
        database.query("update crawls set redirects = ? where id = ?", json.dumps(stored | ours), crawl)
    return stored | ours


def save_model(database: SqlDatabase, crawl: int, model: str | None) -> None:
    """What the crawl has learnt of which links lead to new sites. None keeps what is stored."""
    database.query("update crawls set model = coalesce(?, model) where id = ?", model, crawl)

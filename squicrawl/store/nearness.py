"""The table `nearness`: the graph that a crawl with `order=near` has seen."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields
from operator import attrgetter

from squicrawl.model.sites import Lane
from squicrawl.policy.likeness import Words
from squicrawl.policy.nearness import Node
from squicrawl.store.database import Database
from squicrawl.store.packing import pack_ids, unpack_ids

_NAMES = [field.name for field in fields(Node)]
_COLUMNS, _plain_cells = ", ".join(_NAMES), attrgetter(*_NAMES[:-2])  # the last two are packed
_SAMPLE = "nearness where crawl = ? and words is not null"


def get(database: Database, crawl: int, sites: Collection[int]) -> list[Node]:
    rows = database.query(f"select {_COLUMNS} from nearness where crawl = ? and site in (?)", crawl, list(sites))
    return [Node(*row[:-2], unpack_ids(row[-2]), unpack_ids(row[-1])) for row in rows]  # type: ignore[call-arg]


def put(database: Database, crawl: int, nodes: Iterable[Node]) -> None:
    rows = [(crawl, *_plain_cells(node), pack_ids(node.targets), pack_ids(node.sources)) for node in nodes]
    database.replace("nearness", "crawl, site", ", ".join(_NAMES[1:]), rows)


def count_sample(database: Database, crawl: int) -> Counter[bool]:
    """By whether they are seeds."""
    return Counter(dict(database.query(f"select is_seed, count(*) from {_SAMPLE} group by is_seed", crawl)))


def sample(database: Database, crawl: int) -> dict[int, Words]:
    return {site: words.split() for site, words in database.query(f"select site, words from {_SAMPLE}", crawl)}


def add_to_sample(database: Database, crawl: int, texts: Mapping[int, Words]) -> None:
    for site, words in texts.items():
        database.query("update nearness set words = ? where crawl = ? and site = ?", " ".join(words), crawl, site)


def publish(database: Database, verdicts: Mapping[int, float]) -> None:
    """Set `sites.nearness`."""
    by_value: dict[float, list[int]] = defaultdict(list)
    for site, nearness in verdicts.items():
        by_value[round(nearness, 2)].append(site)
    for nearness, sites in by_value.items():
        database.query("update sites set nearness = ? where id in (?)", nearness, sites)


def clear(database: Database, crawl: int, priority: int, but_for: Collection[int]) -> None:
    """Forget the graph, and put the sites back to one priority."""
    database.query("delete from nearness where crawl = ?", crawl)
    sql = f"""
        update queues set lane = {Lane.KNOWN}, priority = ?, standing = ?, is_near = false
        where crawl = ? and lane != {Lane.REFRESH} and not site in (?)"""
    database.query(sql, priority, priority, crawl, list(but_for))


def seeds(database: Database, crawl: int) -> set[int]:
    """With the sites that they redirect to."""
    return {site for (site,) in database.query("select site from frontier where crawl = ? and depth = 0", crawl)}


def sites_read(database: Database, crawl: int) -> Iterator[int]:
    return (site for (site,) in database.scan("site", "queues where crawl = ? and pages > 0", "site", crawl))


def linked(database: Database, site: int) -> list[int]:
    """By the graph of all crawls."""
    return [target for (target,) in database.query("select target from links where source = ?", site)]

"""What the report shows of a crawl. Each result is bounded, however large the crawl."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

from squicrawl.model.reasons import TRAPS, Reason
from squicrawl.store.database import Database
from squicrawl.store.packing import unpack_ids


@dataclass(slots=True)
class BrokenLink:
    url: str
    reason: str
    holders: list[str]  # some of the pages that link to it
    holder_count: int


def sites_over_time(database: Database, steps: int = 200) -> list[tuple[float, int]]:
    """(time, sites known by then)"""
    first, last = database.query("select min(first_seen), max(first_seen) from sites")[0]
    if first is None:
        return []
    step = (last - first) // steps + 1
    rows = database.query(f"select (first_seen - {first}) / {step}, count(*) from sites group by 1 order by 1")
    totals = accumulate(count for _, count in rows)
    return [(first, 0), *((first + (row[0] + 1) * step, total) for row, total in zip(rows, totals, strict=True))]


def links_among(database: Database, sites: list[int]) -> list[tuple[int, int]]:
    return database.query("select source, target from links where source in (?) and target in (?)", sites, sites)


def broken_links(database: Database, crawl: int, most: int, holders_each: int = 3) -> list[BrokenLink]:
    sql = f"""
        select id, url, reason from frontier
        where crawl = ? and state = 2 and reason not in ({Reason.REDIRECT.code}, {Reason.NOT_A_PAGE.code}) limit ?"""
    broken = {key: (url, Reason.of(reason)) for key, url, reason in database.query(sql, crawl, 20 * most)}
    holders: dict[int, list[int]] = defaultdict(list)
    counts: dict[int, int] = defaultdict(int)
    for holder, links in database.scan("id, links", "memos where crawl = ?", "id", crawl) if broken else ():
        for key in broken.keys() & unpack_ids(links):
            counts[key] += 1
            if counts[key] <= holders_each:
                holders[key].append(holder)
    worst = sorted(broken, key=lambda key: (-counts[key], broken[key]))[:most]
    sql = "select id, url from frontier where crawl = ? and id in (?)"
    urls: dict[int, str] = dict(database.query(sql, crawl, [holder for key in worst for holder in holders[key]]))
    return [BrokenLink(*broken[key], sorted(urls[h] for h in holders[key] if h in urls), counts[key]) for key in worst]


def traps_left(database: Database, crawl: int, most: int) -> list[tuple[str, str, int, str]]:
    """(root, kind of trap, URLs left, one of them)"""
    sql = """
        select (select root from sites where id = site), reason, count(*), min(url) from frontier
        where crawl = ? and state <> 1 and reason in (?)
        group by site, reason order by 3 desc limit ?"""
    rows = database.query(sql, crawl, [reason.code for reason in TRAPS], most)
    return [(root, Reason.of(reason), count, url) for root, reason, count, url in rows]

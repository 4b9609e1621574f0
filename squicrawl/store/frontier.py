"""The tables behind one run's frontier. Times go in and come out by the run's own steady clock."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import fields
from operator import attrgetter, itemgetter

from squicrawl.frontier.records import FREE, HELD, Lead, Queue, Site, SiteMemory, Visit
from squicrawl.model.urls import path_of
from squicrawl.store.database import Database, Row
from squicrawl.store.results import unpack_links
from squicrawl.store.runs import Run, add_tallies

_LEAD = "site, url, state, reason, priority, depth, parent, hint, once, notes"
_QUEUE = "queued, pages, reached, priority, standing, due"
_lead_cells = attrgetter("id", *_LEAD.split(", ")[:-1])
_queue_cells = attrgetter("site", *_QUEUE.split(", "))
_MEMORY = tuple(field.name for field in fields(SiteMemory))
_BLANK_MEMORY = SiteMemory()
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class FrontierTables:
    def __init__(self, database: Database, run: Run, offset: float) -> None:
        self._database, self._run, self._crawl = database, run.id, run.crawl
        self.offset = offset  # the shared clock less ours
        self.known_links: set[int] = set()  # of the site graph, lately stored

    def leads(self, keys: list[int]) -> dict[int, Lead]:
        sql = f"select id, {_LEAD} from frontier where crawl = ? and id in (?)"
        return {row[0]: _lead(row) for row in self._database.query(sql, self._crawl, keys)} if keys else {}

    def put_leads(self, leads: Iterable[Lead]) -> None:
        rows = [(self._crawl, *_lead_cells(lead), _compact_json(lead.notes) if lead.notes else None) for lead in leads]
        rows.sort(key=itemgetter(1))
        self._database.replace("frontier", "crawl, id", _LEAD, rows)

    def best_leads(self, sites: list[Site], most: int) -> dict[int, list[Lead]]:
        best = "select id from frontier where crawl = q.crawl and site = q.site and state = 1 order by priority desc"
        sql = f"""
            select f.id, {", ".join(f"f.{column}" for column in _LEAD.split(", "))},
                (select url from frontier where crawl = f.crawl and id = f.parent),
                (select notes from memos where crawl = f.crawl and id = f.id)
            from queues q cross join frontier f
            where q.crawl = ? and q.site in (?) and f.crawl = q.crawl
                and f.id {self._database.among(f"{best} limit {most}")}"""
        leads = defaultdict(list)
        for row in self._database.query(sql, self._crawl, [site.id for site in sites]):
            lead = _lead(row)
            lead.found_on, lead.memo = row[-2], json.loads(row[-1]) if row[-1] else None
            leads[lead.site].append(lead)
        return leads

    def best_priorities(self, sites: list[int]) -> dict[int, int]:
        best = "select max(priority) from frontier where crawl = q.crawl and site = q.site and state = 1"
        sql = f"select site, coalesce(({best}), 0) from queues q where crawl = ? and site in (?)"
        return dict(self._database.query(sql, self._crawl, sites)) if sites else {}

    def links_of(self, keys: list[int]) -> dict[int, tuple[int, ...]]:
        rows = self._database.query("select id, links from memos where crawl = ? and id in (?)", self._crawl, keys)
        return {key: unpack_links(links) for key, links in rows}

    def queues(self, sites: list[int]) -> dict[int, Queue]:
        sql = f"select site, {_QUEUE} from queues where crawl = ? and site in (?)"
        return {row[0]: _queue(row) for row in self._database.query(sql, self._crawl, sites)}

    def put_queues(self, queues: Iterable[Queue]) -> None:
        self._database.replace("queues", "crawl, site", _QUEUE, [(self._crawl, *_queue_cells(q)) for q in queues])

    def add_sites(self, visits: list[Visit], found: list[Lead]) -> None:
        """Record the sites that were named, the links between sites, and what pages told of their own."""
        database, now = self._database, int(self._database.now())
        roots = {lead.site: lead.root for lead in found}
        links = []
        for visit in visits:
            source = visit.site.id
            for target, root in {link.site: link.root for link in visit.links or ()}.items():
                if target != source and (pair := source * 3 + target) not in self.known_links:
                    self.known_links.add(pair)
                    roots[target] = root
                    links.append((source, target))
        inbound = Counter(target for _, target in database.put_new("links", "source, target", links))
        rows = [(site, root, now, inbound[site]) for site, root in roots.items()]
        more_inbound = "(id) do update set inbound = sites.inbound + excluded.inbound where excluded.inbound > 0"
        database.put("sites", "id, root, first_seen, inbound", rows, more_inbound)
        self._describe_sites(visits)

    def _describe_sites(self, visits: list[Visit]) -> None:
        """A site's title and feed are those of its home page, or until that is seen, of any page."""
        for is_home, first, second in ((False, "sites", "excluded"), (True, "excluded", "sites")):
            rows = {
                visit.site.id: (visit.site.id, visit.site.root, 0, visit.page["title"], visit.feed)
                for visit in sorted(visits, key=lambda visit: visit.feed is not None)
                if visit.page and visit.page["indexed"] and (path_of(visit.lead.url) == "/") == is_home
                if is_home or visit.feed or visit.site.queue.pages <= 8
            }
            both = ", ".join(f"{name} = coalesce({first}.{name}, {second}.{name})" for name in ("title", "feed"))
            self._database.put(
                "sites", "id, root, first_seen, title, feed", [*rows.values()], f"(id) do update set {both}"
            )

    def add_tallies(self, tallies: Mapping[tuple[str, str], int]) -> None:
        add_tallies(self._database, self._crawl, tallies)

    def wake_queues(self, now: float) -> None:
        sql = "update queues set due = 0 where crawl = ? and due > 0 and due <= ?"
        self._database.query(sql, self._crawl, now + self.offset + 1)

    def count_active(self, most: int) -> int:
        sql = f"select count(*) from (select 1 from queues where crawl = ? and due <= 0 limit {most}) as active"
        return int(self._database.value(sql, self._crawl))

    def has_work_before(self, moment: float) -> bool:
        sql = "select 1 from queues where crawl = ? and due <= ? limit 1"
        return bool(self._database.value(sql, self._crawl, moment + self.offset))

    def take_sites(self, floor: int, ceiling: int, count: int) -> list[Site]:
        """Hold the best free sites with a priority in a range."""
        sql = f"""
            select site, {_QUEUE}, memory, root, inbound, ready_at, delay from queues cross join sites
            where crawl = ? and due = 0 and priority >= ? and priority < ? and id = site and owner is null
            order by priority desc limit ?"""
        sites = []
        for row in self._database.query(sql, self._crawl, floor, ceiling, count):
            memory, root, inbound, ready_at, delay = row[-5:]
            remembered = SiteMemory(
                **{name: value for name, value in json.loads(memory or "{}").items() if name in _MEMORY}
            )
            sites.append(Site(row[0], root, _queue(row), remembered, inbound, ready_at - self.offset, delay))
            sites[-1].queue.due = HELD
        if keys := [site.id for site in sites]:
            self._database.query("update queues set due = -1 where crawl = ? and site in (?)", self._crawl, keys)
            self._database.query("update sites set owner = ? where id in (?)", self._run, keys)
        return sites

    def save_sites(self, sites: list[Site], release: bool) -> None:
        queues, waits = [], []
        for site in sites:
            queue = site.queue
            due = queue.due + self.offset if queue.due is not None and queue.due not in (HELD, FREE) else queue.due
            memory = {
                name: value for name in _MEMORY if (value := getattr(site.memory, name)) != getattr(_BLANK_MEMORY, name)
            }
            queues.append((self._crawl, site.id, queue.priority, queue.standing, due, _compact_json(memory)))
            waits.append(
                (site.id, site.root, 0, site.ready_at + self.offset, site.delay, None if release else self._run)
            )
        self._database.replace("queues", "crawl, site", "priority, standing, due, memory", queues)
        assignments = "ready_at = excluded.ready_at, delay = excluded.delay, owner = excluded.owner"
        self._database.put(
            "sites", "id, root, first_seen, ready_at, delay, owner", waits, f"(id) do update set {assignments}"
        )

    def ready_at(self, site: int) -> float:
        return float(self._database.value("select ready_at from sites where id = ?", site) or 0) - self.offset

    def robots(self, key: int) -> tuple[str, float] | None:
        rows = self._database.query("select lines, fetched_at from robots where id = ?", key)
        return (rows[0][0], rows[0][1] - self.offset) if rows else None

    def put_robots(self, files: Mapping[int, tuple[int, str, float]]) -> None:
        rows = [(key, site, lines, at + self.offset) for key, (site, lines, at) in sorted(files.items())]
        self._database.replace("robots", "id", "site, lines, fetched_at", rows)


def _lead(row: Row) -> Lead:
    return Lead(*row[:9], bool(row[9]), json.loads(row[10]) if row[10] else {})  # type: ignore[call-arg]


def _queue(row: Row) -> Queue:
    site, queued, pages, reached, priority, standing, due = row[:7]
    return Queue(site, queued, pages, bool(reached), priority, standing, due)

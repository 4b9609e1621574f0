"""One self-contained page on the latest crawl."""

from squicrawl.model.text import timestamp
from squicrawl.store import findings, overview, tables
from squicrawl.store.database import Database
from squicrawl.web import charts, render

# With URLs of 2,083 characters in every row, these still keep the page under 5 MB.
HITS, CORE, MOST_LINKED, BROKEN_LINKS, TRAPS = 500, 48, 20, 100, 30


def report(database: Database) -> str:
    status = overview.status(database)
    crawl = status["crawl"]["id"]
    core = tables.most_linked(database, CORE)
    nodes, edges = charts.ring(core, findings.links_among(database, [site["id"] for site in core]))
    hits = overview.top_hits(database, crawl, HITS + 1)
    return render(
        "report.html",
        status=status,
        written_at=timestamp(),
        hits=hits[:HITS],
        has_more_hits=len(hits) > HITS,
        plot=charts.plot(findings.sites_over_time(database)),
        sites=core[:MOST_LINKED],
        nodes=nodes,
        edges=edges,
        broken=findings.broken_links(database, crawl, BROKEN_LINKS),
        traps=findings.traps_left(database, crawl, TRAPS),
    )

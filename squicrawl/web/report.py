"""One self-contained page on one crawl."""

from squicrawl.model.text import timestamp
from squicrawl.search import hits
from squicrawl.store import broken_links, crawls, findings, overview
from squicrawl.store.database import Database
from squicrawl.web import charts, render

# With URLs of 2,083 characters in every row, these still keep the page under 5 MB.
HITS, CORE, MOST_LINKED, BROKEN_LINKS, TRAPS = 500, 32, 20, 100, 30


def report(database: Database, crawl: int | None = None) -> str:
    """With no crawl given, it is the latest."""
    shown = next((each for each in crawls.select(database) if crawl in (None, each.id)), None)
    if not shown:
        return render("report.html", status=overview.status(database), written_at=timestamp())
    status, keywords = overview.status(database, shown.id), shown.arguments.get("keywords")
    core = findings.most_linked(database, shown.id, CORE)
    nodes, arcs = charts.arc_diagram(core, findings.links_among(database, [site.id for site in core]))
    traps, trap_count = overview.traps(database, shown.id, TRAPS)
    return render(
        "report.html",
        status=status,
        written_at=timestamp(),
        hunt=keywords and hits.hunt(database, shown.id, keywords, HITS),
        plot=charts.plot(findings.sites_over_time(database, shown.id, status["sites_found"])),
        plotted_sites=findings.PLOTTED_SITES,
        sites=core[:MOST_LINKED],
        nodes=nodes,
        arcs=arcs,
        row_height=charts.ROW_HEIGHT,
        broken=broken_links.find(database, shown.id, BROKEN_LINKS),
        traps=traps,
        trap_count=trap_count,
    )

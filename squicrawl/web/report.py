"""One self-contained page on one crawl, for the `report` command."""

from itertools import accumulate

from squicrawl.model.text import timestamp
from squicrawl.search import hits
from squicrawl.store.crawl import crawls
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports import broken_links, findings, overview
from squicrawl.web import charts, render

# The most rows in each list. With URLs of 2,083 characters in every row, these still keep the page under 5 MB.
HITS = 500
CORE_SITES = 32  # in the arc diagram
MOST_LINKED = 20
BROKEN_LINKS = 100
TRAPS = 30
REFERRERS = 500  # pages that are named for one broken link
REFERRER_CHARACTERS = 500_000  # in the URLs of those pages, for all broken links together


def report(database: SqlDatabase, crawl: int | None = None) -> str:
    """With no crawl given, it is the latest."""
    shown = next((each for each in crawls.select(database) if crawl in (None, each.id)), None)
    if not shown:
        return render("report.html", status=overview.status(database), written_at=timestamp())
    status = overview.status(database, shown.id)
    keywords = shown.arguments.get("keywords")
    core = findings.most_linked(database, shown.id, CORE_SITES)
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
        broken=_cut_to_fit(broken_links.find(database, shown.id, BROKEN_LINKS, REFERRERS)),
        traps=traps,
        trap_count=trap_count,
    )


def _cut_to_fit(broken: broken_links.BrokenLinks) -> broken_links.BrokenLinks:
    """Shorten, in place, each link's list of the pages that hold it, to an equal share of REFERRER_CHARACTERS."""
    for link in broken.worst:
        lengths = accumulate(len(referrer.url) + len(referrer.redirecting_url or "") for referrer in link.referrers)
        fitting = sum(length <= REFERRER_CHARACTERS / len(broken.worst) for length in lengths)
        del link.referrers[max(fitting, 1) :]
    return broken

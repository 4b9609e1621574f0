"""The geometry of the report's pictures. Widths are percentages, so that a picture narrows and its text does not."""

import math
import time
from typing import NamedTuple

from squicrawl.model.plan import DAY
from squicrawl.store.reports.directory import ListedSite

ROW_HEIGHT = 24
_MOST_GRID_LINES = 4
_FEWEST_SECONDS_TO_HALVE, _TEN_MINUTES = 10, 600


class Plot(NamedTuple):
    points: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, int]]


class Node(NamedTuple):
    site: ListedSite
    y: float
    radius: float


class Arc(NamedTuple):
    top: float
    bottom: float
    reach: float


def plot(series: list[tuple[int, int]]) -> Plot | None:
    if not series:
        return None
    first, span, top = series[0][0], series[-1][0] - series[0][0], series[-1][1]
    magnitude = 10 ** max(math.floor(math.log10(top / _MOST_GRID_LINES)), 0)
    step: int = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude * _MOST_GRID_LINES >= top)
    steps = math.ceil(top / step)

    def height(count: int) -> float:
        return round(100 * (1 - count / (steps * step)), 1)

    clock = "%H:%M:%S" if span < _TEN_MINUTES else "%H:%M" if span < DAY else "%d %b %H:%M"
    moments = (0, span // 2, span) if span >= _FEWEST_SECONDS_TO_HALVE else (0, span)
    return Plot(
        [(round(100 * (moment - first) / span, 2), height(count)) for moment, count in series],
        [(round(100 * moment / span, 2), time.strftime(clock, time.gmtime(first + moment))) for moment in moments],
        [(height(k * step), k * step) for k in range(steps + 1)],
    )


def arc_diagram(sites: list[ListedSite], links: list[tuple[int, int]]) -> tuple[list[Node], list[Arc]]:
    """A column of sites, with an arc for each pair that is linked."""
    order = _by_community(sites, links)
    most = max((site.inbound for site in order), default=0) or 1
    nodes = {
        site.id: Node(site, (row + 0.5) * ROW_HEIGHT, round(2.5 + 5 * math.sqrt(site.inbound / most), 1))
        for row, site in enumerate(order)
    }
    spans = sorted({(min(ends), max(ends)) for ends in ([nodes[key].y for key in link] for link in links)})
    longest = max((bottom - top for top, bottom in spans), default=0)
    arcs = [Arc(top, bottom, round(98 * math.sqrt((bottom - top) / longest), 1)) for top, bottom in spans]
    return list(nodes.values()), arcs


def _by_community(sites: list[ListedSite], links: list[tuple[int, int]]) -> list[ListedSite]:
    """Those that have a link, each after the one that it shares most neighbours with."""
    neighbours = {site.id: {site.id} for site in sites}
    for source, target in links:
        neighbours[source].add(target)
        neighbours[target].add(source)
    left = [site for site in sites if len(neighbours[site.id]) > 1]
    order, left = left[:1], left[1:]
    while left:
        last = neighbours[order[-1].id]
        order.append(max(left, key=lambda site: len(last & neighbours[site.id]) / len(last | neighbours[site.id])))
        left.remove(order[-1])
    return order

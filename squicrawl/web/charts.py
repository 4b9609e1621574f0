"""The geometry of the report's pictures. Widths are percentages, so that a picture narrows and its text does not."""

import math
import time
from typing import NamedTuple

from squicrawl.model.plan import DAY
from squicrawl.store.reports.directory import ListedSite

ROW_HEIGHT = 24
_MOST_GRID_LINES = 4
_MIN_SECONDS_FOR_MIDDLE_TICK = 10
_TEN_MINUTES = 600
_SMALLEST_RADIUS = 2.5
_LARGEST_RADIUS = 7.5
_WIDEST_ARC = 98


class Plot(NamedTuple):
    """A line chart for the report's template. Places are percentages of its size, from the top left."""

    points: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]  # the place of each, and its label
    y_ticks: list[tuple[float, int]]


class Dot(NamedTuple):
    """A site's dot in the arc diagram, for the report's template. Sizes are in pixels."""

    site: ListedSite
    y: float
    radius: float


class Arc(NamedTuple):
    """A link between two dots of the arc diagram, for the report's template."""

    top: float  # the `y` of the upper dot
    bottom: float
    width: float  # how far it bulges, as a percentage of the width


def plot(series: list[tuple[int, int]]) -> Plot | None:
    """`series` has times in order, each with a count that never falls."""
    if not series:
        return None
    began, _ = series[0]
    ended, highest = series[-1]
    duration = ended - began
    step = _grid_step(highest)
    top = math.ceil(highest / step) * step

    def x_of(moment: int) -> float:
        return round(100 * (moment - began) / duration, 2)

    def y_of(count: int) -> float:
        return round(100 * (1 - count / top), 1)

    middle = began + duration // 2
    labelled = (began, middle, ended) if duration >= _MIN_SECONDS_FOR_MIDDLE_TICK else (began, ended)
    time_format = _time_format(duration)
    return Plot(
        points=[(x_of(moment), y_of(count)) for moment, count in series],
        x_ticks=[(x_of(moment), time.strftime(time_format, time.gmtime(moment))) for moment in labelled],
        y_ticks=[(y_of(count), count) for count in range(0, top + 1, step)],
    )


def _grid_step(highest: int) -> int:
    """The smallest round distance between grid lines that needs no more of them than are allowed."""
    magnitude: int = 10 ** max(math.floor(math.log10(highest / _MOST_GRID_LINES)), 0)
    round_steps = (digit * magnitude for digit in (1, 2, 5, 10))
    return next(step for step in round_steps if step * _MOST_GRID_LINES >= highest)


def _time_format(duration: int) -> str:
    if duration < _TEN_MINUTES:
        return "%H:%M:%S"
    return "%H:%M" if duration < DAY else "%d %b %H:%M"


def arc_diagram(sites: list[ListedSite], links: list[tuple[int, int]]) -> tuple[list[Dot], list[Arc]]:
    """A column of sites, with an arc for each pair that is linked."""
    order = _by_community(sites, links)
    most_inbound = max((site.inbound for site in order), default=0) or 1
    nodes = {}
    for row, site in enumerate(order):
        radius = _SMALLEST_RADIUS + (_LARGEST_RADIUS - _SMALLEST_RADIUS) * math.sqrt(site.inbound / most_inbound)
        nodes[site.id] = Dot(site, y=(row + 0.5) * ROW_HEIGHT, radius=round(radius, 1))

    ends = ((nodes[source].y, nodes[target].y) for source, target in links)
    spans = sorted({(min(pair), max(pair)) for pair in ends})  # links in both directions share one arc
    longest = max((bottom - top for top, bottom in spans), default=0)
    arcs = [Arc(top, bottom, round(_WIDEST_ARC * math.sqrt((bottom - top) / longest), 1)) for top, bottom in spans]
    return list(nodes.values()), arcs


def _by_community(sites: list[ListedSite], links: list[tuple[int, int]]) -> list[ListedSite]:
    """The sites that have a link, each after the one that it shares most neighbours with."""
    neighbours = {site.id: {site.id} for site in sites}
    for source, target in links:
        neighbours[source].add(target)
        neighbours[target].add(source)
    linked = [site for site in sites if len(neighbours[site.id]) > 1]
    order = linked[:1]
    unplaced = linked[1:]

    def overlap_with_last(site: ListedSite) -> float:
        of_last = neighbours[order[-1].id]
        return len(of_last & neighbours[site.id]) / len(of_last | neighbours[site.id])

    while unplaced:
        closest = max(unplaced, key=overlap_with_last)
        unplaced.remove(closest)
        order.append(closest)
    return order

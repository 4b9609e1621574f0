"""The geometry of the report's pictures. The templates draw it as SVG."""

import math
import time
from dataclasses import dataclass
from typing import Any

Point = tuple[float, float]
PLOT_WIDTH, PLOT_HEIGHT = 720, 220
RING_RADIUS = 210


@dataclass(slots=True)
class Plot:
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, int]]


@dataclass(slots=True)
class Node:
    root: str
    inbound: int
    angle: float  # degrees
    at: Point
    size: float


def plot(series: list[tuple[float, int]]) -> Plot | None:
    if not series:
        return None
    first, span, top = series[0][0], series[-1][0] - series[0][0], series[-1][1]
    magnitude = 10 ** max(math.floor(math.log10(top / 4)), 0)
    step: int = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude * 4 >= top)
    steps = math.ceil(top / step)

    def height(count: int) -> float:
        return round(PLOT_HEIGHT * (1 - count / (steps * step)), 1)

    clock = "%H:%M:%S" if span < 600 else "%H:%M" if span < 86_400 else "%d %b %H:%M"
    parts = int(min(span, 4))
    return Plot(
        [(round(PLOT_WIDTH * (moment - first) / span, 1), height(count)) for moment, count in series],
        [
            (PLOT_WIDTH * k / parts, time.strftime(clock, time.gmtime(first + span * k / parts)))
            for k in range(parts + 1)
        ],
        [(height(k * step), k * step) for k in range(steps + 1)],
    )


def ring(sites: list[dict[str, Any]], links: list[tuple[int, int]]) -> tuple[list[Node], list[tuple[Point, Point]]]:
    """Sites round a circle, each beside the one it shares most neighbours with, so that communities show."""
    neighbours: dict[int, set[int]] = {site["id"]: {site["id"]} for site in sites}
    for source, target in links:
        neighbours[source].add(target)
        neighbours[target].add(source)
    order, left = sites[:1], sites[1:]
    while left:
        last = neighbours[order[-1]["id"]]
        order.append(
            max(left, key=lambda site: len(last & neighbours[site["id"]]) / len(last | neighbours[site["id"]]))
        )
        left.remove(order[-1])
    most = max((site["inbound"] for site in sites), default=0) or 1
    nodes = {}
    for place, site in enumerate(order):
        angle = 2 * math.pi * place / len(order)
        at = round(RING_RADIUS * math.cos(angle), 1), round(RING_RADIUS * math.sin(angle), 1)
        size = round(3 + 6 * math.sqrt(site["inbound"] / most), 1)
        nodes[site["id"]] = Node(site["root"], site["inbound"], round(math.degrees(angle), 1), at, size)
    pairs = sorted({(min(link), max(link)) for link in links})
    return list(nodes.values()), [(nodes[source].at, nodes[target].at) for source, target in pairs]

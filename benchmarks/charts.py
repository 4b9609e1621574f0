"""The line charts in docs/, as SVG. `ordering.py` has them drawn."""

from tests.cli import ROOT

_COLOURS = ("#b4480f", "#15599c")
_GRID_STEPS = 3
_REQUESTS_BETWEEN_POINTS = 75
# The edges of the plot, in pixels
_LEFT = 60
_RIGHT = 580
_TOP = 20
_BOTTOM = 260


def write_chart(name, title, most_requests, most_sites, curves):
    """Write docs/NAME.svg. Each curve, under its label, lists the sites that were reached after each request."""

    def x_of(requests):
        return round(_LEFT + (_RIGHT - _LEFT) * requests / most_requests, 1)

    def y_of(sites):
        return round(_BOTTOM - (_BOTTOM - _TOP) * sites / most_sites, 1)

    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 305" font-family="sans-serif" font-size="13">',
        '<rect width="700" height="305" fill="#fff"/>',
        f'<text x="{_LEFT + 6}" y="{_TOP + 16}">{title}</text>',
        f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_BOTTOM + 38}" text-anchor="middle">requests</text>',
    ]
    for step in range(_GRID_STEPS + 1):
        requests = most_requests * step // _GRID_STEPS
        sites = most_sites * step // _GRID_STEPS
        lines.append(f'<path d="M{_LEFT} {y_of(sites)}H{_RIGHT}" stroke="#ddd"/>')
        lines.append(f'<text x="{_LEFT - 8}" y="{y_of(sites) + 4}" text-anchor="end">{sites:,}</text>')
        lines.append(f'<text x="{x_of(requests)}" y="{_BOTTOM + 18}" text-anchor="middle">{requests:,}</text>')
    for (label, counts), colour in zip(curves.items(), _COLOURS, strict=True):
        plotted = range(0, len(counts), _REQUESTS_BETWEEN_POINTS)
        points = " ".join(f"{x_of(requests)},{y_of(counts[requests])}" for requests in plotted)
        lines.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2.5"/>')
        lines.append(f'<text x="{_RIGHT + 8}" y="{y_of(counts[-1]) + 4}" fill="{colour}">{label}</text>')
    lines.append("</svg>")
    (ROOT / f"docs/{name}.svg").write_text("\n".join(lines) + "\n")

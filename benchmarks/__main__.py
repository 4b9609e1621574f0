"""python -m benchmarks [NAME ...]"""

import sys

from benchmarks import (
    blocks,
    endurance,
    freshness,
    fuzz,
    interfaces,
    manuals,
    nearness,
    ordering,
    planet,
    rendering,
    scale,
    search,
    soak,
    speed,
    upgrade,
    workers,
)

BENCHMARKS = {
    "pages": speed.pages,
    "manuals": manuals.manuals,
    "upgrade": upgrade.upgrade,
    "sites": ordering.sites,
    "near": ordering.near,
    "near-scale": nearness.near_at_scale,
    "latency": speed.latency,
    "freshness": freshness.freshness,
    "growth": scale.growth,
    "scale": scale.ten_million,
    "commands": interfaces.commands,
    "blocks": blocks.blocks,
    "documents": interfaces.large_documents,
    "search": search.search,
    "render": rendering.rendering,
    "workers": workers.workers,
    "planet": planet.planet,
    "kills": endurance.kills,
    "fuzz": fuzz.fuzz,
    "soak": soak.soak,
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"unknown benchmark {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n{name}", flush=True)
    BENCHMARKS[name]()

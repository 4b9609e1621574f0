"""`python -m benchmarks [NAME ...]` runs the benchmarks that are named, or else all of them."""

import sys
import time

from benchmarks import (
    blocks,
    documents,
    freshness,
    fuzz,
    interfaces,
    kills,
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
    # The speed of a crawl
    "manuals": manuals.manuals,
    "finite": speed.finite,
    "open": speed.open_crawl,
    "latency": speed.latency,
    "documents": documents.large_documents,
    "render": rendering.rendering,
    "blocks": blocks.blocks,
    "workers": workers.workers,
    # What a crawl chooses to fetch
    "sites": ordering.sites,
    "near": ordering.near,
    "freshness": freshness.freshness,
    # Commands, served pages and the API, and large databases
    "commands": interfaces.commands,
    "scale": scale.scale,
    "near-scale": nearness.near_at_scale,
    "search": search.search,
    "planet": planet.planet,
    "upgrade": upgrade.upgrade,
    # Faults
    "kills": kills.kills,
    "fuzz": fuzz.fuzz,
    "soak": soak.soak,
}

names = sys.argv[1:] or list(BENCHMARKS)
for name in names:
    if name not in BENCHMARKS:
        sys.exit(f"unknown benchmark {name}; choose from {', '.join(BENCHMARKS)}")
for name in names:
    print(f"\n{name}", flush=True)
    began = time.monotonic()
    BENCHMARKS[name]()
    print(f"  ({time.monotonic() - began:.0f} s)", flush=True)

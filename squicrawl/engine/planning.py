"""The arguments that a command leaves out, from the crawl that it means."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from squicrawl.model.errors import BadArgument, NoDatabase
from squicrawl.store import crawls, open_database


def with_stored_arguments(location: str, spider: str, given: Mapping[str, Any], needs_seeds: bool) -> dict[str, Any]:
    """A named crawl keeps what is left out. With no name and no seeds, the spider's latest crawl is meant."""
    has_seeds = "seed" in given or "seed_file" in given
    crawl = None
    if "crawl" in given or (needs_seeds and not has_seeds):
        with suppress(NoDatabase), open_database(location) as database:
            crawl = crawls.named(database, given["crawl"]) if "crawl" in given else crawls.latest(database, spider)
    if crawl is None:
        if needs_seeds and not has_seeds:
            which = f"crawl named {given['crawl']!r}" if "crawl" in given else f"{spider} crawl"
            raise BadArgument(f"there is no {which} to resume; start one with -a seed=https://example.org/")
        return dict(given)
    kept = {name: value for name, value in crawl.arguments.items() if name != "seed" or not has_seeds}
    return {**kept, **({"crawl": crawl.name} if crawl.is_named else {}), **given}

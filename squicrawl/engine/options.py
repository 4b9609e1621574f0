"""The settings that a run reads for itself, checked before it begins."""

import difflib
import os

from scrapy.settings import BaseSettings

from squicrawl import __version__
from squicrawl import settings as defaults
from squicrawl.engine.unsupported import refuse_unsupported
from squicrawl.extract.robots import agent_names
from squicrawl.model.errors import BadArgument
from squicrawl.model.text import printable
from squicrawl.model.units import bytes_in
from squicrawl.net.settings import read_count, read_seconds
from squicrawl.policy.manners import Manners

_PREFIX = "SQUICRAWL_"
# `NetworkSettings` checks those that it reads.
_SECONDS = ("DOWNLOAD_DELAY", "SQUICRAWL_RENDER_TIMEOUT")
_COUNTS = ("CONCURRENT_REQUESTS_PER_DOMAIN", "DEPTH_LIMIT", "RETRY_TIMES", "SQUICRAWL_RENDER_PAGES")


def check(settings: BaseSettings) -> None:
    """Raises a BadArgument that names the first setting that is wrong."""
    refuse_unsupported(settings)
    _refuse_misspelt(settings)
    max_size(settings)  # which raises if it is not a size
    for name in _SECONDS:
        read_seconds(settings, name)
    for name in _COUNTS:
        read_count(settings, name)


def _refuse_misspelt(settings: BaseSettings) -> None:
    """A limit that is misspelt would be lost unnoticed. A name that is unlike all of ours may be the user's own."""
    ours = {name.removeprefix(_PREFIX) for name in vars(defaults) if name.startswith(_PREFIX)}
    given = {name.removeprefix(_PREFIX) for name in map(str, (*settings, *os.environ)) if name.startswith(_PREFIX)}
    for name in sorted(given - ours):
        if likely := difflib.get_close_matches(name, ours, 1, cutoff=0.9):
            raise BadArgument(f"unknown setting {_PREFIX}{name}; try {_PREFIX}{likely[0]}")


def user_agent(settings: BaseSettings) -> str:
    if settings.getpriority("USER_AGENT"):
        return str(settings["USER_AGENT"])
    contact = printable(settings["SQUICRAWL_CONTACT"]).strip()
    comment = f"+{contact}" if contact else "a web crawler that obeys robots.txt"
    return f"squicrawl/{__version__} ({comment})"


def max_size(settings: BaseSettings) -> int:
    """0 for no limit."""
    given = settings["SQUICRAWL_MAX_SIZE"]
    if (size := bytes_in(str(given or 0))) is None:
        raise BadArgument(f"SQUICRAWL_MAX_SIZE must be a size such as 20GB, not {given!r}")
    return size


def manners(settings: BaseSettings, concurrency: int) -> Manners:
    return Manners(
        delay=settings.getfloat("DOWNLOAD_DELAY"),
        concurrency=concurrency,
        per_site=max(settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), 1),
        slots=settings.getdict("DOWNLOAD_SLOTS"),
        retries=settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0,
        retried_statuses=frozenset(map(int, settings.getlist("RETRY_HTTP_CODES"))),
        agents=agent_names(settings["ROBOTSTXT_USER_AGENT"] or user_agent(settings)),
        obeys_robots=settings.getbool("ROBOTSTXT_OBEY"),
    )

"""How our spiders are wired into Scrapy, and what they take from its settings."""

import difflib
import math
import os
from urllib.parse import urlsplit

from scrapy.settings import BaseSettings

from squicrawl import __version__
from squicrawl import settings as defaults
from squicrawl.engine.unsupported import OUR_HANDLER, OUR_PARTS, check_settings, has_other_handlers
from squicrawl.extract.robots import agent_names
from squicrawl.model.errors import BadArgument
from squicrawl.model.text import printable
from squicrawl.model.units import bytes_in
from squicrawl.policy.manners import Manners

# Of Scrapy's own components these still have a job. The others' is done by the frontier and the client.
_KEPT = {
    "SPIDER_MIDDLEWARES": (),
    "DOWNLOADER_MIDDLEWARES": ("httpauth", "httpcache"),
    "ITEM_PIPELINES": (),
    "EXTENSIONS": ("corestats", "logcount", "memusage", "closespider", "feedexport", "spiderstate"),
}
# These cost time, so each is left out unless the user switches it on by one of its settings.
_OPTIONAL = {
    "cookies": ("COOKIES_ENABLED",),
    "event_loop_lag": ("EVENT_LOOP_LAG_THRESHOLD",),
    "jsonvalidation": ("JSONVALIDATION_ENABLED",),
    "memdebug": ("MEMDEBUG_ENABLED",),
    "referer": ("REFERER_ENABLED", "REFERRER_POLICY", "REFERRER_POLICIES"),
    "remote_control": ("REMOTE_CONTROL_ENABLED",),
    "stickymeta": ("STICKY_META_KEYS",),
    "telnet": ("TELNETCONSOLE_ENABLED",),
}
_FOR_OTHER_HANDLERS = ("httpcompression", "httpproxy")  # our handler does their work itself
_OF_THE_PROCESS = ("ASYNCIO_", "LOG_", "SPIDER_MODULES", "NEWSPIDER_", "COMMANDS_", "BOT_")
_PREFIX = "SQUICRAWL_"
_NUMBERS = {
    **dict.fromkeys(("DOWNLOAD_DELAY", "DOWNLOAD_TIMEOUT", "DNS_TIMEOUT", "SQUICRAWL_RENDER_TIMEOUT"), float),
    **dict.fromkeys(("CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN", "DOWNLOAD_MAXSIZE", "DEPTH_LIMIT"), int),
    **dict.fromkeys(("RETRY_TIMES", "SQUICRAWL_PAGE_MAXSIZE", "SQUICRAWL_RENDER_PAGES"), int),
}


def wire(settings: BaseSettings) -> None:
    """Only our spiders call this, so plain Scrapy spiders still run in the project, and ours in any other."""
    for name, value in vars(defaults).items():
        if name.isupper() and name not in _KEPT and not name.startswith(_OF_THE_PROCESS):
            settings.set(name, value, "addon")
    settings.setdict(OUR_PARTS, "addon")
    handlers = dict.fromkeys(("http", "https"), OUR_HANDLER)
    settings.set("DOWNLOAD_HANDLERS_BASE", handlers, "addon")
    for scheme in handlers:  # Scrapy overwrites the base when it runs with no reactor
        settings["DOWNLOAD_HANDLERS"].setdefault(scheme, OUR_HANDLER)
    settings.set("WARN_ON_GENERATOR_RETURN_VALUE", False, "addon")
    switched_on = [
        module
        for module, switches in _OPTIONAL.items()
        if any(settings.getpriority(switch) and settings[switch] for switch in switches)
    ]
    switched_on += _FOR_OTHER_HANDLERS if has_other_handlers(settings) else ()
    for name, kept in _KEPT.items():
        stock = {
            path: order
            for path, order in settings[f"{name}_BASE"].items()
            if path.split(".")[2] in (*kept, *switched_on)
        }
        settings.set(f"{name}_BASE", stock | getattr(defaults, name), "addon")


def set_feed_modes(settings: BaseSettings) -> None:
    """Scrapy's default is to change, and it warns of that. `-o` goes on adding to a file and replacing a remote one."""
    feeds = settings.getdict("FEEDS")
    if not feeds or settings["FEED_MODE"] or settings.frozen:
        return
    for uri, options in feeds.items():
        if "overwrite" not in options:
            is_local = urlsplit(str(uri)).scheme in ("", "file", "stdout")
            feeds[uri] = {"mode": "append" if is_local else "overwrite", **options}
    settings.set("FEEDS", feeds, settings.getpriority("FEEDS") or 0)


def check(settings: BaseSettings) -> None:
    check_settings(settings)
    _refuse_misspelt(settings)
    max_size(settings)
    for name, kind in _NUMBERS.items():
        try:
            is_valid = 0 <= kind(settings[name]) < math.inf
        except (TypeError, ValueError):
            is_valid = False
        if not is_valid:
            raise BadArgument(f"{name} must be a {'whole ' * (kind is int)}number from 0, not {settings[name]!r}")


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
    return f"squicrawl/{__version__} ({f'+{contact}' if contact else 'a web crawler that obeys robots.txt'})"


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
        retries=settings.getint("RETRY_TIMES") * settings.getbool("RETRY_ENABLED"),
        retried_statuses=frozenset(map(int, settings.getlist("RETRY_HTTP_CODES"))),
        agents=agent_names(settings["ROBOTSTXT_USER_AGENT"] or user_agent(settings)),
        obeys_robots=settings.getbool("ROBOTSTXT_OBEY"),
    )

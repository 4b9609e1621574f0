"""How our spiders put their defaults and components into Scrapy's settings, in this project or any other."""

from urllib.parse import urlsplit

from scrapy.settings import BaseSettings

from squicrawl import settings as defaults
from squicrawl.engine.unsupported import OUR_HANDLER, OUR_PARTS, has_other_handlers

# The modules of those of Scrapy's components that we keep. The frontier and our handler do the others' work.
_KEPT = {
    "SPIDER_MIDDLEWARES": (),
    "DOWNLOADER_MIDDLEWARES": ("httpauth", "httpcache"),
    "ITEM_PIPELINES": (),
    "EXTENSIONS": ("logcount", "memusage", "closespider", "feedexport", "spiderstate"),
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
# These settings belong to the project or the process, and not to one spider.
_OF_THE_PROCESS = ("ASYNCIO_", "LOG_", "SPIDER_MODULES", "NEWSPIDER_", "COMMANDS_", "BOT_")
_REMOVED_MIDDLEWARE = "squicrawl.middlewares.handover.HandoverMiddleware"  # users of 0.2.0 may have set it to None
_PRIORITY = "addon"  # above Scrapy's defaults, and below all that the user sets


def wire(settings: BaseSettings) -> None:
    """Only our spiders call this, so plain Scrapy spiders still run in the project, and ours in any other."""
    for name, value in vars(defaults).items():
        if name.isupper() and name not in _KEPT and not name.startswith(_OF_THE_PROCESS):
            settings.set(name, value, _PRIORITY)
    settings.setdict(OUR_PARTS, _PRIORITY)
    settings.set("WARN_ON_GENERATOR_RETURN_VALUE", False, _PRIORITY)  # it would read the source of each callback
    _install_handler(settings)
    _install_components(settings)


def _install_handler(settings: BaseSettings) -> None:
    handlers = dict.fromkeys(("http", "https"), OUR_HANDLER)
    settings.set("DOWNLOAD_HANDLERS_BASE", handlers, _PRIORITY)
    for scheme in handlers:  # Scrapy overwrites the base when it runs with no reactor
        settings["DOWNLOAD_HANDLERS"].setdefault(scheme, OUR_HANDLER)


def _install_components(settings: BaseSettings) -> None:
    """Ours go into the `_BASE` settings, so that they stay on when the user names others."""
    settings["SPIDER_MIDDLEWARES"].pop(_REMOVED_MIDDLEWARE, None)
    wanted = {module for modules in _KEPT.values() for module in modules}
    for module, switches in _OPTIONAL.items():
        if any(settings.getpriority(switch) and settings[switch] for switch in switches):
            wanted.add(module)
    if has_other_handlers(settings):
        wanted.update(_FOR_OTHER_HANDLERS)
    for name in _KEPT:
        stock = {path: order for path, order in settings[f"{name}_BASE"].items() if path.split(".")[2] in wanted}
        settings.set(f"{name}_BASE", stock | getattr(defaults, name), _PRIORITY)
    # This one is not in settings.py, where it would count nothing for the project's plain spiders.
    base = {"squicrawl.engine.signals.CoreStats": 0, **settings["EXTENSIONS_BASE"]}
    settings.set("EXTENSIONS_BASE", base, _PRIORITY)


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

"""Scrapy's settings and `meta` keys that our spiders cannot honour. Each is refused by name, never ignored."""

import json
import math
from collections.abc import Mapping
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.utils.misc import load_object

from squicrawl.model.errors import BadArgument

OUR_HANDLER = "squicrawl.engine.handler.HttpHandler"
OUR_PARTS = {
    "SCHEDULER": "squicrawl.engine.scheduler.Scheduler",
    "DOWNLOADER": "squicrawl.engine.downloader.Downloader",
    "ITEM_PROCESSOR": "squicrawl.pipelines.Pipelines",
}


def _by_name(names_by_cause: dict[str, str]) -> dict[str, str]:
    """Turn a table of causes, each with names between spaces, into one of names."""
    return {name: cause for cause, names in names_by_cause.items() for name in names.split()}


_PACING = "the pause is DOWNLOAD_DELAY, or that of DOWNLOAD_SLOTS or robots.txt, and grows when a site is in trouble"
_QUEUE = "the database is the queue and the record of what has been seen"
_RETRIES = "RETRY_TIMES and RETRY_HTTP_CODES set the retries of all requests"
_REDIRECTS = "301, 302, 303, 307 and 308 are redirects, and a refresh is a link"
_OTHER_HANDLER = "it takes one of Scrapy's download handlers, which DOWNLOAD_HANDLERS can name"
SETTINGS = _by_name(
    {
        _PACING: """AUTOTHROTTLE_ENABLED AUTOTHROTTLE_DEBUG AUTOTHROTTLE_MAX_DELAY AUTOTHROTTLE_START_DELAY
            AUTOTHROTTLE_TARGET_CONCURRENCY CONCURRENT_REQUESTS_PER_IP
            DOWNLOAD_DELAY_JITTER RANDOMIZE_DOWNLOAD_DELAY""",
        _QUEUE: """DUPEFILTER_CLASS DUPEFILTER_DEBUG JOBDIR_SYNC_EVERY REQUEST_FINGERPRINTER_CLASS SCHEDULER_DEBUG
            SCHEDULER_DISK_QUEUE SCHEDULER_MEMORY_QUEUE SCHEDULER_PRIORITY_QUEUE SCHEDULER_START_DISK_QUEUE
            SCHEDULER_START_MEMORY_QUEUE""",
        _RETRIES: "RETRY_EXCEPTIONS RETRY_GIVE_UP_LOG_LEVEL RETRY_PRIORITY_ADJUST",
        _REDIRECTS: """METAREFRESH_ENABLED METAREFRESH_IGNORE_TAGS METAREFRESH_MAXDELAY METAREFRESH_SCRIPTING
            REDIRECT_HTTP_CODES REDIRECT_PRIORITY_ADJUST""",
        _OTHER_HANDLER: """DNSCACHE_ENABLED DNSCACHE_SIZE DNS_RESOLVER TWISTED_DNS_RESOLVER DOWNLOAD_FAIL_ON_DATALOSS
            DOWNLOAD_TLS_MAX_VERSION DOWNLOAD_TLS_MIN_VERSION DOWNLOAD_WARNSIZE DOWNLOADER_CLIENTCONTEXTFACTORY
            DOWNLOADER_CLIENT_TLS_CIPHERS DOWNLOADER_CLIENT_TLS_METHOD DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING
            HTTP2_MAX_FRAME_SIZE HTTPPROXY_AUTH_ENCODING HTTPX_HTTP2_ENABLED""",
        "the `order` argument and a request's priority set the order": "DEPTH_PRIORITY",
        "`export urls` has each URL's depth": "DEPTH_STATS_VERBOSE",
        "use -a depth=0": "CRAWLSPIDER_FOLLOW_LINKS",
        "set Accept-Encoding in DEFAULT_REQUEST_HEADERS": "COMPRESSION_ENABLED COMPRESSION_MAX_ENCODINGS",
        "the memory for responses is bounded already": """RESPONSE_MAX_ACTIVE_SIZE RESPONSE_ROUGH_SIZE
            SCRAPER_SLOT_MAX_ACTIVE_SIZE""",
        "robots.txt is read by RFC 9309": "ROBOTSTXT_PARSER",
        "only http and https are crawled": "FTP_PASSIVE_MODE",
        "they run on asyncio": "FORCE_CRAWLER_PROCESS TWISTED_REACTOR",
    }
)
META = _by_name(
    {
        _PACING: "delay download_slot",
        _RETRIES: "dont_retry give_up_log_level max_retry_times priority_adjust",
        _REDIRECTS: "redirect_http_codes redirect_ttl",
        _OTHER_HANDLER: "download_fail_on_dataloss download_warnsize",
        "a response is read in memory": "body_file",
        "ROBOTSTXT_OBEY holds for all requests": "dont_obey_robotstxt",
        "the scope holds for all scheduled requests; await this one instead": "allow_offsite depth_reset",
    }
)
_PLAYWRIGHT = "it takes scrapy-playwright's download handler, which DOWNLOAD_HANDLERS can name"
# The values that describe what our spiders do, where those are not Scrapy's defaults.
_HONOURED_VALUES = {"RANDOMIZE_DOWNLOAD_DELAY": False, "DOWNLOAD_DELAY_JITTER": 0, "CONCURRENT_REQUESTS_PER_IP": 0}
_SLOT_KEYS = ("delay", "concurrency")


def has_other_handlers(settings: BaseSettings) -> bool:
    handlers = settings.getdict("DOWNLOAD_HANDLERS") | settings.getdict("DOWNLOAD_HANDLERS_BY_NAME")
    return any(handler not in (OUR_HANDLER, None) for handler in handlers.values())


def has_only_our_handler(settings: BaseSettings) -> bool:
    """False also if the user has turned a scheme off, by setting its handler to None."""
    return set(settings.getwithbase("DOWNLOAD_HANDLERS").values()) == {OUR_HANDLER}


def refuse_unsupported(settings: BaseSettings) -> None:
    """Raise for the first setting that cannot be honoured. An add-on's pass, as do any that ask for what is done."""
    given = [name for name in settings if (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["addon"]]
    for name in map(str, given):
        cause = SETTINGS.get(name)
        if cause == _OTHER_HANDLER and has_other_handlers(settings):
            continue
        honoured_value = _HONOURED_VALUES.get(name, getattr(default_settings, name, None))
        if cause and _parsed(settings[name]) != honoured_value:
            raise _refusal(name, cause)
        if name in OUR_PARTS and load_object(OUR_PARTS[name]) not in load_object(settings[name]).__mro__:
            raise _refusal(name, f"it must be {OUR_PARTS[name]} or a subclass")
    _check_slots(settings)


def refusal_of_meta(meta: Mapping[str, Any], settings: BaseSettings) -> BadArgument | None:
    """The error for the first key of a request's `meta` that asks for what cannot be done."""
    for key, value in meta.items():
        cause = _PLAYWRIGHT if str(key).startswith("playwright_") else META.get(key)
        is_off = value is None or (value is False and cause != _OTHER_HANDLER)
        is_for_their_handler = cause in (_OTHER_HANDLER, _PLAYWRIGHT) and has_other_handlers(settings)
        if cause and not is_off and not is_for_their_handler:
            return _refusal(f"meta[{key!r}]", cause)
    return None


def _check_slots(settings: BaseSettings) -> None:
    try:
        for slot in settings.getdict("DOWNLOAD_SLOTS").values():
            for key, value in slot.items():
                if key not in _SLOT_KEYS and value:
                    raise _refusal(f"{key!r} in DOWNLOAD_SLOTS", "a slot has a delay and a concurrency")
            if not 0 <= float(slot.get("delay", 0)) < math.inf or int(slot.get("concurrency", 1)) < 1:
                raise ValueError
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise BadArgument('DOWNLOAD_SLOTS must be like {"example.org": {"delay": 4, "concurrency": 1}}') from None


def _parsed(value: Any) -> Any:
    """From the command line every value is text."""
    try:
        return json.loads(value.lower()) if isinstance(value, str) else value
    except ValueError:
        return value


def _refusal(name: str, cause: str) -> BadArgument:
    return BadArgument(f"squicrawl's spiders cannot honour {name}: {cause}")

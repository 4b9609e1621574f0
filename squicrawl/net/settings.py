"""The settings that the network reads, checked."""

import re
import resource
import sys
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from scrapy.settings import BaseSettings

from squicrawl.model.errors import BadArgument
from squicrawl.net.http.bodies import BodyLimits
from squicrawl.net.http.client import PoolLimits

# What stands for 0, which means no limit.
_ANY_CONCURRENCY = 4096
_ANY_DNS_TIMEOUT = 60.0
_ANY_SIZE = sys.maxsize // 2

_WANTED_FILES = 8192
_SPARE_FILES = 64  # for the store, the logs, name servers and the browser


class NetworkSettings:
    """`Network` reads Scrapy's settings through this, which raises BadArgument for one that cannot be used.

    It raises the process's limit on open files, and fits the number of connections to what it gets.
    """

    def __init__(self, settings: BaseSettings) -> None:
        sockets = max(_raise_file_limit() - _SPARE_FILES, 2)
        wanted_concurrency = read_count(settings, "CONCURRENT_REQUESTS") or _ANY_CONCURRENCY
        self.concurrency = min(wanted_concurrency, sockets * 2 // 3)  # the rest are for kept connections
        kept = min(read_count(settings, "CONCURRENT_CONNECTIONS_PER_HANDLER"), sockets - self.concurrency)
        self.pool = PoolLimits(kept, read_seconds(settings, "CONNECTION_KEEPALIVE_TIMEOUT"))
        self.dns_servers = [_dns_server(word) for word in _words(settings, "SQUICRAWL_DNS_SERVERS")]
        self.dns_timeout = read_seconds(settings, "DNS_TIMEOUT") or _ANY_DNS_TIMEOUT
        self.allowed_networks = _words(settings, "SQUICRAWL_ALLOW_NETWORKS")
        self.reads_proxy_variables = settings.getbool("HTTPPROXY_ENABLED")
        self.verifies_certificates = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._timeout = read_seconds(settings, "DOWNLOAD_TIMEOUT")
        document_size = read_count(settings, "DOWNLOAD_MAXSIZE") or _ANY_SIZE
        page_size = read_count(settings, "SQUICRAWL_PAGE_MAXSIZE") or _ANY_SIZE
        self._limits = BodyLimits(min(page_size, document_size), document_size)

    def timeout_for(self, meta: dict[str, Any]) -> float:
        return float(meta.get("download_timeout", self._timeout) or 0)

    def limits_for(self, meta: dict[str, Any]) -> BodyLimits:
        if "download_maxsize" in meta:
            return BodyLimits(0, meta["download_maxsize"] or _ANY_SIZE, takes_any=True)
        if meta.get("any_body"):
            return BodyLimits(0, self._limits.document, takes_any=True)
        return self._limits


def read_seconds(settings: BaseSettings, name: str) -> float:
    """Raises BadArgument unless the setting is a number from 0."""
    return _read_number(settings, name, float, "a number")


def read_count(settings: BaseSettings, name: str) -> int:
    """Raises BadArgument unless the setting is a whole number from 0."""
    return int(_read_number(settings, name, int, "a whole number"))


def _read_number(settings: BaseSettings, name: str, kind: type[float], wanted: str) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        number = kind(settings[name])
        if 0 <= number <= _ANY_SIZE:
            return number
    raise BadArgument(f"{name} must be {wanted} from 0, not {settings[name]!r}")


def _words(settings: BaseSettings, name: str) -> list[str]:
    """A setting that lists things between commas or spaces."""
    return re.findall(r"[^\s,]+", ",".join(settings.getlist(name)))


def _dns_server(typed: str) -> str:
    """As ADDRESS:PORT."""
    is_bare_ipv6 = typed.count(":") > 1 and "[" not in typed
    try:
        parts = urlsplit(f"//[{typed}]" if is_bare_ipv6 else f"//{typed}")
        ip_address(parts.hostname or "")
        return parts.netloc if parts.port else f"{parts.netloc}:53"
    except ValueError:
        raise BadArgument(f"SQUICRAWL_DNS_SERVERS: {typed!r} is not an address with an optional port") from None


def _raise_file_limit() -> int:
    """Returns the limit that then holds."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(hard, _WANTED_FILES) if hard > 0 else _WANTED_FILES
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]

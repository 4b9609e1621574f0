"""The settings that the network reads, checked."""

import re
import resource
import sys
from contextlib import suppress
from typing import Any

from scrapy.settings import BaseSettings

from squicrawl.model.errors import BadArgument
from squicrawl.net.http.bodies import Limits
from squicrawl.net.http.client import Pool

# What stands for 0, which means no limit.
_ANY_CONCURRENCY = 4096
_ANY_DNS_TIMEOUT = 60.0
_ANY_SIZE = sys.maxsize // 2

_WANTED_FILES = 8192
_SPARE_FILES = 64  # for the store, the logs, name servers and the browser


class NetworkSettings:
    def __init__(self, settings: BaseSettings) -> None:
        sockets = max(_raise_file_limit() - _SPARE_FILES, 2)
        self.concurrency = min(int(_number(settings, "CONCURRENT_REQUESTS")) or _ANY_CONCURRENCY, sockets * 2 // 3)
        kept = min(int(_number(settings, "CONCURRENT_CONNECTIONS_PER_HANDLER")), sockets - self.concurrency)
        self.pool = Pool(kept, _number(settings, "CONNECTION_KEEPALIVE_TIMEOUT"))
        self.dns_servers = _words(settings, "SQUICRAWL_DNS_SERVERS")
        self.dns_timeout = _number(settings, "DNS_TIMEOUT") or _ANY_DNS_TIMEOUT
        self.allowed_networks = _words(settings, "SQUICRAWL_ALLOW_NETWORKS")
        self._timeout = _number(settings, "DOWNLOAD_TIMEOUT")
        most = int(_number(settings, "DOWNLOAD_MAXSIZE")) or _ANY_SIZE
        self._limits = Limits(min(int(_number(settings, "SQUICRAWL_PAGE_MAXSIZE")) or most, most), most)

    def timeout_for(self, meta: dict[str, Any]) -> float:
        return float(meta.get("download_timeout", self._timeout) or 0)

    def limits_for(self, meta: dict[str, Any]) -> Limits:
        if "download_maxsize" in meta:
            return Limits(0, meta["download_maxsize"] or _ANY_SIZE, takes_any=True)
        return Limits(0, self._limits.document, takes_any=True) if meta.get("any_body") else self._limits


def _number(settings: BaseSettings, name: str) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= (number := float(settings[name])) <= _ANY_SIZE:
            return number
    raise BadArgument(f"{name} must be a number from 0, not {settings[name]!r}")


def _words(settings: BaseSettings, name: str) -> list[str]:
    """A setting that lists things between commas or spaces."""
    return re.findall(r"[^\s,]+", ",".join(settings.getlist(name)))


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = min(hard, _WANTED_FILES) if hard > 0 else _WANTED_FILES
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]

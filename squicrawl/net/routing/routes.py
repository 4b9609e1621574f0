"""The way to a URL: its server, and the proxy that the environment or the request names."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

from scrapy.http import Request
from upa_url import URL

from squicrawl.model.errors import BadArgument
from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure

_ORIGIN = re.compile(r"(?i)https?://[^/?#\\]+")
_DEFAULT_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks4a": 1080, "socks5": 1080, "socks5h": 1080}
_REMEMBERED_ORIGINS = 4096


class Origin(NamedTuple):
    url: str  # with no path
    host: str
    port: int


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str
    host: str
    port: int
    credentials: str  # percent-encoded, with their "@"
    is_for_one_request: bool

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.credentials}{self.host}:{self.port}"

    @property
    def resolves_names(self) -> bool:
        return self.scheme not in ("socks4", "socks5")


class Route(NamedTuple):
    origin: Origin
    addresses: tuple[str, ...]  # those that the guard allows; none if only the proxy can resolve the host
    proxy: Proxy | None = None
    proxy_addresses: tuple[str, ...] = ()

    @property
    def server(self) -> str:
        return self.addresses[0] if self.addresses else self.origin.host


class Proxies:
    """`http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, in either case. `meta["proxy"]` comes before them."""

    def __init__(self, reads_environment: bool) -> None:
        self._variables = getproxies() if reads_environment else {}
        self._by_scheme = {
            scheme: _parse_proxy(self._variables[name], f"{name}_proxy")
            for scheme in ("http", "https")
            if (name := scheme if scheme in self._variables else "all") in self._variables
        }
        self._for_origin = lru_cache(_REMEMBERED_ORIGINS)(self._choose)

    def for_request(self, request: Request, origin: Origin) -> Proxy | None:
        if "proxy" in request.meta:
            return _parse_proxy(request.meta["proxy"]) if request.meta["proxy"] else None
        return self._for_origin(origin) if self._by_scheme else None

    def _choose(self, origin: Origin) -> Proxy | None:
        if proxy_bypass_environment(f"{origin.host}:{origin.port}", self._variables):
            return None
        for entry in self._variables.get("no", "").split(",") if is_address(origin.host) else ():
            with suppress(ValueError):
                if ip_address(origin.host.strip("[]")) in ip_network(entry.strip(), strict=False):
                    return None
        return self._by_scheme.get(origin.url.partition(":")[0])


def is_address(host: str) -> bool:
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


def split_url(url: str) -> tuple[Origin, str]:
    """The origin, in the one spelling that both the guard and libcurl are given, and the rest of the URL."""
    if not (start := _ORIGIN.match(url)):
        raise Failure(Reason.NOT_HTTP)
    rest = url[start.end() :]
    return _parse_origin(start[0]), rest if rest.startswith("/") else f"/{rest}"


@lru_cache(_REMEMBERED_ORIGINS)
def _parse_origin(text: str) -> Origin:
    if not (url := URL.parse(text)):
        raise Failure(Reason.NOT_HTTP)
    scheme = url.protocol.removesuffix(":")
    return Origin(f"{scheme}://{url.host}", url.hostname, int(url.port or _DEFAULT_PORTS[scheme]))


@lru_cache(_REMEMBERED_ORIGINS)
def _parse_proxy(text: str, variable: str | None = None) -> Proxy:
    scheme, _, rest = text.strip().rpartition("://")
    scheme = {"": "http", "socks": "socks5h"}.get(scheme.lower(), scheme.lower())
    credentials, at, authority = rest.rpartition("@")
    try:
        port = urlsplit(f"//{authority}").port or _DEFAULT_PORTS[scheme]
        url = URL.parse(f"http://{authority}")
    except (ValueError, KeyError, TypeError):
        url = None
    if not url or scheme not in _DEFAULT_PORTS or authority.startswith("/"):
        name = variable or 'meta["proxy"]'
        raise BadArgument(f"{name} must be [SCHEME://]HOST[:PORT], with a scheme among {', '.join(_DEFAULT_PORTS)}")
    credentials = re.sub(r"[^\w%:.~-]", lambda unsafe: "%" + unsafe[0].encode().hex("%"), credentials, flags=re.ASCII)
    return Proxy(scheme, url.hostname, port, credentials + at, is_for_one_request=variable is None)

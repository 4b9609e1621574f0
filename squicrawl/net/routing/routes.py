"""The way to a URL: its origin, its addresses and its proxy."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from upa_url import URL

from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure

DEFAULT_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks4a": 1080, "socks5": 1080, "socks5h": 1080}
REMEMBERED_ORIGINS = 4096
_ORIGIN = re.compile(r"(?i)https?://[^/?#\\]+")


class UrlOrigin(NamedTuple):
    """A URL's scheme, host and port, in the one spelling that both the guard and libcurl are given."""

    url: str  # with no path
    host: str
    port: int


@dataclass(frozen=True, slots=True)
class Proxy:
    """A proxy from the environment or from `meta["proxy"]`. As a string it has no credentials, for messages."""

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
    """Where one request may connect. `Router` makes it, and the client keeps to it."""

    origin: UrlOrigin
    addresses: tuple[str, ...]  # those that the guard allows; none if only the proxy can resolve the host
    proxy: Proxy | None = None
    proxy_addresses: tuple[str, ...] = ()

    @property
    def server(self) -> str:
        return self.addresses[0] if self.addresses else self.origin.host


def is_address(host: str) -> bool:
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


def split_url(url: str) -> tuple[UrlOrigin, str]:
    """The origin, and the rest of the URL."""
    start = _ORIGIN.match(url)
    if not start:
        raise Failure(Reason.NOT_HTTP)
    rest = url[start.end() :]
    return _parse_origin(start[0]), rest if rest.startswith("/") else f"/{rest}"


@lru_cache(REMEMBERED_ORIGINS)
def _parse_origin(text: str) -> UrlOrigin:
    url = URL.parse(text)
    if not url:
        raise Failure(Reason.NOT_HTTP)
    scheme = url.protocol.removesuffix(":")
    return UrlOrigin(f"{scheme}://{url.host}", url.hostname, int(url.port or DEFAULT_PORTS[scheme]))

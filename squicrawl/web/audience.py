"""Whom the served pages are for: this machine's user, or the public."""

from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any, Self

from squicrawl.model.errors import BadArgument
from squicrawl.model.urls import origin_of, path_of, resolve

# The starts of the names, as WSGI spells them, of headers that proxies and tunnels add and browsers do not send.
_PROXY_HEADERS = (
    "HTTP_FORWARDED",
    "HTTP_VIA",
    "HTTP_X_FORWARDED",
    "HTTP_X_ORIGINAL",
    "HTTP_X_REAL_IP",
    "HTTP_X_CLIENT_IP",
    "HTTP_X_CLUSTER_CLIENT_IP",
    "HTTP_X_ENVOY_",
    "HTTP_X_VARNISH",
    "HTTP_CLIENT_IP",
    "HTTP_TRUE_CLIENT_IP",
    "HTTP_FASTLY_CLIENT_IP",
    "HTTP_CDN_LOOP",
    "HTTP_CF_",
    "HTTP_TAILSCALE_",
)


@dataclass(frozen=True)
class Audience:
    """What `serve` makes of `--host` and `--public-url`."""

    is_public: bool = False
    origin: str | None = None  # where the public finds the pages, if that was given
    folder: str = ""  # the path that they lie under there, with no final slash

    @classmethod
    def of(cls, host: str, public_url: str | None) -> Self:
        if not host.strip():  # as from a variable that is not set, which must not publish on every address
            raise BadArgument("--host needs an address, such as 0.0.0.0")
        if public_url is None:
            return cls(is_public=not is_loopback(host))
        url = resolve(public_url)
        if not url or "?" in url or "#" in public_url:
            raise BadArgument(f"--public-url must be an http(s) URL with no query, not {public_url!r}")
        return cls(is_public=True, origin=origin_of(url), folder=path_of(url).rstrip("/"))


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def shows_sign_of_proxy(environ: Mapping[str, Any]) -> bool:
    """A bare `proxy_pass` in nginx adds no header, but it speaks HTTP/1.0, which no browser does."""
    return environ["SERVER_PROTOCOL"] == "HTTP/1.0" or any(name.startswith(_PROXY_HEADERS) for name in environ)

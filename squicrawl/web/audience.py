"""Whom the served pages are for: this machine's user, or the public."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

from squicrawl.model.errors import BadArgument
from squicrawl.model.urls import origin_of, path_of, resolve


@dataclass(frozen=True)
class Audience:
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
        return cls(True, origin_of(url), path_of(url).rstrip("/"))


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"

"""Choose the proxy that the request or the environment names."""

import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

from scrapy.http import Request
from upa_url import URL

from squicrawl.model.errors import BadArgument
from squicrawl.net.routing.routes import DEFAULT_PORTS, REMEMBERED_ORIGINS, Proxy, UrlOrigin, is_address

_SCHEME_ALIASES = {"": "http", "socks": "socks5h"}
_UNSAFE_IN_CREDENTIALS = re.compile(r"[^\w%:.~-]", re.ASCII)


class Proxies:
    """Tells `Router` the proxy for each request.

    `meta["proxy"]` comes first, and then `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, in either case.
    """

    def __init__(self, reads_environment: bool) -> None:
        self._variables = getproxies() if reads_environment else {}
        self._by_scheme: dict[str, Proxy] = {}
        for scheme in ("http", "https"):
            name = scheme if scheme in self._variables else "all"
            if name in self._variables:
                self._by_scheme[scheme] = _parse_proxy(self._variables[name], f"{name}_proxy")
        self._for_origin = lru_cache(REMEMBERED_ORIGINS)(self._choose)

    def for_request(self, request: Request, origin: UrlOrigin) -> Proxy | None:
        if "proxy" in request.meta:
            return _parse_proxy(request.meta["proxy"]) if request.meta["proxy"] else None
        return self._for_origin(origin) if self._by_scheme else None

    def _choose(self, origin: UrlOrigin) -> Proxy | None:
        if proxy_bypass_environment(f"{origin.host}:{origin.port}", self._variables):
            return None
        if is_address(origin.host) and self._is_in_exempt_network(origin.host.strip("[]")):
            return None
        return self._by_scheme.get(origin.url.partition(":")[0])

    def _is_in_exempt_network(self, address: str) -> bool:
        """curl takes networks such as 10.0.0.0/8 in `no_proxy`, and Python does not."""
        for entry in self._variables.get("no", "").split(","):
            with suppress(ValueError):
                if ip_address(address) in ip_network(entry.strip(), strict=False):
                    return True
        return False


@lru_cache(REMEMBERED_ORIGINS)
def _parse_proxy(text: str, variable: str | None = None) -> Proxy:
    """`variable` names the source for an error, which must not show the text: it may hold a password."""
    scheme, _, rest = text.strip().rpartition("://")
    scheme = _SCHEME_ALIASES.get(scheme.lower(), scheme.lower())
    credentials, at, authority = rest.rpartition("@")
    try:
        port = urlsplit(f"//{authority}").port
        url = URL.parse(f"http://{authority}")
    except (ValueError, TypeError):
        url = None
    if not url or scheme not in DEFAULT_PORTS or authority.startswith("/"):
        name = variable or 'meta["proxy"]'
        raise BadArgument(f"{name} must be [SCHEME://]HOST[:PORT], with a scheme among {', '.join(DEFAULT_PORTS)}")
    credentials = _UNSAFE_IN_CREDENTIALS.sub(lambda unsafe: "%" + unsafe[0].encode().hex("%"), credentials)
    port = port or DEFAULT_PORTS[scheme]
    return Proxy(scheme, url.hostname, port, credentials + at, is_for_one_request=variable is None)

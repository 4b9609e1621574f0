"""A Scrapy request in libcurl's terms."""

import re
from collections.abc import Mapping
from typing import Any

import pycurl
from scrapy.http import Headers, Request
from scrapy.settings import BaseSettings

from squicrawl.model.errors import BadArgument

_LINE_BREAKS = re.compile(rb"[\r\n\0]")
# libcurl would add these by itself. A header with no value is not sent.
_UNSENT: Mapping[bytes, list[bytes]] = {b"Accept": [], b"Content-Type": [], b"Expect": [], b"Te": []}
_NOT_FOR_THE_SERVER = (b"Content-Length", b"Proxy-Authorization")  # libcurl counts the body itself


class RequestEncoder:
    """Gives `HttpFetcher` the header lines and the options of each request, with the settings' defaults."""

    def __init__(self, settings: BaseSettings, user_agent: str) -> None:
        try:
            named = {"User-Agent": user_agent, **settings.getdict("DEFAULT_REQUEST_HEADERS")}
            # Headers takes whole numbers, but not others.
            headers = Headers({name: str(each) if isinstance(each, float) else each for name, each in named.items()})
        except (TypeError, ValueError) as error:
            raise BadArgument(f"DEFAULT_REQUEST_HEADERS: {error}") from None
        self._defaults = {**_UNSENT, **_by_name(headers)}
        self._default_lines = _lines(self._defaults)
        self._bind_address = settings["DOWNLOAD_BIND_ADDRESS"]

    def headers(self, request: Request) -> list[bytes]:
        if not request.headers:
            return self._default_lines
        return _lines(self._defaults | _by_name(request.headers))

    def options(self, request: Request, is_proxied: bool) -> dict[int, Any]:
        """Empty for a plain GET."""
        options: dict[int, Any] = {}
        if request.method == "HEAD":
            options[pycurl.NOBODY] = True
        elif request.method != "GET" or request.body:
            options |= {pycurl.CUSTOMREQUEST: request.method, pycurl.POSTFIELDS: request.body}
        if bound := request.meta.get("bindaddress") or self._bind_address:
            host, port = (bound, 0) if isinstance(bound, str) else bound
            options |= {pycurl.INTERFACE: f"host!{host}", pycurl.LOCALPORT: port}
        if is_proxied:
            for_proxy = _by_name(Headers(request.meta.get("proxy_headers")))
            if authorization := request.headers.getlist("Proxy-Authorization"):
                for_proxy[b"Proxy-Authorization"] = authorization
            options[pycurl.PROXYHEADER] = [_line(name, values) for name, values in for_proxy.items()]
        return options


def _by_name(headers: Headers) -> dict[bytes, list[bytes]]:
    return {name.title(): values for name, values in dict.items(headers)}


def _lines(headers: Mapping[bytes, list[bytes]]) -> list[bytes]:
    return [_line(name, values) for name, values in headers.items() if name not in _NOT_FOR_THE_SERVER]


def _line(name: bytes, values: list[bytes]) -> bytes:
    return _LINE_BREAKS.sub(b" ", name + b": " + b", ".join(values)).rstrip()

"""A libcurl handle that can reach only the addresses that the guard has judged."""

import math
import socket
from collections.abc import Mapping
from typing import Any

import pycurl

from squicrawl.net.http.reply import Reply
from squicrawl.net.routing.routes import Route, is_address

CurlOptions = Mapping[int, Any]

_LONGEST_TIMEOUT = 7 * 86_400  # in milliseconds it must fit a C long


class Handle:
    """Setting a handle up is costly, so `Client` uses it again for later requests with the same `options`."""

    def __init__(self, base_options: CurlOptions, options: CurlOptions) -> None:
        self.options = options
        self.socket_error = 0  # the errno, if we could not make a socket
        self.curl = pycurl.Curl()
        self._reply: Reply | None = None
        self._allowed_addresses: tuple[str, ...] = ()
        self._removals: list[str] = []
        # A name cache of its own, so that it holds the addresses of this request and no others.
        names = pycurl.CurlShare()
        names.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
        own_options = {
            pycurl.SHARE: names,
            pycurl.OPENSOCKETFUNCTION: self._open_socket,
            pycurl.PREREQFUNCTION: self._before_sending,
        }
        for option, value in {**own_options, **base_options, **options}.items():
            self.curl.setopt(option, value)

    def prepare(self, route: Route, path: str, headers: list[bytes], timeout: float, reply: Reply | None) -> None:
        self.deliver_to(reply)
        self.socket_error = 0
        self._allowed_addresses = route.proxy_addresses or route.addresses
        self.curl.setopt(pycurl.URL, (route.origin.url + path).encode())
        self.curl.setopt(pycurl.RESOLVE, self._pin(route))
        self.curl.setopt(pycurl.HTTPHEADER, headers)
        self.curl.setopt(pycurl.TIMEOUT_MS, math.ceil(min(timeout, _LONGEST_TIMEOUT) * 1000))

    def deliver_to(self, reply: Reply | None) -> None:
        self._reply = reply
        self.curl.setopt(pycurl.HEADERFUNCTION, reply.on_header if reply else _discard)
        self.curl.setopt(pycurl.WRITEFUNCTION, reply.on_body if reply else _discard)

    def _pin(self, route: Route) -> list[str]:
        """Entries for the name cache, which remove the last request's names and add this one's.

        Each begins with a sign, since a host may itself begin with one.
        """
        entries = self._removals
        self._removals = []
        for hop, addresses in ((route.origin, route.addresses), (route.proxy, route.proxy_addresses)):
            if not hop:
                continue
            self._removals.append(f"-{hop.host}:{hop.port}")  # libcurl caches an address as a name too
            if addresses and not is_address(hop.host):
                entries.append(f"+{hop.host}:{hop.port}:{','.join(addresses)}")
        return entries

    def _open_socket(self, purpose: int, peer: Any) -> Any:
        """Whatever libcurl makes of a name, it gets a socket only for an address that was judged."""
        if self._reply and not self._reply.status:
            # If a kept connection proves dead, libcurl begins again on a new one, where nothing has been sent.
            self._reply.address = ""
        if not any(_is_same_address(peer.addr[0], address) for address in self._allowed_addresses):
            return pycurl.SOCKET_BAD
        try:
            return _Socket(peer.family, peer.socktype, peer.protocol)
        except OSError as error:
            self.socket_error = error.errno or 0
            return pycurl.SOCKET_BAD

    def _before_sending(self, address: str, *_: object) -> Any:
        if self._reply:
            self._reply.address = address
        return pycurl.PREREQFUNC_OK


class _Socket(socket.socket):
    """pycurl duplicates the descriptor, and drops this object without closing it."""

    __del__ = socket.socket.close


def _is_same_address(one: str, other: str) -> bool:
    """An IPv6 address has many spellings."""
    if ":" in one and ":" in other:
        return socket.inet_pton(socket.AF_INET6, one) == socket.inet_pton(socket.AF_INET6, other)
    return one == other


def _discard(data: bytes) -> None:
    pass

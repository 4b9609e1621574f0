"""A small web on loopback, with its own name server and a log of every request.

Any name under .test resolves, and each domain has an address of its own. URLs are written without the port:
the server adds it to what it sends, and `Web.plain` takes it out again.
"""

import asyncio
import gzip
import random
import re
import socket
import threading
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import ip_address
from itertools import pairwise
from typing import NamedTuple

SERVFAIL, NXDOMAIN, REFUSED, SILENCE = 2, 3, 5, -1
_AUTHORITY = re.compile(rb"(//[\w.:@-]+\.test)(?![\w.:-])")


class Hit(NamedTuple):
    time: float
    host: str
    path: str
    headers: dict
    method: str = "GET"
    body: bytes = b""

    @property
    def url(self):
        return f"http://{self.host}{self.path}"


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    type: str = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    wait: float = 0.0
    chunks: Iterable[bytes] | None = None  # sent in place of a body, with no length
    pause: float = 0.0  # between chunks
    raw: bytes | None = None  # sent as it is, and then the connection is dropped
    packed: bool = False  # as a gzip file


def prose(key, words=40):
    rng = random.Random(str(key))
    return " ".join("".join(rng.choices("bcdfghklmnprstvaeiou", k=rng.randint(4, 9))) for _ in range(words))


def page(*links, title="Page", text=None, head="", **reply):
    """A link is an href, or an href and its words. The prose depends on the title and the links."""
    pairs = [link if isinstance(link, tuple) else (link, "more") for link in links]
    anchors = " ".join(f'<a href="{href}">{words}</a>' for href, words in pairs)
    text = prose((title, links)) if text is None else text
    return Reply(f"<!doctype html><html><head><title>{title}</title>{head}</head><body><p>{text}</p>{anchors}", **reply)


def redirect(to, status=302):
    return Reply(status=status, headers={"Location": to})


def robots(rules):
    return Reply(f"User-agent: *\n{rules}\n", type="text/plain")


def answer(routes, hit):
    """`routes` is a function of the hit, or a dict by "host/path" or "host" of replies and such functions."""
    found = routes if callable(routes) else routes.get(hit.host + hit.path)
    if found is None and hit.path != "/robots.txt":
        found = routes.get(hit.host)
    return (found(hit) if callable(found) else found) or Reply("Not found", 404)


def in_turn(*replies):
    """Each reply once, and the last for ever."""
    left = list(replies)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


def address_of(host):
    """Names that begin with `dead` do not exist, and all under `shared` have one address."""
    labels = host.split(".")
    domain = "shared" if labels[0].startswith("shared") else ".".join(labels[-2:])
    if labels[-1] != "test" or any(label.startswith("dead") for label in labels):
        return None
    number = zlib.crc32(domain.encode())
    return f"127.{1 + number % 250}.{number >> 8 & 255}.{1 + (number >> 16) % 254}"


class Web:
    def __init__(self, routes=None, tls=None):
        self.routes = {} if routes is None else routes
        self.hits, self.lookups, self.connections = [], [], 0
        self.resolve = address_of  # gives an address, several, None, or SERVFAIL, REFUSED or SILENCE
        self.dns_wait = lambda name: 0
        self.port = self.dns_port = 0
        self._tls, self._open, self._dns = tls, set(), None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.up()

    def up(self):
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    def down(self, with_dns=True):
        asyncio.run_coroutine_threadsafe(self._stop(with_dns), self._loop).result()

    async def _listen(self):
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")  # every loopback address, and no other
        listener.bind(("0.0.0.0", self.port))
        self.port = listener.getsockname()[1]
        self._server = await self._loop.create_server(lambda: _Http(self), sock=listener, backlog=4096, ssl=self._tls)
        if self._dns and not self._dns.is_closing():
            return
        self._dns, _ = await self._loop.create_datagram_endpoint(lambda: _Dns(self), ("127.0.0.1", self.dns_port))
        self._dns.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self.dns_port = self._dns.get_extra_info("sockname")[1]

    async def _stop(self, with_dns):
        self._server.close()
        if with_dns:
            self._dns.close()
        for transport in list(self._open):
            transport.abort()
        await asyncio.sleep(0.01)

    def real(self, text):
        return self.real_bytes(text.encode()).decode()

    def real_bytes(self, data):
        return _AUTHORITY.sub(rb"\1:%d" % self.port, data)

    def plain(self, text):
        return text.replace(f".test:{self.port}", ".test")

    def peers(self):
        """The address that each open connection comes from."""
        return [transport.get_extra_info("peername")[0] for transport in list(self._open)]

    def pages(self):
        """The URLs requested, in order, but for robots.txt."""
        return [hit.url for hit in self.hits if hit.path != "/robots.txt"]

    def shortest_gap(self, is_counted):
        times = [hit.time for hit in self.hits if is_counted(hit.host)]
        return min(later - earlier for earlier, later in pairwise(times))


class _Dns(asyncio.DatagramProtocol):
    def __init__(self, web):
        self.web = web

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, peer):
        end = data.index(0, 12)
        name, rest = [], data[12:end]
        while rest:
            name.append(rest[1 : 1 + rest[0]].decode().lower())
            rest = rest[1 + rest[0] :]
        self.web.lookups.append(host := ".".join(name))
        found = self.web.resolve(host) or NXDOMAIN
        if found == SILENCE:
            return
        code, addresses = (found, []) if isinstance(found, int) else (0, [found] if isinstance(found, str) else found)
        kind = data[end + 1 : end + 3]
        packed = [ip_address(address).packed for address in addresses if (":" in address) == (kind != b"\0\1")]
        records = [b"\xc0\x0c%b\0\1\0\0\0\1\0%c%b" % (kind, len(each), each) for each in packed]
        header = data[:2] + bytes([0x81, 0x80 | code, 0, 1, 0, len(records), 0, 0, 0, 0])
        message = header + data[12 : end + 5] + b"".join(records)
        asyncio.get_running_loop().call_later(self.web.dns_wait(host), self.send, message, peer)

    def send(self, message, peer):
        if not self.transport.is_closing():
            self.transport.sendto(message, peer)


class _Http(asyncio.Protocol):
    def __init__(self, web):
        self.web, self.pending = web, b""
        self.may_write = asyncio.Event()
        self.may_write.set()

    def connection_made(self, transport):
        self.transport = transport
        self.web.connections += 1
        self.web._open.add(transport)

    def connection_lost(self, error):
        self.web._open.discard(self.transport)
        self.may_write.set()

    def pause_writing(self):
        self.may_write.clear()

    def resume_writing(self):
        self.may_write.set()

    def data_received(self, data):
        if data.startswith(b"\x16") and not self.pending:  # TLS, on a plain port
            self.transport.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            return self.transport.close()
        head, is_whole, body = (self.pending + data).partition(b"\r\n\r\n")
        self.pending = b"" if is_whole else head
        if not is_whole:
            return None
        start, *lines = head.decode("latin-1").split("\r\n")
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        method, path, _ = start.split(" ")[-3:]
        hit = Hit(time.monotonic(), headers["host"].rsplit(":", 1)[0], path, headers, method, body)
        self.web.hits.append(hit)
        reply = answer(self.web.routes, hit)
        if reply.wait or reply.chunks:
            self.task = asyncio.ensure_future(self.send_slowly(hit, reply))
            return None
        return self.send(hit, reply)

    def send(self, hit, reply):
        if reply.raw is not None:
            self.transport.write(reply.raw)
            return self.transport.close()
        body = self.web.real_bytes(reply.body.encode() if isinstance(reply.body, str) else reply.body)
        status, body = reply.status, gzip.compress(body) if reply.packed else body
        if "ETag" in reply.headers and hit.headers.get("if-none-match") == reply.headers["ETag"]:
            status, body = 304, b""
        framing = {"Connection": "close"} if reply.chunks else {"Content-Length": len(body)}
        fields = "".join(
            f"{name}: {value}\r\n" for name, value in ({"Content-Type": reply.type} | framing | reply.headers).items()
        )
        return self.transport.write(self.web.real_bytes(f"HTTP/1.1 {status} -\r\n{fields}\r\n".encode()) + body)

    async def send_slowly(self, hit, reply):
        await asyncio.sleep(reply.wait)
        if not self.transport.is_closing():
            self.send(hit, reply)
        for chunk in reply.chunks or ():
            await self.may_write.wait()
            if self.transport.is_closing():
                return
            self.transport.write(chunk)
            await asyncio.sleep(reply.pause)
        if reply.chunks:
            self.transport.close()

"""The child process that reads pages for `extract.reader`, and the messages between the two.

Deep markup can make a tree cost a minute or hundreds of megabytes. No quick look rules out every such page, so the
operating system limits this process and ends it. It imports nothing of Scrapy's, and so stays small.
"""

import gc
import pickle
import resource
import signal
import socket
import struct
import sys
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from squicrawl.extract.html import Extras, Html, read_html
from squicrawl.extract.source import Source
from squicrawl.model.allocator import tune_allocator
from squicrawl.model.urls import Target

MAX_MEMORY = 200 << 20
MAX_CPU_SECONDS = 0.5  # a real page of 1 MB takes about a fiftieth of this
MAX_CPU_SECONDS_FLATTENED = 20.0  # that takes linear time, so this only guards against a fault
READY = b"R"  # the first byte that a worker sends
LENGTH = struct.Struct("Q")  # comes before each message

_as_target = partial(tuple.__new__, Target)


class Job(NamedTuple):
    """One page to read."""

    source: Source
    extras: Extras
    flattens: bool = False  # for the last try, after the page has ended two workers


def pack_job(job: Job) -> bytes:
    return _pack((*job.source, job.extras.value, job.flattens))


def unpack_job(message: bytes) -> Job:
    *source, extras, flattens = pickle.loads(message)
    return Job(Source(*source), Extras(extras), flattens)


def pack_html(html: Html) -> bytes:
    """Links travel as plain tuples, which pickle ten times as fast as named ones."""
    return _pack(html._replace(links=tuple(map(tuple, html.links))))  # type: ignore[arg-type]


def unpack_html(message: bytes | bytearray) -> Html:
    html: Html = pickle.loads(message)
    return html._replace(links=tuple(map(_as_target, html.links)))


def _pack(value: Any) -> bytes:
    message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(message)) + message


def _read(job: Job) -> Html:
    # The timer's signal ends the process.
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS_FLATTENED if job.flattens else MAX_CPU_SECONDS)
    html = read_html(job.source.flattened() if job.flattens else job.source, job.extras)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return html


def _limit_memory() -> None:
    """RLIMIT_DATA leaves out mapped files, such as a locale archive, which may be larger than the limit itself.

    macOS refuses or ignores it. There the timer alone bounds memory, as filling it takes time.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))


def _serve(connection: socket.socket) -> None:
    """Answers each job in turn, until the crawl closes the socket, which it does however it ends."""
    connection.sendall(READY)
    while header := connection.recv(LENGTH.size, socket.MSG_WAITALL):
        (size,) = LENGTH.unpack(header)
        job = unpack_job(connection.recv(size, socket.MSG_WAITALL))
        connection.sendall(pack_html(_read(job)))


def main() -> None:
    tune_allocator()
    _limit_memory()
    read_html(Source("", "http://example.org/"), Extras.MAIN_TEXT)  # loads the lists, outside any page's time
    gc.freeze()
    _serve(socket.socket(fileno=sys.stdin.fileno()))


if __name__ == "__main__":
    main()

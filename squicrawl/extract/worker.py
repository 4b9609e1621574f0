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
from typing import NamedTuple

from squicrawl.extract.html import Extras, Html, read_html
from squicrawl.extract.source import PageSource
from squicrawl.model.allocator import tune_allocator
from squicrawl.model.urls import Target

MAX_MEMORY = 200 << 20
MAX_CPU_SECONDS = 0.5  # a real page of 1 MB takes about a fiftieth of this
MAX_CPU_SECONDS_FLATTENED = 20.0  # that takes linear time, so this only guards against a fault
READY = b"R"  # the first byte that a worker sends
ANSWER_SIZE = struct.Struct("Q")  # comes before each answer
_JOB_SIZES = struct.Struct("QQ")  # come before each job: those of its fields and of its markup
_LINKS_FIELD = Html._fields.index("links")

_as_target = partial(tuple.__new__, Target)


class Job(NamedTuple):
    """One page to read."""

    source: PageSource
    extras: Extras
    flattens: bool = False  # for the last try, after the page has ended two workers


def pack_job(job: Job) -> list[bytes]:
    """The markup follows the other fields as it is, which spares both processes a copy of it."""
    markup, *details = job.source
    is_text = isinstance(markup, str)
    body = markup.encode(errors="replace") if isinstance(markup, str) else markup
    fields = pickle.dumps((details, is_text, job.extras.value, job.flattens))
    return [_JOB_SIZES.pack(len(fields), len(body)) + fields, body]


def _receive_job(connection: socket.socket) -> Job | None:
    """None once the crawl has closed the socket, which it does however it ends."""
    header = connection.recv(_JOB_SIZES.size, socket.MSG_WAITALL)
    if not header:
        return None
    fields, body = (connection.recv(size, socket.MSG_WAITALL) for size in _JOB_SIZES.unpack(header))
    details, is_text, extras, flattens = pickle.loads(fields)
    return Job(PageSource(body.decode() if is_text else body, *details), Extras(extras), flattens)


def _pack_html(html: Html) -> bytes:
    """The record and its links travel as plain tuples, which pickle many times as fast as named ones."""
    fields: list[object] = list(html)
    fields[_LINKS_FIELD] = list(map(tuple, html.links))
    message = pickle.dumps(fields, pickle.HIGHEST_PROTOCOL)
    return ANSWER_SIZE.pack(len(message)) + message


def unpack_html(message: bytes | bytearray) -> Html:
    fields = pickle.loads(message)
    fields[_LINKS_FIELD] = tuple(map(_as_target, fields[_LINKS_FIELD]))
    return Html._make(fields)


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
    connection.sendall(READY)
    while job := _receive_job(connection):
        connection.sendall(_pack_html(_read(job)))


def main() -> None:
    tune_allocator()
    _limit_memory()
    read_html(PageSource("", "http://example.org/"), Extras.MAIN_TEXT)  # loads the lists, outside any page's time
    gc.freeze()
    gc.set_threshold(50_000)  # reading makes many objects and hardly any cycles
    _serve(socket.socket(fileno=sys.stdin.fileno()))


if __name__ == "__main__":
    main()

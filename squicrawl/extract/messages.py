"""What passes over the socket between `extract.reader` and one `extract.worker`: jobs one way, records the other."""

import pickle
import socket
import struct
from functools import partial
from itertools import count, filterfalse
from typing import NamedTuple

from squicrawl.extract.html import Details, Extras, Html
from squicrawl.extract.source import PageSource
from squicrawl.model.urls import Target

READY = b"R"  # the first byte that a worker sends
_JOB_SIZES = struct.Struct("QQ")  # come before each job: those of its fields and of its markup
_RECORD_SIZE = struct.Struct("Q")  # comes before each record
_LINKS_FIELD = Html._fields.index("links")
_DETAILS_FIELD = Html._fields.index("held_details")
_MAX_NUMBERED = 20_000  # links; then both ends forget them all
_MAX_NUMBERED_CHARACTERS = 4_000_000

_as_target = partial(tuple.__new__, Target)


class Job(NamedTuple):
    """One page to read."""

    source: PageSource
    extras: Extras
    wants_details: bool
    flattens: bool = False  # for the last try, after the page has killed two workers


def pack_job(job: Job) -> list[bytes]:
    """The markup follows the other fields as it is, which spares both processes a copy of it."""
    markup, *others = job.source
    is_text = isinstance(markup, str)
    body = markup.encode(errors="replace") if isinstance(markup, str) else markup
    fields = pickle.dumps((others, is_text, job.extras.value, job.wants_details, job.flattens))
    return [_JOB_SIZES.pack(len(fields), len(body)) + fields, body]


def receive_job(connection: socket.socket) -> Job | None:
    """None once the crawl has closed the socket, which it does however it ends."""
    header = connection.recv(_JOB_SIZES.size, socket.MSG_WAITALL)
    if not header:
        return None
    fields, body = (connection.recv(size, socket.MSG_WAITALL) for size in _JOB_SIZES.unpack(header))
    others, is_text, extras, wants_details, flattens = pickle.loads(fields)
    return Job(PageSource(body.decode() if is_text else body, *others), Extras(extras), wants_details, flattens)


class RecordPacker:
    """The worker's end. Most links of a page were on an earlier one, so each is sent once, and then by its number."""

    def __init__(self) -> None:
        self._numbers: dict[Target, int] = {}
        self._characters = 0

    def pack(self, html: Html) -> bytes:
        if len(self._numbers) > _MAX_NUMBERED or self._characters > _MAX_NUMBERED_CHARACTERS:
            self._numbers.clear()
            self._characters = 0
        known = len(self._numbers)
        new = list(filterfalse(self._numbers.__contains__, html.links))
        self._numbers.update(zip(new, count(known)))
        self._characters += sum([len(target.url) for target in new])

        # Plain tuples and lists pickle many times as fast as named tuples.
        fields: list[object] = list(html)
        fields[_LINKS_FIELD] = list(map(self._numbers.__getitem__, html.links))
        fields[_DETAILS_FIELD] = tuple(html.details) if html.held_details else None
        message = pickle.dumps((known, list(map(tuple, new)), fields), pickle.HIGHEST_PROTOCOL)
        return _RECORD_SIZE.pack(len(message)) + message


class RecordUnpacker:
    """The crawl's end. It must see all that its `RecordPacker` has packed, in order."""

    def __init__(self) -> None:
        self._targets: list[Target] = []
        self._received = bytearray()

    def feed(self, data: bytes) -> list[Html]:
        """Returns the records that these bytes complete."""
        self._received += data
        records = []
        while len(self._received) >= _RECORD_SIZE.size:
            (size,) = _RECORD_SIZE.unpack_from(self._received)
            end = _RECORD_SIZE.size + size
            if len(self._received) < end:
                break
            records.append(self._unpack(self._received[_RECORD_SIZE.size : end]))
            del self._received[:end]
        return records

    def _unpack(self, message: bytearray) -> Html:
        known, new, fields = pickle.loads(message)
        self._targets[known:] = map(_as_target, new)
        fields[_LINKS_FIELD] = tuple(map(self._targets.__getitem__, fields[_LINKS_FIELD]))
        if details := fields[_DETAILS_FIELD]:
            fields[_DETAILS_FIELD] = Details._make(details)
        return Html._make(fields)

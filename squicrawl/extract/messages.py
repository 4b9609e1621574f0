"""What passes over the socket between `extract.reader` and one `extract.worker`: jobs one way, records the other."""

import pickle
import socket
import struct
from typing import NamedTuple

from msgspec import msgpack

from squicrawl.extract.html import Extras, Html
from squicrawl.extract.source import PageSource

READY = b"R"  # the first byte that a worker sends
_JOB_SIZES = struct.Struct("QQ")  # come before each job: those of its fields and of its markup
_RECORD_SIZE = struct.Struct("Q")  # comes before each record
_RECORD_DECODER = msgpack.Decoder(Html)


class Job(NamedTuple):
    """One page to read."""

    source: PageSource
    extras: Extras
    flattens: bool = False  # for the last try, after the page has killed two workers


def pack_job(job: Job) -> list[bytes]:
    """The markup follows the other fields as it is, which spares both processes a copy of it."""
    markup, *others = job.source
    is_text = isinstance(markup, str)
    body = markup.encode(errors="replace") if isinstance(markup, str) else markup
    fields = pickle.dumps((others, is_text, job.extras.value, job.flattens))
    return [_JOB_SIZES.pack(len(fields), len(body)) + fields, body]


def receive_job(connection: socket.socket) -> Job | None:
    """None once the crawl has closed the socket, which it does however it ends."""
    header = connection.recv(_JOB_SIZES.size, socket.MSG_WAITALL)
    if not header:
        return None
    fields, body = (connection.recv(size, socket.MSG_WAITALL) for size in _JOB_SIZES.unpack(header))
    others, is_text, extras, flattens = pickle.loads(fields)
    return Job(PageSource(body.decode() if is_text else body, *others), Extras(extras), flattens)


def pack_record(html: Html) -> bytes:
    message = msgpack.encode(html)
    return _RECORD_SIZE.pack(len(message)) + message


class RecordUnpacker:
    """Cuts the bytes that the crawl receives from one worker into records."""

    def __init__(self) -> None:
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
            records.append(_RECORD_DECODER.decode(self._received[_RECORD_SIZE.size : end]))
            del self._received[:end]
        return records

"""Reads a crawl's responses, its costly HTML pages in child processes on the spare cores. Each run has one `Reader`."""

import asyncio
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from scrapy.http import Response

from squicrawl.extract import worker
from squicrawl.extract.document import Document, documents, read_other, source_of
from squicrawl.extract.html import Extras, Html, read_html
from squicrawl.extract.markup import Unreadable
from squicrawl.extract.messages import READY, Job, RecordUnpacker, pack_job
from squicrawl.extract.source import PageSource
from squicrawl.model.processes import start_module
from squicrawl.model.reasons import Reason

MAX_READ_IN_PLACE = 2_000  # bytes; such a page cannot be costly, and sending it away would cost as much as reading it
MAX_WORKERS = 2  # a page costs a worker about what it costs the main thread, so more would only wait
_BACKLOG_FOR_NEW_WORKER = 32  # pages
_MAX_BACKLOG = 8 << 20  # bytes of pages that wait to be read, past which no new request is sent
_LARGE_DOCUMENT = 300_000  # bytes of a feed or sitemap; other sites should not wait while a larger one is read
_SOCKET_BUFFER = 2 << 20  # so that a worker has pages to go on with while the main thread is busy
_RECEIVED_AT_ONCE = 1 << 18  # bytes
_PIECES_AT_ONCE = 1024  # the most that one system call takes


class PendingJob(NamedTuple):
    """A job that `Reader` has given to a worker, and the future that gets its result."""

    job: Job
    result: asyncio.Future[Html]
    has_killed_worker: bool = False


class Reader:
    """The render middleware and the spiders ask it for the document of a response, which is read only once."""

    def __init__(self, extras: Extras, on_handover: Callable[[], None] = lambda: None) -> None:
        """`on_handover` is called when a page leaves for a worker, and so can no longer harm this process."""
        self._extras = extras
        self._on_handover = on_handover
        self._workers: list[Worker] = []
        spare_cores = _usable_cores() - 1
        # With no core to spare a worker gains no speed, but its limits on time and memory are still needed.
        self._most_workers = max(min(spare_cores, MAX_WORKERS), 1)
        self._backlog = 0

    @property
    def is_busy(self) -> bool:
        """Whether a worker has a page to read."""
        return self._backlog > 0

    @property
    def is_behind(self) -> bool:
        return self._backlog > _MAX_BACKLOG

    async def read(self, response: Response) -> Document | None:
        """None stands for a kind that we do not read. Raises Unreadable for a broken or dangerous one."""
        if response not in documents:
            found = source_of(response)
            if found is None and len(response.body) > _LARGE_DOCUMENT:
                document = await asyncio.to_thread(read_other, response)
            else:
                document = found or read_other(response)
            documents[response] = await self.read_page(document) if isinstance(document, PageSource) else document
        return documents[response]

    async def read_page(self, source: PageSource) -> Html:
        if self._needs_worker(source):
            return await self._read_in_worker(Job(source, self._extras))
        return read_html(source, self._extras)

    def close(self) -> None:
        for each in self._workers:
            for pending in each.stop():
                pending.result.cancel()
        self._workers.clear()

    def _needs_worker(self, source: PageSource) -> bool:
        """Without the main text, reading is so quick that sending each page away adds a fifth to the CPU time."""
        if Extras.MAIN_TEXT in self._extras:
            return len(source.markup) > MAX_READ_IN_PLACE
        return source.may_be_deep()

    async def _read_in_worker(self, job: Job) -> Html:
        size = len(job.source.markup)
        pending = PendingJob(job, asyncio.get_running_loop().create_future())
        self._on_handover()
        self._submit(pending)
        self._backlog += size
        try:
            return await pending.result
        finally:
            self._backlog -= size

    def _submit(self, pending: PendingJob) -> None:
        idlest = min(self._workers, key=len, default=None)
        may_add = len(self._workers) < self._most_workers
        if idlest is None or (may_add and len(idlest) >= _BACKLOG_FOR_NEW_WORKER):
            idlest = Worker(self._resubmit_jobs_of)
            self._workers.append(idlest)
        idlest.submit(pending)

    def _resubmit_jobs_of(self, ended: "Worker") -> None:
        """For a worker that has died. It answers in order, so the first page that it left is the one that killed it."""
        self._workers.remove(ended)
        for place, pending in enumerate(ended.stop()):
            if pending.result.done():  # its request was cancelled
                continue
            if not ended.has_started:
                advice = f"try `{sys.executable} -m {worker.__name__}`"
                pending.result.set_exception(RuntimeError(f"the process that reads pages does not start; {advice}"))
            elif place > 0:
                self._submit(pending)
            else:
                self._retry(pending)

    def _retry(self, pending: PendingJob) -> None:
        """One death may have another cause. A page that kills a second worker is read flattened, which is cheap."""
        if pending.job.flattens:
            pending.result.set_exception(Unreadable(Reason.TOO_LARGE))
            return
        job = pending.job._replace(flattens=pending.has_killed_worker)
        self._submit(PendingJob(job, pending.result, has_killed_worker=True))


class Worker:
    """The crawl's end of one child process. It never blocks the event loop."""

    def __init__(self, on_end: Callable[["Worker"], None]) -> None:
        self.has_started = False
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._unanswered: deque[PendingJob] = deque()
        self._unsent: deque[memoryview] = deque()
        self._unpacker = RecordUnpacker()
        self._socket, theirs = socket.socketpair()
        with theirs:
            for end in (self._socket, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            self._process = start_module(worker.__name__, stdin=theirs.fileno(), stderr=subprocess.DEVNULL)
        self._socket.setblocking(False)
        self._loop.add_reader(self._socket.fileno(), self._receive)

    def __len__(self) -> int:
        return len(self._unanswered)

    def submit(self, pending: PendingJob) -> None:
        self._unanswered.append(pending)
        if not self._unsent:
            # The pages of one turn of the loop leave together, in the next, and wake the worker only once.
            self._loop.add_writer(self._socket.fileno(), self._send)
        self._unsent.extend(map(memoryview, pack_job(pending.job)))

    def stop(self) -> list[PendingJob]:
        """End the process. Returns the jobs that it has not answered."""
        self._loop.remove_reader(self._socket.fileno())
        self._loop.remove_writer(self._socket.fileno())
        self._socket.close()
        self._process.kill()
        self._process.wait()
        return list(self._unanswered)

    def _send(self) -> None:
        try:
            sent = self._socket.sendmsg(islice(self._unsent, _PIECES_AT_ONCE))
        except (BlockingIOError, ConnectionError):  # `_receive` notices a process that has ended
            return
        while self._unsent and sent >= len(self._unsent[0]):
            sent -= len(self._unsent.popleft())
        if self._unsent:
            self._unsent[0] = self._unsent[0][sent:]
        else:
            self._loop.remove_writer(self._socket.fileno())

    def _receive(self) -> None:
        try:
            data = self._socket.recv(_RECEIVED_AT_ONCE)
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not data:
            self._on_end(self)
            return
        records = self._unpacker.feed(data if self.has_started else data.removeprefix(READY))
        self.has_started = True
        for record in records:
            result = self._unanswered.popleft().result
            if not result.done():
                result.set_result(record)


def _usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

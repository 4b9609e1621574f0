"""c-ares on the event loop: lookups without threads, so that names that stall hold up no others."""

import asyncio
import socket
from collections.abc import Sequence
from functools import partial

import pycares

# A name's addresses; none if it does not exist; None if the name servers failed or kept silent.
Answer = tuple[str, ...] | None

_NO_SORT = 1 << 7  # ARES_AI_NOSORT: sorting would open a socket for each address
_NO_ADDRESS = (pycares.errno.ARES_ENOTFOUND, pycares.errno.ARES_ENODATA, pycares.errno.ARES_EBADNAME)
_RECEIVE_BUFFER = 1 << 20  # for the answers that come while the loop is busy
_TICK = 0.1


class Channel:
    """It caches answers without limit, and cannot be told to forget them: make a new one for that.

    c-ares gives up on a question after five times the usual latency, and then ignores its answer. With no `timeout`,
    a channel waits for as long as it is open, provided that it has only one question.
    """

    def __init__(
        self, servers: Sequence[str], timeout: float | None, tries: int, flags: int, reads_hosts: bool
    ) -> None:
        self._loop, self._times_out = asyncio.get_running_loop(), timeout is not None
        self._sockets: set[int] = set()
        self._unanswered = 0
        self._timer: asyncio.TimerHandle | None = None
        self._is_retired = False
        self._ares = pycares.Channel(
            servers=servers,
            timeout=timeout,
            tries=tries,
            flags=flags,
            lookups="fb" if reads_hosts else "b",
            sock_state_cb=self._watch,
            socket_receive_buffer_size=_RECEIVE_BUFFER,
        )

    @property
    def servers(self) -> list[str]:
        return self._ares.servers

    def ask(self, host: str, family: socket.AddressFamily = socket.AF_INET) -> asyncio.Future[Answer]:
        """A host with no IPv4 address is asked for IPv6. The future is done at once if no server was needed."""
        answer: asyncio.Future[Answer] = self._loop.create_future()
        self._unanswered += 1
        if self._times_out and not self._timer:
            self._timer = self._loop.call_later(_TICK, self._tick)
        self._send(answer, host, family)
        return answer

    def retire(self) -> None:
        """Close, once the questions under way have ended."""
        self._is_retired = True
        if not self._timer:
            self.close()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._ares.cancel()  # which closes its sockets here, and not in the thread that destroys it
        self._ares.close()

    def _send(self, answer: asyncio.Future[Answer], host: str, family: socket.AddressFamily) -> None:
        receive = partial(self._receive, answer, host, family)
        try:
            self._ares.getaddrinfo(host, None, family=family, type=socket.SOCK_STREAM, flags=_NO_SORT, callback=receive)
        except UnicodeError:
            receive(None, pycares.errno.ARES_EBADNAME)

    def _receive(
        self,
        answer: asyncio.Future[Answer],
        host: str,
        family: socket.AddressFamily,
        found: pycares.AddrInfoResult | None,
        error: int | None,
    ) -> None:
        if error == pycares.errno.ARES_ENODATA and family == socket.AF_INET and not answer.done():
            self._send(answer, host, socket.AF_INET6)
            return
        self._unanswered -= 1
        if answer.done():
            return
        if found:
            answer.set_result(tuple(dict.fromkeys(node.addr[0].decode() for node in found.nodes)))
        else:
            answer.set_result(() if error in _NO_ADDRESS else None)

    def _watch(self, descriptor: int, reads: bool, writes: bool) -> None:
        if reads:
            self._sockets.add(descriptor)
            self._loop.add_reader(descriptor, self._ares.process_read_fd, descriptor)
        else:
            self._sockets.discard(descriptor)
            self._loop.remove_reader(descriptor)
        if writes:
            self._loop.add_writer(descriptor, self._ares.process_write_fd, descriptor)
        else:
            self._loop.remove_writer(descriptor)

    def _tick(self) -> None:
        """Resend what is overdue, but first read what came while the loop was busy."""
        for descriptor in list(self._sockets) or [pycares.ARES_SOCKET_BAD]:
            self._ares.process_read_fd(descriptor)
        self._timer = self._loop.call_later(_TICK, self._tick) if self._unanswered else None
        if self._is_retired and not self._timer:
            self.close()

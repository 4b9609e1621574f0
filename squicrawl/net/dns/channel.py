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
_TIMEOUT_CHECK_INTERVAL = 0.1


class Channel:
    """One c-ares channel, which `NameServers` asks. It reads the hosts file too, in the system's order.

    It caches answers without limit, and cannot be told to forget them: make a new one for that.

    c-ares gives up on a question after five times the usual latency, and then ignores its answer. With no `timeout`,
    a channel waits for as long as it is open, provided that it has only one question.
    """

    def __init__(self, servers: Sequence[str], timeout: float | None, tries: int, flags: int) -> None:
        self.has_answers = False  # which it may have cached
        self._loop = asyncio.get_running_loop()
        self._times_out = timeout is not None
        self._sockets: set[int] = set()
        self._unanswered = 0
        self._timer: asyncio.TimerHandle | None = None
        self._is_retired = False
        # Never pass `lookups`. pycares 5.2 frees that string before c-ares reads it, and now and then the channel
        # then fails every question without sending it.
        self._ares = pycares.Channel(
            servers=servers,
            timeout=timeout,
            tries=tries,
            flags=flags,
            sock_state_cb=self._watch_socket,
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
            self._timer = self._loop.call_later(_TIMEOUT_CHECK_INTERVAL, self._check_timeouts)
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
        self.has_answers = True
        if error == pycares.errno.ARES_ENODATA and family == socket.AF_INET and not answer.done():
            self._send(answer, host, socket.AF_INET6)
            return
        self._unanswered -= 1
        if answer.done():  # it was cancelled
            return
        if found:
            addresses = (node.addr[0].decode() for node in found.nodes)
            answer.set_result(tuple(dict.fromkeys(addresses)))
        else:
            answer.set_result(() if error in _NO_ADDRESS else None)

    def _watch_socket(self, descriptor: int, reads: bool, writes: bool) -> None:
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

    def _check_timeouts(self) -> None:
        """Have c-ares resend or give up what is overdue, after it has read what came while the loop was busy."""
        for descriptor in list(self._sockets) or [pycares.ARES_SOCKET_BAD]:
            self._ares.process_read_fd(descriptor)
        self._timer = None
        if self._unanswered:
            self._timer = self._loop.call_later(_TIMEOUT_CHECK_INTERVAL, self._check_timeouts)
        elif self._is_retired:
            self.close()


class Channels:
    """Opens and keeps the channels of `NameServers`. `servers` may be empty, for the system's."""

    def __init__(self, servers: Sequence[str]) -> None:
        self._servers = servers
        self._has_one_server: bool | None = None
        self._caching: Channel | None = None
        self._uncached: dict[tuple[int, bool], Channel] = {}

    def caching(self, timeout: float, tries: int) -> Channel:
        """The channel for most questions. It is opened if need be, and lasts until `forget_answers`."""
        self._caching = self._caching or self.open(timeout, tries)
        return self._caching

    def uncached(self, timeout: float, tries: int, searches: bool = False) -> Channel:
        """A channel that has had no answer yet. Ask it before the next `await`.

        A channel costs as much as several questions, so those that are asked together share it.
        """
        if not self._uncached:
            asyncio.get_running_loop().call_soon(self._retire_uncached)
        channel = self._uncached.get((tries, searches))
        if channel and not channel.has_answers:
            return channel
        self._uncached[tries, searches] = self.open(timeout, tries, searches)
        if channel:
            channel.retire()
        return self._uncached[tries, searches]

    def open(self, timeout: float | None, tries: int, searches: bool = False) -> Channel:
        """A new channel, for the caller to close. `searches` tries the search domains too."""
        if self._has_one_server is None:
            probe = Channel(self._servers, None, 1, 0)
            self._has_one_server = len(probe.servers) == 1
            probe.close()
        flags = 0 if searches else pycares.ARES_FLAG_NOSEARCH
        if self._has_one_server:
            # c-ares meets a refusal by asking the next server at once, which with one server only adds to its load.
            flags |= pycares.ARES_FLAG_NOCHECKRESP
        return Channel(self._servers, timeout, tries, flags)

    def forget_answers(self) -> None:
        if self._caching:
            self._caching.retire()
        self._caching = None
        self._has_one_server = None  # the machine may have joined another network

    def close(self) -> None:
        self._retire_uncached()
        if self._caching:
            self._caching.close()

    def _retire_uncached(self) -> None:
        while self._uncached:
            _, channel = self._uncached.popitem()
            channel.retire()

"""Ask the name servers, and find out whether to believe them.

That is done with control questions, whose answers are known: a name that resolved before, and a made-up one.
"""

import asyncio
import secrets
import socket
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from ipaddress import ip_address
from itertools import islice
from urllib.parse import urlsplit

import pycares

from squicrawl.model.errors import BadArgument
from squicrawl.net.dns.channel import Answer, Channel
from squicrawl.net.dns.throttle import Throttle
from squicrawl.net.tasks import SharedCheck, Tasks

_ALWAYS_THERE = "a.root-servers.net"
_CONTROL_NAMES = 3
_CONTROL_INTERVAL = 0.25
_CONTROL_SHARE = 0.2  # of the questions, when they are throttled
_USUAL_WAIT = 1.0  # for an answer, before a question counts as lost
_TRIES = 3
_QUESTIONS_PER_CHANNEL = 2000


class NameServers:
    def __init__(self, servers: Sequence[str], timeout: float, seeds: Collection[str], tasks: Tasks) -> None:
        self._servers, self.timeout, self._seeds = [_checked(server) for server in servers], timeout, seeds
        self.throttle = Throttle()
        self.check = SharedCheck(self._check, _CONTROL_INTERVAL, tasks)
        self.doubted_at = self.answered_at = 0.0  # when a control last failed, and any question was last answered
        self._resolved_at = 0.0
        self._channel: Channel | None = None
        self._questions = 0
        self._controls: deque[tuple[str, tuple[str, ...]]] = deque(maxlen=_CONTROL_NAMES)
        self._usual_wait = min(_USUAL_WAIT, timeout)
        self._has_one_server = self._answers_made_up_names = self._is_hijacked = False

    @property
    def has_resolved(self) -> bool:
        return bool(self._controls)

    async def ask(
        self, host: str, family: socket.AddressFamily = socket.AF_INET, searches: bool = False, afresh: bool = False
    ) -> Answer:
        """`searches` tries the search domains too. `afresh` takes nothing from a cache of ours."""
        began = time.monotonic()
        self._questions += 1
        if is_time_to_renew := self._questions % _QUESTIONS_PER_CHANNEL == 0:
            self._forget_answers()
        with ExitStack() as channels:
            if searches or afresh:
                channel = channels.enter_context(closing(self._open(self._usual_wait, _TRIES, searches, not afresh)))
            else:
                channel = self._channel = self._channel or self._open(self._usual_wait, _TRIES, reads_hosts=True)
            if (asked := channel.ask(host, family)).done():
                return asked.result()
            await asyncio.wait([asked], timeout=self._usual_wait / 2)
            if asked.done():
                answer = asked.result()
            else:
                patient = channels.enter_context(closing(self._open(None, 1, searches)))
                answer = await self._await_overdue({asked, patient.ask(host, family)})
        if answer is not None:
            self.answered_at = time.monotonic()
        if answer:
            self._resolved_at = self.answered_at
            self.throttle.note_answer()
            if not searches and (len(self._controls) < _CONTROL_NAMES or is_time_to_renew):
                self._add_control(host, answer, self.answered_at - began)
        return answer

    async def ask_with_control(self, host: str, searches: bool) -> Answer:
        """A control question follows at once, so that it meets the same rate limit. `doubted_at` tells if it did."""
        if not self._controls:
            return await self.ask(host, searches=searches, afresh=True)
        name = self._controls[0][0]
        answer, (known,) = await asyncio.gather(self.ask(host, searches=searches, afresh=True), self._ask_once(name))
        if not answer and not known:
            self._doubt()
            self.throttle.slow_down()
        return answer

    def close(self) -> None:
        if self._channel:
            self._channel.close()

    async def _await_overdue(self, questions: set[asyncio.Future[Answer]]) -> Answer:
        """Meanwhile checks run, which tell a slow name from name servers that drop questions."""
        deadline = time.monotonic() + self.timeout
        while questions and (left := deadline - time.monotonic()) > 0:
            self.check.request()
            wait = min(left, self._usual_wait)
            done, questions = await asyncio.wait(questions, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            for question in done:
                if question.result() is not None:
                    return question.result()
        return None

    def _open(self, timeout: float | None, tries: int, searches: bool = False, reads_hosts: bool = False) -> Channel:
        # c-ares meets a refusal by asking the next server at once, which with one server only adds to its load.
        flags = pycares.ARES_FLAG_NOCHECKRESP * self._has_one_server | pycares.ARES_FLAG_NOSEARCH * (not searches)
        channel = Channel(self._servers, timeout, tries, flags, reads_hosts)
        if self._has_one_server != (len(channel.servers) == 1):
            self._has_one_server = not self._has_one_server
            channel.close()
            return self._open(timeout, tries, searches, reads_hosts)
        return channel

    def _forget_answers(self) -> None:
        if self._channel:
            self._channel.retire()
        self._channel = None

    def _doubt(self) -> None:
        self.doubted_at = time.monotonic()
        self._forget_answers()
        self._controls.rotate(-1)  # that one name may be gone

    def _add_control(self, host: str, addresses: tuple[str, ...], latency: float) -> None:
        if not self._controls:
            self._expect_latency(latency)
            self.check.request()  # to learn how made-up names are answered while all is well
        if all(host != name for name, _ in self._controls):
            self._controls.append((host, addresses))

    def _expect_latency(self, latency: float) -> None:
        self._usual_wait = min(max(3 * latency, _USUAL_WAIT), self.timeout)

    async def _check(self) -> bool:
        """False if the name servers are away or lie. If they are only overloaded, `doubted_at` tells."""
        for attempt in range(1, _CONTROL_NAMES + 1):
            began = time.monotonic()
            if await (self._ask_control() if self._controls else self._find_control()):
                self._expect_latency(time.monotonic() - began)
                self.check.interval = max(_CONTROL_INTERVAL, 2 / _CONTROL_SHARE / self.throttle.rate)
                return True
            self._doubt()
            self._expect_latency(self.doubted_at - began)
            if attempt < _CONTROL_NAMES:
                await asyncio.sleep(self.check.interval)
            if self._resolved_at > began and not self._is_hijacked:
                self.throttle.slow_down()
                return True
        self.throttle.lift()
        return False

    async def _ask_control(self) -> bool:
        name, addresses = self._controls[0]
        known, made_up = await self._ask_once(name, _made_up_name(name.rstrip(".").rpartition(".")[2]))
        self._answers_made_up_names |= made_up is not None
        # A captive portal, or a router that has lost its uplink, may give its own address for every name.
        self._is_hijacked = bool(known and known == made_up and not set(known) & set(addresses))
        return bool(known) and not self._is_hijacked and (made_up is not None or not self._answers_made_up_names)

    async def _find_control(self) -> bool:
        """Until some name resolves, any answer passes."""
        names = [_ALWAYS_THERE, *islice(self._seeds, _CONTROL_NAMES)]
        made_up, *answers = await self._ask_once(_made_up_name("example"), *names)
        self._controls.extend((name, answer) for name, answer in zip(names, answers, strict=True) if answer)
        return made_up is not None or self.has_resolved

    async def _ask_once(self, *names: str) -> list[Answer]:
        with closing(self._open(self._usual_wait, tries=1)) as channel:
            questions = [(asked := channel.ask(name), asked.done()) for name in names]
            return [None if needed_no_server else await asked for asked, needed_no_server in questions]


def _made_up_name(top_level_domain: str) -> str:
    return f"{secrets.token_hex(8)}.{top_level_domain}"


def _checked(server: str) -> str:
    try:
        parts = urlsplit(f"//[{server}]" if server.count(":") > 1 and "[" not in server else f"//{server}")
        ip_address(parts.hostname or "")
        return parts.netloc if parts.port else f"{parts.netloc}:53"
    except ValueError:
        raise BadArgument(f"SQUICRAWL_DNS_SERVERS: {server!r} is not an address with an optional port") from None

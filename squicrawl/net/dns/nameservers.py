"""Ask the name servers, and find out whether to believe them.

That is done with control questions, whose answers are known: a name that resolved before, and a made-up one.
"""

import asyncio
import secrets
import socket
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from squicrawl.model.tasks import SharedCheck, Tasks
from squicrawl.net.dns.channel import Answer, Channels
from squicrawl.net.dns.throttle import Throttle

_WELL_KNOWN_HOST = "a.root-servers.net"  # a control name for when no other has resolved yet
_CONTROL_NAMES = 3
_CONTROL_INTERVAL = 0.25  # seconds, which is also how long a dead name waits for its verdict
_CONTROL_SHARE = 0.2  # of the questions, when they are throttled
_QUESTIONS_PER_CHECK = 2
_LEAST_WAIT = 1.0  # seconds for an answer, before a question counts as lost
_TRIES = 3
_QUESTIONS_PER_CHANNEL = 2000  # which bounds the memory of its cache


class _ControlName(NamedTuple):
    """A name that has resolved, and what to."""

    host: str
    addresses: tuple[str, ...]


class NameServers:
    """Asks single questions for `NameResolver`. By its `check`, that and `OutageWatch` tell whose fault a failure is.

    The check fails if the servers cannot be reached, or give false answers. If they are only overloaded it passes,
    but `doubted_at` is set.
    """

    def __init__(self, servers: Sequence[str], timeout: float, seed_hosts: Collection[str], tasks: Tasks) -> None:
        self.timeout = timeout
        self.throttle = Throttle()
        self.check = SharedCheck(self._check, _CONTROL_INTERVAL, tasks)
        self.doubted_at = 0.0  # when a control question last failed
        self.answered_at = 0.0  # when any question was last answered, if only with "no such name"
        self._resolved_at = 0.0  # when an answer last had addresses
        self._channels = Channels(servers)
        self._seed_hosts = seed_hosts
        self._question_count = 0
        self._controls: deque[_ControlName] = deque(maxlen=_CONTROL_NAMES)
        self._usual_wait = min(_LEAST_WAIT, timeout)
        self._answers_made_up_names = False  # some servers never do, and that is then no sign of trouble
        self._is_hijacked = False

    @property
    def has_resolved(self) -> bool:
        """Whether the servers have ever given us an address."""
        return bool(self._controls)

    async def ask(
        self, host: str, family: socket.AddressFamily = socket.AF_INET, searches: bool = False, afresh: bool = False
    ) -> Answer:
        """`searches` tries the search domains too. `afresh` takes nothing from a cache of ours."""
        began = time.monotonic()
        self._question_count += 1
        is_time_to_renew = self._question_count % _QUESTIONS_PER_CHANNEL == 0
        if is_time_to_renew:
            self._channels.forget_answers()
        if searches or afresh:
            channel = self._channels.uncached(self._usual_wait, _TRIES, searches)
        else:
            channel = self._channels.caching(self._usual_wait, _TRIES)
        question = channel.ask(host, family)
        if question.done():  # from the hosts file or the cache, which says nothing of the servers
            return question.result()
        await asyncio.wait([question], timeout=self._usual_wait / 2)
        if question.done():
            answer = question.result()
        else:  # c-ares may give up on a slow answer, so ask again on a channel that has no timeout
            with closing(self._channels.open(None, 1, searches)) as patient_channel:
                answer = await self._first_answer({question, patient_channel.ask(host, family)})
        if answer is not None:
            self.answered_at = time.monotonic()
        if answer:
            self._resolved_at = self.answered_at
            self.throttle.note_answer()
            if not searches and (len(self._controls) < _CONTROL_NAMES or is_time_to_renew):
                self._add_control(_ControlName(host, answer), latency=self.answered_at - began)
        return answer

    async def ask_with_control(self, host: str, searches: bool) -> Answer:
        """A control question follows at once, so that it meets the same rate limit. `doubted_at` tells if it did."""
        asking = self.ask(host, searches=searches, afresh=True)
        if not self._controls:
            return await asking
        answer, (control_answer,) = await asyncio.gather(asking, self._ask_once(self._controls[0].host))
        if not answer and not control_answer:
            self._doubt()
            self.throttle.slow_down()
        return answer

    def close(self) -> None:
        self._channels.close()

    async def _first_answer(self, questions: set[asyncio.Future[Answer]]) -> Answer:
        """Meanwhile checks run, which tell a slow name from name servers that drop questions."""
        deadline = time.monotonic() + self.timeout
        while questions and (time_left := deadline - time.monotonic()) > 0:
            self.check.request()
            wait = min(time_left, self._usual_wait)
            done, questions = await asyncio.wait(questions, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            for question in done:
                if question.result() is not None:
                    return question.result()
        return None

    def _doubt(self) -> None:
        self.doubted_at = time.monotonic()
        self._channels.forget_answers()
        self._controls.rotate(-1)  # that one name may be gone

    def _add_control(self, control: _ControlName, latency: float) -> None:
        if not self._controls:
            self._expect_latency(latency)
            self.check.request()  # to learn how made-up names are answered while all is well
        if all(control.host != other.host for other in self._controls):
            self._controls.append(control)

    def _expect_latency(self, latency: float) -> None:
        self._usual_wait = min(max(3 * latency, _LEAST_WAIT), self.timeout)

    async def _check(self) -> bool:
        """Try each control name until one passes. Returns whether the servers work, even if they are overloaded."""
        for attempt in range(1, _CONTROL_NAMES + 1):
            began = time.monotonic()
            has_passed = await self._ask_control() if self._controls else await self._find_controls()
            self._expect_latency(time.monotonic() - began)
            if has_passed:
                checks_per_second = self.throttle.rate * _CONTROL_SHARE / _QUESTIONS_PER_CHECK
                self.check.interval = max(_CONTROL_INTERVAL, 1 / checks_per_second)
                return True
            self._doubt()
            if attempt < _CONTROL_NAMES:
                await asyncio.sleep(self.check.interval)
            if self._resolved_at > began and not self._is_hijacked:  # other questions get through, so it is load
                self.throttle.slow_down()
                return True
        self.throttle.lift()
        return False

    async def _ask_control(self) -> bool:
        """Returns whether both control questions got the answers that sound servers give."""
        control = self._controls[0]
        top_level_domain = control.host.rstrip(".").rpartition(".")[2]
        known, made_up = await self._ask_once(control.host, _made_up_name(top_level_domain))
        self._answers_made_up_names |= made_up is not None
        # A captive portal, or a router that has lost its uplink, may give its own address for every name.
        self._is_hijacked = bool(known and known == made_up and set(known).isdisjoint(control.addresses))
        has_lost_made_up = made_up is None and self._answers_made_up_names
        return bool(known) and not self._is_hijacked and not has_lost_made_up

    async def _find_controls(self) -> bool:
        """Look for the first control names. Returns whether the servers answered at all, even with a denial."""
        hosts = [_WELL_KNOWN_HOST, *islice(self._seed_hosts, _CONTROL_NAMES)]
        made_up, *answers = await self._ask_once(_made_up_name("example"), *hosts)
        self._controls.extend(_ControlName(host, answer) for host, answer in zip(hosts, answers, strict=True) if answer)
        return made_up is not None or self.has_resolved

    async def _ask_once(self, *hosts: str) -> list[Answer]:
        """Only what a server says counts, so a name in the hosts file has no answer."""
        channel = self._channels.uncached(self._usual_wait, tries=1)
        questions = [channel.ask(host) for host in hosts]
        sent = [question for question in questions if not question.done()]
        return [await question if question in sent else None for question in questions]


def _made_up_name(top_level_domain: str) -> str:
    return f"{secrets.token_hex(8)}.{top_level_domain}"

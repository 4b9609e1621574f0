"""How fast names are looked up: without limit, until the name servers drop or refuse questions."""

import asyncio
import logging
import math
import time
from collections import deque

logger = logging.getLogger(__name__)

# These were set against a resolver that answers 50 or 100 questions a second, and drops or refuses the rest.
_LOWEST_RATE = 4.0  # questions a second
_MEASURED_OVER = 2.0  # seconds
_HEADROOM = 0.8  # the share of the measured rate that is asked for
_GROWTH = 0.1  # questions a second more for each answer, which makes 10% a second
_LIFTED_AFTER = 30.0  # seconds with no trouble
_CATCH_UP = 0.1  # seconds' worth of questions that may go together after the loop was busy
_LONGEST_QUEUE = 2.0  # seconds' worth of questions
_WARN_EVERY = 600.0


class Throttle:
    """`NameResolver` waits here before each question. `NameServers` tells of answers, and of signs of overload."""

    def __init__(self) -> None:
        self.rate = math.inf  # questions a second
        self._answer_times: deque[float] = deque(maxlen=10_000)
        self._turn = asyncio.Lock()
        self._queued = 0
        self._next_question_at = 0.0
        self._slowed_at = 0.0
        self._warned_at = -math.inf

    @property
    def is_on(self) -> bool:
        return self.rate < math.inf

    @property
    def is_backed_up(self) -> bool:
        return self._queued > self.rate * _LONGEST_QUEUE

    async def wait(self) -> None:
        if not self.is_on:
            return
        self._queued += 1
        try:
            async with self._turn:
                await asyncio.sleep(self._next_question_at - time.monotonic())
                self._next_question_at = max(self._next_question_at, time.monotonic() - _CATCH_UP) + 1 / self.rate
        finally:
            self._queued -= 1

    def note_answer(self) -> None:
        now = time.monotonic()
        self._answer_times.append(now)
        if now - self._slowed_at < _LIFTED_AFTER:
            self.rate += _GROWTH
        else:
            self.lift()

    def slow_down(self) -> None:
        """To a little less than what the name servers have just answered. If that is nothing, load is not the cause."""
        now = time.monotonic()
        answered = sum(at > now - _MEASURED_OVER for at in self._answer_times)
        if not answered:
            return
        bearable_rate = answered / _MEASURED_OVER * _HEADROOM
        self.rate = max(min(bearable_rate, self.rate), _LOWEST_RATE)
        self._slowed_at = now
        if now - self._warned_at > _WARN_EVERY:
            self._warned_at = now
            logger.warning("The DNS resolver is not answering every question, so lookups slow down. Nothing is lost.")

    def lift(self) -> None:
        self.rate = math.inf

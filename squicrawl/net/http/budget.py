"""A bound on the bytes under way: on disk while they arrive, and in memory until they have been read."""

import asyncio
import logging
import math
import time
from weakref import WeakKeyDictionary

from scrapy.http import Response

from squicrawl.net.http.reply import LARGE_BODY, Reply

logger = logging.getLogger(__name__)

MOST_ARRIVING = 512 << 20
MOST_IN_MEMORY = 8 << 20
_LONGEST_HOLD = 5.0  # seconds; a response that the user's code keeps must not stop the crawl
_LOOK_EVERY = 0.01
_WARN_EVERY = 600.0


class ByteBudget:
    """`Network` lists each reply in `arriving`, and has `admit` make its response. Scrapy asks `is_spent`."""

    def __init__(self) -> None:
        self.arriving: set[Reply] = set()
        self._in_memory: WeakKeyDictionary[Response, float] = WeakKeyDictionary()  # large ones, and since when
        self._turn = asyncio.Lock()
        self._is_spent = False
        self._looked_at = 0.0
        self._warned_at = -math.inf

    def is_spent(self) -> bool:
        """Whether too many bytes are arriving. This is asked before every request, so the answer is cached briefly."""
        now = time.monotonic()
        if now - self._looked_at > _LOOK_EVERY:
            self._add_up_arriving(now)
        return self._is_spent

    async def admit(self, reply: Reply) -> Response:
        """The response, once there is room for it. Small ones never wait."""
        is_crowded = self._turn.locked() or (self._in_memory and self._is_full())
        if is_crowded and not reply.unpack_if_small():
            async with self._turn:
                while self._is_full():
                    await asyncio.sleep(_LOOK_EVERY)
        response = reply.to_response()
        if len(response.body) > LARGE_BODY:
            self._in_memory[response] = time.monotonic()
        return response

    def _add_up_arriving(self, now: float) -> None:
        self._looked_at = now
        self._is_spent = sum(reply.size for reply in self.arriving) > MOST_ARRIVING
        if self._is_spent and now - self._warned_at > _WARN_EVERY:
            self._warned_at = now
            logger.info("Over %d MiB are being downloaded, so new requests wait.", MOST_ARRIVING >> 20)

    def _is_full(self) -> bool:
        recently = time.monotonic() - _LONGEST_HOLD
        return sum(len(held.body) for held, since in self._in_memory.items() if since > recently) > MOST_IN_MEMORY

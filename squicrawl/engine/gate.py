"""The wait that every request goes through, just before it connects and just before it is sent."""

from collections.abc import Awaitable, Callable

from squicrawl.frontier.frontier import Frontier
from squicrawl.frontier.records import Visit
from squicrawl.frontier.stock import LONG_WAIT
from squicrawl.model.errors import StoreUnreachable
from squicrawl.net.failures import BLOCKED, Failure, Postponed


class Gate:
    """A visit that would wait long goes back to the queue. An errand, which has no visit, waits it out."""

    def __init__(
        self,
        frontier: Frontier,
        site: int,
        delay: float,
        visit: Visit | None,
        sleep: Callable[[float], Awaitable[None]],
    ) -> None:
        self._frontier, self._site, self._delay, self._visit, self._sleep = frontier, site, delay, visit, sleep
        self.has_sent = False

    async def before_connect(self, address: str) -> None:
        pacer, clock, visit = self._frontier.pacer, self._frontier.clock, self._visit
        if (wait := pacer.wait_for(self._site, clock())) > 0:
            await self._wait(wait)
        if visit and visit.site.memory.is_booked:
            visit.site.memory.is_booked = False
        elif pacer.gap and (wait := pacer.book(address, clock())) > 0:
            if visit and wait > LONG_WAIT:
                visit.site.memory.is_booked = True
            await self._wait(wait)

    async def before_send(self, address: str) -> None:
        frontier, pacer = self._frontier, self._frontier.pacer
        while (wait := pacer.wait_to_send(self._site, address, frontier.clock())) > 0 or (wait := self._turn(address)):
            await self._wait(wait)
        journal = frontier.journal
        if self._site in journal.blocked:
            raise Failure(BLOCKED)
        if not journal.has_lease or (self._visit and not journal.window.holds(self._visit.site)):
            raise Postponed
        if self._delay:
            pacer.sent(self._site, self._delay, address, frontier.clock())
        self.has_sent = True

    def _turn(self, address: str) -> float:
        """The wait that other workers' requests impose."""
        if not self._delay:
            return 0.0
        try:
            return self._frontier.journal.database.take_turn(self._site, self._delay, address, self._frontier.pacer.gap)
        except StoreUnreachable:
            raise Postponed from None

    async def _wait(self, seconds: float) -> None:
        if self._visit and seconds > LONG_WAIT:
            self._frontier.pause(self._visit.site, seconds)
            raise Postponed
        await self._sleep(seconds)

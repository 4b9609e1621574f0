"""Work that runs in the background, or that many requests wait for at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


class Tasks:
    """Keeps tasks alive until they end, or are cancelled together."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # or asyncio would log it, if all who waited for it were cancelled

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


class SharedCheck:
    """A check that many failed requests want at once, and so share. Runs are `interval` apart.

    Each caller gets the result of a run that began after its call.
    """

    def __init__(self, check: Callable[[], Awaitable[bool]], interval: float, tasks: Tasks) -> None:
        self.interval = interval
        self._check = check
        self._tasks = tasks
        self._next: asyncio.Task[bool] | None = None
        self._running = asyncio.Lock()
        self._ended_at = 0.0

    def request(self) -> asyncio.Task[bool]:
        """Have it run soon."""
        self._next = self._next or self._tasks.start(self._run_in_turn())
        return self._next

    async def run(self) -> bool:
        """Returns whether it passed."""
        return await asyncio.shield(self.request())

    async def _run_in_turn(self) -> bool:
        async with self._running:
            await asyncio.sleep(self._ended_at + self.interval - time.monotonic())
            self._next = None
            try:
                return await self._check()
            finally:
                self._ended_at = time.monotonic()

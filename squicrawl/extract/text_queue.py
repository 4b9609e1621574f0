"""Read pages' text away from the event loop, all that are waiting at once."""

import asyncio

from squicrawl.extract.html import Html, texts_of
from squicrawl.extract.text import PageText


class TextQueue:
    def __init__(self) -> None:
        self._waiting: list[Html] = []
        self._latest: asyncio.Task[list[PageText]] | None = None

    async def text_of(self, page: Html) -> PageText:
        if not self._latest or not self._waiting:
            self._latest = asyncio.create_task(self._read_after(self._latest))
        place = len(self._waiting)
        self._waiting.append(page)
        return (await asyncio.shield(self._latest))[place]

    async def _read_after(self, earlier: asyncio.Task[list[PageText]] | None) -> list[PageText]:
        if earlier:
            await asyncio.wait([earlier])
        pages, self._waiting = self._waiting, []
        return await asyncio.to_thread(texts_of, pages)

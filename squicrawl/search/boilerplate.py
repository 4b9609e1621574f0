"""Tell a page's content from the navigation that its site repeats, however that is marked up."""

import unicodedata
from array import array
from collections import OrderedDict

from squicrawl.model.text import clean

_SITES = 4000
_LONGEST = 100  # characters; a longer block is prose even if it is repeated
_EDGE = 60  # blocks at each end of a page, which is where navigation stands


class Boilerplate:
    def __init__(self) -> None:
        self._last_pages: OrderedDict[int, bytes] = OrderedDict()

    def split(self, site: int, content: list[str], chrome: list[str]) -> tuple[str, str]:
        """Short blocks that the site's previous page had too count as navigation: they are found, but weigh little."""
        before = set(memoryview(self._last_pages.pop(site, b"")).cast("q"))
        edges = content if len(content) <= 2 * _EDGE else content[:_EDGE] + content[-_EDGE:]
        short = {block: hash(block) for block in edges if len(block) <= _LONGEST}
        self._last_pages[site] = array("q", short.values()).tobytes()
        if len(self._last_pages) > _SITES:
            self._last_pages.popitem(last=False)
        if repeated := {block for block, key in short.items() if key in before}:
            chrome = [block for block in content if block in repeated] + chrome
            content = [block for block in content if block not in repeated]
        return plain(" ".join(content)), plain(" ".join(chrome))


def plain(text: str) -> str:
    return unicodedata.normalize("NFC", clean(text))

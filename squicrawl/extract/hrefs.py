"""From the many hrefs of one page to their targets, quickly and at a bounded cost. `extract.links` uses it."""

import re
from bisect import bisect
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, islice

from squicrawl.model.urls import Target, origin_of, target_of

MAX_LINKS = 20_000
_MAX_HREF = 8_192  # a longer one is cut, and is still refused as too long
# Resolving costs by the character and by the parameter, so a page of very long links has fewer.
_MAX_CHARACTERS = 4_000_000
_CHARACTERS_PER_LINK = 40
_CHARACTERS_PER_PARAMETER = 10
_MAX_CACHED = 300  # characters of a URL, so that the cache stays small

_ABSOLUTE = ("https://", "http://")
_NOT_FROM_ROOT = ("//", "/\\", "/\t", "/\n", "/\r")
_FROM_FOLDER = re.compile(r"[\w.][^:]*\Z")
# No name is so long, and encoding an international one takes quadratic time.
_LONG_HOST = re.compile(r"(?i)(?:[a-z]+:|[/\\]{2})[/\\]*+[^/\\?#]{300}")

_cached_target = lru_cache(maxsize=20_000)(target_of)


class HrefResolver:
    """Resolves the hrefs of one page, against its base URL and in its encoding."""

    def __init__(self, base: str, encoding: str) -> None:
        self._base = base
        self._encoding = encoding
        self._scheme = base[: base.index("/")]
        self._origin = origin_of(base)
        self._folder = base[: base.partition("?")[0].rindex("/") + 1]

    def targets_of(self, hrefs: Iterable[str]) -> dict[Target, str]:
        """Each place that the hrefs lead to, with the first that leads there."""
        distinct = list(dict.fromkeys(filter(None, hrefs)))
        targets: dict[Target, str] = {}
        for href in _affordable(distinct, self._base):
            if target := self.target_of(href):
                targets.setdefault(target, href)
        return targets if len(targets) <= MAX_LINKS else dict(islice(targets.items(), MAX_LINKS))

    def target_of(self, href: str) -> Target | None:
        """Most hrefs can be made absolute by a prefix, and then one entry of the cache serves every page."""
        if href.startswith(_ABSOLUTE):
            url = href
        elif href.startswith(_NOT_FROM_ROOT):
            url = self._scheme + href if href[1] == "/" else ""
        elif href.startswith("/"):
            url = self._origin + href
        elif href.startswith("#"):
            url = self._base + href
        else:
            url = self._folder + href if _FROM_FOLDER.match(href) else ""
        url = url.partition("#")[0]
        # A blank at the end is stripped, but not one before a fragment.
        if 0 < len(url) <= _MAX_CACHED and url.isascii() and url[-1] > " ":
            return _cached_target(url)
        start = href[:_MAX_HREF]
        if _LONG_HOST.match("".join(start.split())):
            return None
        return target_of(start, self._base, self._encoding)


def _affordable(hrefs: list[str], base: str) -> list[str]:
    """As many of the first as the limit on characters allows."""
    per_link = _CHARACTERS_PER_LINK + _cost(base)
    if _cost("".join(hrefs)) + per_link * len(hrefs) <= _MAX_CHARACTERS:
        return hrefs
    running_costs = list(accumulate(_cost(href[:_MAX_HREF]) + per_link for href in hrefs))
    return hrefs[: bisect(running_costs, _MAX_CHARACTERS)]


def _cost(text: str) -> int:
    return len(text) + _CHARACTERS_PER_PARAMETER * text.count("&")

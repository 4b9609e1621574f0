"""From the many hrefs of one page to their targets, quickly."""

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
_MAX_CACHED = 300  # characters

_ABSOLUTE = ("https://", "http://")
_NOT_FROM_ROOT = ("//", "/\\", "/\t", "/\n", "/\r")
_FROM_FOLDER = re.compile(r"[\w.][^:]*\Z")
# No name is so long, and encoding an international one takes quadratic time.
_LONG_HOST = re.compile(r"(?i)(?:[a-z]+:|[/\\]{2})[/\\]*+[^/\\?#]{300}")

_cached_target = lru_cache(maxsize=20_000)(target_of)


def targets_of(hrefs: Iterable[str], base: str, encoding: str) -> dict[Target, str]:
    """Each place that the hrefs lead to, with the first that leads there."""
    origin, scheme = origin_of(base), base[: base.index("/")]
    folder = base[: base.partition("?")[0].rindex("/") + 1]
    targets: dict[Target, str] = {}
    for href in _affordable([*dict.fromkeys(filter(None, hrefs))], base):
        # Most hrefs can be made absolute by a prefix, and then one entry of the cache serves every page.
        if href[0] == "/":
            url = origin + href if not href.startswith(_NOT_FROM_ROOT) else scheme + href if href[1] == "/" else ""
        elif href.startswith(_ABSOLUTE):
            url = href
        elif href[0] == "#":
            url = base + href
        else:
            url = folder + href if _FROM_FOLDER.match(href) else ""
        if "#" in url:
            url = url[: url.index("#") + 1]  # the mark keeps spaces before it from being stripped
        if 0 < len(url) <= _MAX_CACHED and url.isascii():
            target = _cached_target(url)
        else:
            start = href[:_MAX_HREF]
            target = None if _LONG_HOST.match("".join(start.split())) else target_of(start, base, encoding)
        if target:
            targets.setdefault(target, href)
    return targets if len(targets) <= MAX_LINKS else dict(islice(targets.items(), MAX_LINKS))


def _affordable(hrefs: list[str], base: str) -> list[str]:
    per_link = _CHARACTERS_PER_LINK + _cost(base)
    if _cost("".join(hrefs)) + per_link * len(hrefs) <= _MAX_CHARACTERS:
        return hrefs
    return hrefs[: bisect([*accumulate(_cost(href[:_MAX_HREF]) + per_link for href in hrefs)], _MAX_CHARACTERS)]


def _cost(text: str) -> int:
    return len(text) + _CHARACTERS_PER_PARAMETER * text.count("&")

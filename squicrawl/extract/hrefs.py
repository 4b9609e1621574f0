"""From the many hrefs of one page to their targets, quickly."""

import re
from collections.abc import Iterable
from functools import lru_cache

from squicrawl.model.urls import Target, origin_of, target_of

MAX_LINKS = 20_000
_MAX_HREF = 8_192  # a longer one is cut, and is still refused as too long
# Resolving costs by the character and by the parameter, so a page of very long links has fewer.
_MAX_CHARACTERS = 4_000_000
_CHARACTERS_PER_LINK = 40
_CHARACTERS_PER_PARAMETER = 10
_MAX_CACHED = 300  # characters

_ABSOLUTE = ("https://", "http://")
_FROM_ROOT = re.compile(r"/(?![/\\\t\n\r])")
_FROM_FOLDER = re.compile(r"[\w.][^:]*\Z")
# No name is so long, and encoding an international one takes quadratic time.
_LONG_HOST = re.compile(r"(?i)(?:[a-z]+:|[/\\]{2})[/\\]*+[^/\\?#]{300}")

_cached_target = lru_cache(maxsize=20_000)(target_of)


def targets_of(hrefs: Iterable[str], base: str, encoding: str) -> dict[Target, str]:
    """Each place that the hrefs lead to, with the first that leads there."""
    origin, scheme = origin_of(base), base[: base.index("/")]
    folder = base[: base.partition("?")[0].rindex("/") + 1]
    targets: dict[Target, str] = {}
    allowance = _MAX_CHARACTERS
    for whole in dict.fromkeys(filter(None, hrefs)):
        href = whole[:_MAX_HREF]
        # Most hrefs can be made absolute by a prefix, and then one entry of the cache serves every page.
        if href.startswith(_ABSOLUTE):
            url = href
        elif _FROM_ROOT.match(href):
            url = origin + href
        elif href.startswith("//"):
            url = scheme + href
        elif href.startswith("#"):
            url = base + href
        elif _FROM_FOLDER.match(href):
            url = folder + href
        else:
            url = ""
        if "#" in url:
            url = url[: url.index("#") + 1]  # the mark keeps spaces before it from being stripped
        if url and len(url) <= _MAX_CACHED and url.isascii():
            target = _cached_target(url)
        else:
            target = None if _LONG_HOST.match("".join(href.split())) else target_of(href, base, encoding)
        if target:
            targets.setdefault(target, whole)
        spelled = url or base + href
        allowance -= len(spelled) + _CHARACTERS_PER_PARAMETER * spelled.count("&") + _CHARACTERS_PER_LINK
        if allowance < 0 or len(targets) == MAX_LINKS:
            break
    return targets

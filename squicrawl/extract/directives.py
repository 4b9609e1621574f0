"""What a page asks of crawlers, through <meta> elements and X-Robots-Tag. The spiders ask, for each response."""

import re
from collections.abc import Collection, Iterable

_OBEYED = re.compile(r"\b(?:noindex|nofollow|none)\b")
_ADDRESSEE = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)")
_TAKES_A_VALUE = ("max-", "unavailable_after")
_SPACE_BEFORE_VALUE = re.compile(r":\s+")
_SEPARATOR = re.compile(r"[\s,;]+")


def forbids(content: str) -> bool:
    """Whether a <meta> has a directive that we obey. A page's record keeps only those that do."""
    words = content.lower()
    # Looking for the words themselves is many times quicker than the pattern, and rules out nearly every <meta>.
    return ("noindex" in words or "nofollow" in words or "none" in words) and _OBEYED.search(words) is not None


def directives_for(agents: Iterable[str], metas: Iterable[tuple[str, str]], headers: Iterable[bytes]) -> set[str]:
    """Every directive that is addressed to all crawlers or to one of `agents`."""
    ours = {"robots", *agents}
    said = [content for name, content in metas if name in ours]
    for header in headers:
        said += _addressed_to(ours, header.decode("latin-1").lower())
    if not said:
        return set()
    # A value stays with its name, so that `max-image-preview: none` is not taken for `none`.
    words = set(_SEPARATOR.split(_SPACE_BEFORE_VALUE.sub(":", " ".join(said).lower())))
    return words | {"noindex", "nofollow"} if "none" in words else words


def _addressed_to(ours: Collection[str], header: str) -> list[str]:
    """In a header, an agent's name and a colon address all that follows to that agent."""
    addressee = "robots"
    said = []
    for part in header.split(","):
        named = _ADDRESSEE.match(part)
        if named and not named[1].startswith(_TAKES_A_VALUE):
            addressee, part = named.groups()
        if addressee in ours:
            said.append(part)
    return said

"""What a page asks of crawlers, through <meta> elements and X-Robots-Tag."""

import re
from collections.abc import Iterable

_TAKES_A_VALUE = ("max-", "unavailable_after")


def directives_for(agents: Iterable[str], metas: Iterable[tuple[str, str]], headers: Iterable[bytes]) -> set[str]:
    """Every directive that is addressed to all crawlers or to one of `agents`."""
    ours = {"robots", *agents}
    said = [content for name, content in metas if name in ours]
    for header in headers:
        addressee = "robots"
        for part in header.decode("latin-1").lower().split(","):
            if (named := re.match(r"\s*([a-z][\w-]*)\s*:(.*)", part)) and not named[1].startswith(_TAKES_A_VALUE):
                addressee, part = named[1], named[2]
            if addressee in ours:
                said.append(part)
    words = set(re.split(r"[\s,;]+", re.sub(r":\s+", ":", " ".join(said).lower()))) if said else set()
    return words | {"noindex", "nofollow"} if "none" in words else words

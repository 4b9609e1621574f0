"""robots.txt, by RFC 9309."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from protego import Protego

MAX_SIZE = 512 * 1024
_LINE = re.compile(r"\s*([a-z-]+(?: agent)?)\s*(?::|\s)\s*(.*?)\s*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Rules:
    """What one robots.txt asks of us."""

    matcher: Protego
    delay: float
    sitemaps: tuple[str, ...]

    def allow(self, url: str) -> bool:
        return self.matcher.can_fetch(url, "*")


def lines_for(body: bytes, agents: Sequence[str]) -> str:
    """The lines that bind the first of `agents` to have a group, or else `*`, and the sitemaps.

    Groups are chosen here because Protego matches agent names by prefix, where the RFC matches them whole.
    """
    groups: dict[str, list[str]] = {}
    sitemaps = []
    names: set[str] = set()
    in_rules = False
    text = body[:MAX_SIZE].lstrip(b"\xef\xbb\xbf").decode(errors="replace").replace("\0", "")
    for line in re.split(r"[\r\n]", text):
        if not (found := _LINE.match(" ".join(line.partition("#")[0].split()))):
            continue
        field, value = found[1].lower(), found[2]
        if field in ("user-agent", "useragent", "user agent"):
            name = "*" if value.split()[:1] == ["*"] else product_token(value)
            if in_rules:
                names, in_rules = set(), False
            if name == "*" or name in agents:
                names.add(name)
                groups.setdefault(name, [])
        elif field == "sitemap":
            sitemaps.append(f"sitemap: {value}")
        elif field in ("allow", "disallow", "crawl-delay"):
            in_rules = True
            for name in names:
                groups[name].append(f"{field}: {value}")
    return "\n".join(next((groups[name] for name in (*agents, "*") if name in groups), []) + sitemaps)


@lru_cache(maxsize=256)
def read_rules(lines: str) -> Rules:
    """Rules from the result of `lines_for`."""
    matcher = Protego.parse(f"user-agent: *\n{lines}")
    delays = [float(delay) for delay in re.findall(r"(?m)^crawl-delay: (\d*\.?\d+)", lines)]
    return Rules(matcher, max(filter(math.isfinite, delays), default=0.0), tuple(matcher.sitemaps))


def product_token(user_agent: str) -> str:
    return re.split(r"[^a-z\d_-]", user_agent.lower(), maxsplit=1)[0]

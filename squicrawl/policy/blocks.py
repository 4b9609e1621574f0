"""The places that are not to be crawled or kept."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes

from squicrawl.model.urls import Target, host_of, path_of
from squicrawl.policy.scope import starts_of

_UNESCAPED = "/!$&'()*+,:;=@[]|"  # what a browser leaves as it is in a path


class Block(NamedTuple):
    site: int
    host: str = ""  # with those below it; empty for the whole site
    folder: str = ""  # on that very host, with a slash at each end

    @classmethod
    def of(cls, target: Target) -> Self:
        """The least that a typed target can mean."""
        host = _plain_host(target.url)
        if path_of(target.url) == "/":
            return cls(target.site, "" if target.root in (host, f"www.{host}") else host)
        start = starts_of(target.url)[0]
        return cls(target.site, host, _plain_path(start[start.index("/") :]))

    def name(self, root: str) -> str:
        return self.host + self.folder or root


class Blocklist:
    """A URL costs a few lookups, however many blocks there are."""

    def __init__(self, sites: Iterable[int] = (), parts: Iterable[tuple[int, str, str]] = ()) -> None:
        self.sites = frozenset(sites)  # that are blocked whole
        self._parts = frozenset(parts)
        self.touched = self.sites.union([site for site, _, _ in self._parts]) if self._parts else self.sites

    @classmethod
    def of(cls, blocks: Iterable[Block]) -> Self:
        blocks = list(blocks)
        return cls([block.site for block in blocks if not block.host], [block for block in blocks if block.host])

    def __bool__(self) -> bool:
        return bool(self.touched)

    def touches(self, sites: Iterable[int]) -> bool:
        return not self.touched.isdisjoint(sites)

    def covers(self, site: int, url: str) -> bool:
        return site in self.touched and (site in self.sites or not self._parts.isdisjoint(_parts_around(site, url)))

    def covering(self, site: int, url: str) -> Block | None:
        if site in self.sites:
            return Block(site)
        return next((Block(*part) for part in _parts_around(site, url) if part in self._parts), None)


def _parts_around(site: int, url: str) -> Iterator[tuple[int, str, str]]:
    """Each host and folder that a URL lies in."""
    host = above = _plain_host(url)
    while above:
        yield site, above, ""
        above = above.partition(".")[2]
    path, end = _plain_path(path_of(url).partition("?")[0]) + "/", 0
    while end := path.find("/", end) + 1:
        yield site, host, path[:end]


def _plain_host(url: str) -> str:
    return host_of(url).removeprefix("www.").removesuffix(".")


def _plain_path(path: str) -> str:
    """One spelling for /~ann/ and /%7Eann/."""
    return quote(unquote_to_bytes(path), _UNESCAPED) if "%" in path else path

"""The places that are not to be crawled or kept."""

from collections.abc import Iterable
from typing import NamedTuple

from squicrawl.model.urls import host_of, path_of


class Block(NamedTuple):
    site: int
    host: str = ""  # with those below it; empty for the whole site
    folder: str = ""  # on that very host, with a slash at each end

    def covers(self, url: str) -> bool:
        """`url` is of this block's site."""
        host = host_of(url).removeprefix("www.")
        if self.folder:
            return host == self.host and f"{path_of(url).partition('?')[0]}/".startswith(self.folder)
        return not self.host or f".{host}".endswith(f".{self.host}")


class Blocklist:
    def __init__(self, sites: Iterable[int] = (), parts: Iterable[Block] = ()) -> None:
        self.sites = frozenset(sites)  # that are blocked whole
        self._parts: dict[int, list[Block]] = {}
        for block in parts:
            self._parts.setdefault(block.site, []).append(block)
        self._touched = self.sites.union(self._parts) if self._parts else self.sites

    def __bool__(self) -> bool:
        return bool(self._touched)

    def touches(self, sites: Iterable[int]) -> bool:
        return not self._touched.isdisjoint(sites)

    def covers(self, site: int, url: str) -> bool:
        return site in self.sites or (site in self._parts and any(block.covers(url) for block in self._parts[site]))

"""The places that are not to be crawled or kept. The `block` command makes blocks, and each run asks a `Blocklist`.

Blocks are matched by host name. A site's id follows from the Public Suffix List, which may change under a block.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes

from squicrawl.model.suffixes import suffixes_under
from squicrawl.model.urls import Target, host_of, path_of, site_id, target_of

_UNESCAPED = "/!$&'()*+,:;=@[]|"  # what a browser leaves as it is in a path


class Block(NamedTuple):
    """A whole site, a host with those below it, a path with all below it, or one page."""

    root: str  # of its site, when it was blocked
    host: str = ""  # empty for the whole site
    path: str = ""  # on that very host: it ends in a slash, or holds the "?" and the query of one page
    # The public suffixes below it when it was blocked, separated by spaces. The sites under those are not blocked.
    spared: str = ""

    @classmethod
    def of(cls, target: Target) -> Self:
        """The narrowest block that a typed URL can mean."""
        host = _plain_host(target.url)
        path, mark, query = path_of(target.url).partition("?")
        if mark:
            return cls(target.root, host, _page(path, query))
        if path != "/":
            return cls(target.root, host, _plain_path(path).removesuffix("/") + "/")
        if target.root in (host, f"www.{host}"):
            return cls(target.root, spared=" ".join(suffixes_under(target.root)))
        return cls(target.root, host, spared=" ".join(suffixes_under(host)))

    @property
    def site(self) -> int:
        return site_id(self.root)

    @property
    def url(self) -> str:
        """The shortest URL that it covers. Two blocks of one place have the same."""
        return f"http://{self.host or self.root}{self.path or '/'}"

    @property
    def name(self) -> str:
        """As `block` would take it."""
        is_file = "?" not in self.path and "." in self.path.removesuffix("/").rpartition("/")[2]
        path = self.path.removesuffix("/") if is_file else self.path
        return (self.host or self.root) + path


class Blocklist:
    """All blocks, for the frontier and the store to test URLs by. A test is a few lookups, however many there are."""

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self._by_host: dict[str, Block] = {}
        self._by_path: dict[str, dict[str, Block]] = {}  # by host, then by path
        self.sites: set[int] = set()  # that are blocked whole
        self.touched: set[int] = set()  # that are blocked whole or in part
        for block in blocks:
            self._add(block)

    def _add(self, block: Block) -> None:
        site = block.site
        self.touched.add(site)
        if not block.host:
            self.sites.add(site)
        if block.path:
            self._by_path.setdefault(block.host, {})[block.path] = block
        else:
            self._by_host[block.host or block.root] = block

    def __bool__(self) -> bool:
        return bool(self.touched)

    def touches(self, sites: Iterable[int]) -> bool:
        """Whether a block was made for one of these sites. Only `covers` tells whether a URL is blocked."""
        return not self.touched.isdisjoint(sites)

    def covers(self, site: int, url: str) -> bool:
        return bool(self.touched) and (site in self.sites or self.covering(url) is not None)

    def covering(self, url: str) -> Block | None:
        """A block that holds for this URL."""
        host = host_of(url).removesuffix(".")
        for name in names_above(host):
            block = self._by_host.get(name)
            if block and not any(host.endswith(f".{suffix}") for suffix in block.spared.split()):
                return block
        if blocks := self._by_path.get(host.removeprefix("www.")):
            return next(filter(None, map(blocks.get, _paths_around(url))), None)
        return None


def names_above(host: str) -> Iterator[str]:
    """The host's name, and each that it ends in."""
    while host:
        yield host
        host = host.partition(".")[2]


def _paths_around(url: str) -> Iterator[str]:
    """Each `Block.path` that would cover the URL."""
    path, _, query = path_of(url).partition("?")
    folders = _plain_path(path).split("/")
    for end in range(1, len(folders) + 1):
        yield "/".join(folders[:end]) + "/"
    if query and (target := target_of(url)):  # a user's own request may still have its tracking parameters
        query = target.url.partition("?")[2]
    yield _page(path, query)


def _page(path: str, query: str) -> str:
    """The order of a query's parameters does not make another page."""
    parameters = sorted(map(_plain_path, query.split("&")))
    return f"{_plain_path(path)}?{'&'.join(parameters)}"


def _plain_host(url: str) -> str:
    return host_of(url).removeprefix("www.").removesuffix(".")


def _plain_path(path: str) -> str:
    """One spelling for /~ann/ and /%7Eann/."""
    return quote(unquote_to_bytes(path), _UNESCAPED)

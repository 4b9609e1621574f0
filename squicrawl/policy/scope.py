"""Which URLs a crawl is about, each refusal with its reason."""

import re
from collections.abc import Iterable, Mapping

from scrapy.linkextractors import IGNORED_EXTENSIONS

from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import host_of, origin_of, site_of
from squicrawl.policy.actions import is_action
from squicrawl.policy.traps import growth_in

# The refusals that an edit of the crawl may take back.
FILTERED = frozenset((Reason.OUT_OF_SCOPE, Reason.DENIED, Reason.NOT_ALLOWED, Reason.TOO_DEEP, Reason.ENOUGH_PAGES))
_NOT_PAGES = frozenset(IGNORED_EXTENSIONS) - {"rss"} | {"gz", "tgz", "woff", "woff2", "ttf", "avif", "epub"}
_FILE_NAME = re.compile(r"[^~@].*\.[a-zA-Z][a-zA-Z\d]{1,4}")


class Scope:
    def __init__(self, plan: Plan, max_url_length: int = 0, max_redirects: int = 10, domains: Iterable[str] = ()):
        self.max_depth = plan.depth
        self.is_open = plan.scope == "web"
        self.redirects: dict[str, str] = {}  # of seeds
        self._is_by_path = plan.scope == "path"
        self._max_url_length = max_url_length
        self._max_redirects = max_redirects
        self._allow = re.compile(plan.allow) if plan.allow else None
        self._deny = re.compile(plan.deny) if plan.deny else None
        self._domains = tuple(f".{domain.lower()}" for domain in domains)
        self._folders: dict[int, dict[str, tuple[str, ...]]] = {}  # site: {seed: what its URLs begin with}
        self._seeds = [] if self.is_open else [seed.target.url for seed in plan.seeds]
        self._start_over()

    def follow_seeds(self, redirects: Mapping[str, str]) -> bool:
        """A seed stands for where it last redirected to, which may be itself. Returns whether the scope has changed."""
        if all(self.redirects.get(seed, destination) == destination for seed, destination in redirects.items()):
            return self._widen(redirects)
        self.redirects |= redirects
        self._start_over()
        return True

    def _start_over(self) -> None:
        redirects, self.redirects, self._folders = self.redirects, {}, {}
        for seed in self._seeds:
            self._add(seed)
        while self._widen(redirects):
            pass

    def _widen(self, redirects: Mapping[str, str]) -> bool:
        has_changed = False
        for seed, destination in redirects.items():
            if _plain(seed) in self._folders.get(site_of(seed), ()) and self.redirects.get(seed) != destination:
                self.redirects[seed], has_changed = destination, True
                if _plain(destination) == _plain(seed) + "/":  # /v1.x was the folder /v1.x/ all along
                    self._folders[site_of(seed)][_plain(seed)] = ()
                self._add(destination)
        return has_changed

    def _add(self, seed: str) -> None:
        self._folders.setdefault(site_of(seed), {})[_plain(seed)] = starts_of(seed) if self._is_by_path else ("",)

    def refusal(self, record: UrlRecord) -> Reason | None:
        """Depth is judged last, so that a URL refused for it needs nothing else once a shorter way is found."""
        url, notes = record.url, record.notes
        if 0 < self._max_url_length < len(url):
            return Reason.TOO_LONG
        if len(notes.get("via", ())) > self._max_redirects:
            return Reason.TOO_MANY_REDIRECTS
        if not record.depth:
            return None
        if not self.is_open and not any(map(f"{_plain(url)}?".startswith, self._folders.get(record.site, {}).values())):
            return Reason.OUT_OF_SCOPE
        if self._domains and not f".{host_of(url)}".endswith(self._domains):
            return Reason.OUT_OF_SCOPE
        if self._deny and self._deny.search(url):
            return Reason.DENIED
        if self._allow and not self._allow.search(url):
            return Reason.NOT_ALLOWED
        if "is_listed" not in notes and "request" not in notes:
            if url.partition("?")[0].rpartition(".")[2].lower() in _NOT_PAGES:
                return Reason.NOT_A_PAGE
            if is_action(url):
                return Reason.ACTION
            if trap := growth_in(url):
                return trap
        return Reason.TOO_DEEP if self.max_depth is not None and record.depth > self.max_depth else None


def starts_of(seed: str) -> tuple[str, ...]:
    """A seed that names a file stands for the folder around it. Any other, such as /~ann, is a folder itself."""
    address = _plain(seed).partition("?")[0]
    folder, _, name = address.rpartition("/")
    return (f"{folder}/",) if not name or _FILE_NAME.fullmatch(name) else (f"{address}/", f"{address}?")


def folder_around(seed: str, links: Iterable[str] = ()) -> str | None:
    """For a seed such as /docs/intro, which is a page and no folder unless it links to something below itself."""
    folder, _, name = seed.partition("?")[0].rpartition("/")
    below = f"{_plain(folder)}/{name}/"
    is_own_folder = folder == origin_of(seed) or name.startswith(("~", "@"))
    if not name or is_own_folder or any(_plain(link).startswith(below) for link in links):
        return None
    return f"{folder}/"


def _plain(url: str) -> str:
    return url.partition("://")[2].removeprefix("www.")

"""Which URLs a crawl is about, each refusal with its name."""

import re
from collections.abc import Iterable

from scrapy.linkextractors import IGNORED_EXTENSIONS

from squicrawl.frontier.records import Lead
from squicrawl.model.urls import host_of, root_at
from squicrawl.plan import Plan
from squicrawl.policy import traps

TOO_DEEP, TOO_LONG = "too deep", "URL too long"
_NOT_PAGES = frozenset(IGNORED_EXTENSIONS) - {"rss"} | {"gz", "tgz", "woff", "woff2", "ttf", "avif", "epub"}


class Scope:
    def __init__(self, plan: Plan, max_url_length: int = 0, max_redirects: int = 10, domains: Iterable[str] = ()):
        self.max_depth = plan.depth
        self.is_open = plan.scope == "web"
        self.redirects: dict[str, str] = {}  # of seeds
        self._plan = plan
        self._max_url_length = max_url_length
        self._max_redirects = max_redirects
        self._allow = re.compile(plan.allow) if plan.allow else None
        self._deny = re.compile(plan.deny) if plan.deny else None
        self._domains = tuple(f".{domain.lower()}" for domain in domains)
        self._folders: dict[str, dict[str, str]] = {}  # root: {seed: what its URLs begin with}
        for seed in plan.seeds:
            self._add(seed.target.url)

    def follow_seed(self, seed: str, destination: str) -> bool:
        """A seed stands for where it redirects to. Returns whether that changed the scope."""
        if self.is_open or self.redirects.get(seed) == destination:
            return False
        self.redirects[seed] = destination
        if _plain(destination) == _plain(seed) + "/":  # /docs was the folder /docs/ all along
            self._folders.get(root_at(seed), {}).pop(seed, None)
        self._add(destination)
        return True

    def _add(self, url: str) -> None:
        if not self.is_open:
            address = _plain(url).partition("?")[0]
            folder = address[: address.rindex("/") + 1] if self._plan.scope == "path" else ""
            self._folders.setdefault(root_at(url), {})[url] = folder

    def refusal(self, lead: Lead) -> str | None:
        """Depth is judged last, so that a lead refused for it needs nothing else once a shorter way is found."""
        url, via = lead.url, lead.notes.get("via", ())
        if 0 < self._max_url_length < len(url):
            return TOO_LONG
        if len(via) > self._max_redirects:
            return "too many redirects"
        if not lead.depth:
            return None
        if not self.is_open and not _plain(url).startswith(tuple(self._folders.get(lead.root, {}).values())):
            return "out of scope"
        if self._domains and not f".{host_of(url)}".endswith(self._domains):
            return "out of scope"
        if self._deny and self._deny.search(url):
            return "matches deny"
        if self._allow and not self._allow.search(url):
            return "does not match allow"
        if "role" not in lead.notes and "request" not in lead.notes:
            if url.partition("?")[0].rpartition(".")[2].lower() in _NOT_PAGES:
                return "not a page"
            if trap := traps.growth_in(url):
                return trap
        return TOO_DEEP if self.max_depth is not None and lead.depth > self.max_depth else None


def _plain(url: str) -> str:
    return url.partition("://")[2].removeprefix("www.")

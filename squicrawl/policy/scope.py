"""Which URLs a crawl is about, each refusal with its reason."""

import re
from collections.abc import Iterable, Mapping

from scrapy.linkextractors import IGNORED_EXTENSIONS

from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import Target, host_of, origin_of, site_of
from squicrawl.policy.actions import is_action
from squicrawl.policy.traps import growth_in

# The refusals that an edit of the crawl may take back.
FILTERED = frozenset((Reason.OUT_OF_SCOPE, Reason.DENIED, Reason.NOT_ALLOWED, Reason.TOO_DEEP, Reason.ENOUGH_PAGES))
_NOT_PAGES = frozenset(IGNORED_EXTENSIONS) - {"rss"} | {"gz", "tgz", "woff", "woff2", "ttf", "avif", "epub"}
_FILE_NAME = re.compile(r"[^~@].*\.[a-zA-Z][a-zA-Z\d]{1,4}")
# A seed that a spider's `start()` yields is not in the plan. To outlast the run it is stored with the seeds' redirects,
# as a redirect to its URL from that URL with this prefix.
START_REQUEST_PREFIX = "start+"


class Scope:
    """A crawl's seeds, `scope`, `depth`, `allow` and `deny`, as a test of URLs.

    The frontier asks it about each link, and `store.reports.members` about each page that was read. Unless the
    scope is the whole web, it is made of the seeds' sites or folders, and of where seeds have redirected to.
    """

    def __init__(self, plan: Plan, max_url_length: int = 0, max_redirects: int = 10, domains: Iterable[str] = ()):
        self.max_depth = plan.depth
        self.is_whole_web = plan.scope == "web"
        self.redirects: dict[str, str] = {}  # from a seed to where it last led
        self._is_by_path = plan.scope == "path"
        self._max_url_length = max_url_length
        self._max_redirects = max_redirects
        self._allow = re.compile(plan.allow) if plan.allow else None
        self._deny = re.compile(plan.deny) if plan.deny else None
        self._domains = tuple(f".{domain.lower()}" for domain in domains)
        self._seeds = [] if self.is_whole_web else [seed.target.url for seed in plan.seeds]
        # For each site, its seeds, each with the prefixes of the URLs that it takes in.
        self._prefixes: dict[int, dict[str, tuple[str, ...]]] = {}
        self._rebuild()
        # A `links` crawl of a single site is how people check their own, so it tries the links to its files too.
        seed_sites = {seed.target.site for seed in plan.seeds}
        self._own_site = seed_sites.pop() if len(seed_sites) == 1 and plan.spider == "links" else None

    def refusal(self, record: UrlRecord) -> Reason | None:
        """Depth is judged last, so that a URL refused for it needs nothing else once a shorter way is found."""
        if 0 < self._max_url_length < len(record.url):
            return Reason.TOO_LONG
        if len(record.notes.get("via", ())) > self._max_redirects:
            return Reason.TOO_MANY_REDIRECTS
        if not record.depth:  # no filter holds for a seed
            return None
        if not self.is_inside(record.url, record.site):
            return Reason.OUT_OF_SCOPE
        if reason := self.filter_refusal(record.url):
            return reason
        was_asked_for = "is_listed" in record.notes or "request" in record.notes
        if not was_asked_for and (reason := self._refusal_by_looks(record)):
            return reason
        if self.max_depth is not None and record.depth > self.max_depth:
            return Reason.TOO_DEEP
        return None

    def _refusal_by_looks(self, record: UrlRecord) -> Reason | None:
        """Whether the URL alone shows that it is a file, an action such as logging out, or a trap."""
        if looks_like_a_file(record.url) and record.site != self._own_site:
            return Reason.NOT_A_PAGE
        if is_action(record.url):
            return Reason.ACTION
        return growth_in(record.url)

    def filter_refusal(self, url: str) -> Reason | None:
        """What `deny` and `allow` say."""
        if self._deny and self._deny.search(url):
            return Reason.DENIED
        if self._allow and not self._allow.search(url):
            return Reason.NOT_ALLOWED
        return None

    def takes_in(self, url: str, site: int, is_seed: bool = False) -> bool:
        """Whether a page that was read, perhaps under other arguments, still belongs to the crawl."""
        refusal = self.filter_refusal(url)
        # A seed is read whatever `allow` says, since it is the way to the pages that are allowed.
        passes_filters = refusal is None or (is_seed and refusal is Reason.NOT_ALLOWED)
        return passes_filters and self.is_inside(url, site)

    def takes_in_site(self, site: int) -> bool:
        return self.is_whole_web or site in self._prefixes

    def is_new_place(self, seed: UrlRecord, destination: Target) -> bool:
        """Whether a seed redirects to another site, and to one that it has not brought into the scope before."""
        last_destination = self.redirects.get(seed.url, seed.url)
        return destination.site not in (seed.site, site_of(last_destination))

    def follow_seeds(self, redirects: Mapping[str, str]) -> bool:
        """A seed stands for where it last redirected to, which may be itself. Returns whether the scope has changed."""
        if all(self.redirects.get(seed, destination) == destination for seed, destination in redirects.items()):
            return self._widen(redirects)
        self.redirects |= redirects
        self._rebuild()
        return True

    def is_inside(self, url: str, site: int) -> bool:
        """What `scope` and `allowed_domains` say."""
        if self._domains and not f".{host_of(url)}".endswith(self._domains):
            return False
        if self.is_whole_web:
            return True
        # With a question mark at its end, /docs matches the prefix "/docs?", while /docsearch does not.
        address = f"{_plain(url)}?"
        return any(map(address.startswith, self._prefixes.get(site, {}).values()))

    def _rebuild(self) -> None:
        redirects = self.redirects
        self.redirects = {}
        self._prefixes = {}
        for seed in self._seeds:
            self._add(seed)
        # Each round follows every chain of redirects at least one hop further.
        while self._widen(redirects):
            pass

    def _widen(self, redirects: Mapping[str, str]) -> bool:
        """Take in where the seeds that are in scope redirect to. Returns whether any of that was new."""
        has_changed = False
        for seed, destination in redirects.items():
            seeds_of_site = self._prefixes.get(site_of(seed), {})
            is_in_scope = _plain(seed) in seeds_of_site or seed.startswith(START_REQUEST_PREFIX)
            if not is_in_scope or self.redirects.get(seed) == destination:
                continue
            if _plain(destination) == _plain(seed) + "/":  # /v1.x looked like a file, but is the folder /v1.x/
                seeds_of_site[_plain(seed)] = ()
            self.redirects[seed] = destination
            self._add(destination)
            has_changed = True
        return has_changed

    def _add(self, seed: str) -> None:
        prefixes = starts_of(seed) if self._is_by_path else ("",)
        self._prefixes.setdefault(site_of(seed), {})[_plain(seed)] = prefixes


def looks_like_a_file(url: str) -> bool:
    return url.partition("?")[0].rpartition(".")[2].lower() in _NOT_PAGES


def starts_of(seed: str) -> tuple[str, ...]:
    """The prefixes of the URLs that a seed takes in, with `scope=path`.

    A seed that names a file stands for the folder around it. Any other, such as /~ann, is a folder itself.
    """
    address = _plain(seed).partition("?")[0]
    folder, _, name = address.rpartition("/")
    if not name or _FILE_NAME.fullmatch(name):
        return (f"{folder}/",)
    return f"{address}/", f"{address}?"


def folder_around(seed: str, links: Iterable[str] = ()) -> str | None:
    """The folder that a seed such as /docs/intro lies in, or None if the seed is a folder itself.

    It is one if any of its `links` leads below it.
    """
    folder, _, name = seed.partition("?")[0].rpartition("/")
    below = f"{_plain(folder)}/{name}/"
    is_own_folder = folder == origin_of(seed) or name.startswith(("~", "@"))
    if not name or is_own_folder or any(_plain(link).startswith(below) for link in links):
        return None
    return f"{folder}/"


def _plain(url: str) -> str:
    """Without the scheme and `www.`, in which a URL's twins differ."""
    return url.partition("://")[2].removeprefix("www.")

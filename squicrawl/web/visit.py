"""One request to the served pages, as each of them sees it."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from squicrawl.model.urls import site_id
from squicrawl.store.crawl import roles
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports.members import Members
from squicrawl.store.reports.visibility import Visibility
from squicrawl.web.limits import QueryLimits
from squicrawl.web.theme import Theme

_MAX_PAGE_DIGITS = 9


class Pager(NamedTuple):
    """Where a page stands in a long list."""

    page: int
    last: int
    offset: int


@dataclass(frozen=True)
class PageUrls:
    """The addresses of the served pages, for the templates."""

    origin: str  # such as https://example.org
    folder: str  # the path that the pages lie under, with no final slash
    has_status: bool  # whether this visitor may see the status page
    path: str  # of the page that was asked for, within the folder
    parameters: Mapping[str, str]

    def to(self, path: str, /, **parameters: object) -> str:
        """Parameters with no value are left out."""
        query = urlencode({name: value for name, value in parameters.items() if value})
        return f"{self.folder}{path}?{query}" if query else self.folder + path

    def absolute(self, path: str) -> str:
        return self.origin + self.to(path)

    def site(self, root: str, part: str = "") -> str:
        return self.to(f"/sites/{quote(root, safe='')}{part}")

    def page(self, number: int) -> str:
        """Another page of the list that was asked for."""
        parameters = {**self.parameters, "page": number if number > 1 else None}
        return self.to(quote(self.path), **parameters)


@dataclass(frozen=True)
class Visit:
    """What a view needs to answer a request. `web.app` makes one for each."""

    database: SqlDatabase
    visibility: Visibility
    limits: QueryLimits
    theme: Theme
    links: PageUrls

    @property
    def members(self) -> Members | None:
        return self.visibility.members

    def parameter(self, name: str) -> str:
        """A parameter of the query, or an empty string."""
        return self.links.parameters.get(name, "")

    def offset(self, per_page: int) -> int:
        """How many rows come before the page that was asked for. Anything but a number means the first page."""
        digits = self.parameter("page").lstrip("0")[:_MAX_PAGE_DIGITS]
        page = int(digits) if digits.isascii() and digits.isdigit() else 1
        return (page - 1) * per_page

    def pager(self, per_page: int, total: int) -> Pager:
        offset = self.offset(per_page)
        return Pager(page=offset // per_page + 1, last=max(math.ceil(total / per_page), 1), offset=offset)

    def has_page_for(self, root: str) -> bool:
        """An entry may lie on a site that no crawl has met, or on one that is no member."""
        return bool(self.visibility.sites_among(self.database, [site_id(root)]))

    def notes(self, root: str) -> Mapping[str, str]:
        """The other columns of a member's row in the seed file. A column that it lacks is empty."""
        site = site_id(root)
        stored = roles.notes_of(self.database, self.members.crawl, [site]) if self.members else {}
        return defaultdict(str, stored.get(site, {}))

    def render(self, template: str, **values: Any) -> str:
        return self.theme.render(template, links=self.links, has_page_for=self.has_page_for, notes=self.notes, **values)

"""One request to the served pages, as each of them sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import bottle

from squicrawl.store.database import Database
from squicrawl.web import render
from squicrawl.web.audience import Audience

_MAX_PAGE_DIGITS = 9


class Refusal(bottle.HTTPError):  # type: ignore[misc]
    """An error whose text is fit for a visitor."""


class Pager(NamedTuple):
    page: int
    last: int
    offset: int


@dataclass(frozen=True)
class Links:
    """The addresses of the served pages."""

    audience: Audience
    path: str = "/"
    parameters: Mapping[str, str] | None = None

    def to(self, path: str, /, **parameters: object) -> str:
        query = urlencode({name: value for name, value in parameters.items() if value})
        return self.audience.folder + path + f"?{query}" * bool(query)

    def site(self, root: str, part: str = "") -> str:
        return self.to(f"/sites/{quote(root, safe='')}{part}")

    def page(self, number: int) -> str:
        return self.to(quote(self.path), **{**(self.parameters or {}), "page": number > 1 and number})


@dataclass(frozen=True)
class Visit:
    database: Database
    audience: Audience
    path: str
    parameters: Mapping[str, str]

    def asked(self, name: str) -> str:
        return self.parameters.get(name, "")

    def offset(self, per_page: int) -> int:
        typed = self.asked("page")
        page = int(typed.lstrip("0")[:_MAX_PAGE_DIGITS] or 1) if typed.isascii() and typed.isdigit() else 1
        return (page - 1) * per_page

    def pager(self, per_page: int, total: int) -> Pager:
        offset = self.offset(per_page)
        return Pager(offset // per_page + 1, max(-(-total // per_page), 1), offset)

    def render(self, template: str, **values: Any) -> str:
        return render(template, links=Links(self.audience, self.path, self.parameters), **values)

"""What a parsed page says about itself, mostly in its <head>. `extract.html` asks."""

from typing import NamedTuple

from turbohtml import Element, Node

from squicrawl.extract.directives import forbids
from squicrawl.extract.language import language_code
from squicrawl.extract.text import normalized
from squicrawl.model.text import clean_title
from squicrawl.model.urls import resolve

_MAX_BASE = 4096  # characters; each link holds a copy of it
_LANGUAGE_METAS = ("content-language", "dc.language", "og:locale")


class Head(NamedTuple):
    """The title of a page and its other metadata."""

    title: str | None
    description: str | None
    directives: tuple[tuple[str, str], ...]  # the lower-case name and content of each <meta> that forbids something
    language: str | None
    metas: dict[str, str]  # the first content under each name, property or http-equiv
    json_ld: list[Element]  # its <script> elements of that type


def head_of(page: Node) -> Head:
    directives, metas = _metas_of(page)
    return Head(
        title=_title_of(page),
        description=_one_line(metas.get("description", "")),
        directives=directives,
        language=_language_of(page, metas),
        metas=metas,
        json_ld=page.select("script[type*='ld+json' i]"),
    )


def base_of(page: Node, url: str) -> str:
    """The URL against which the page's links are resolved."""
    declared = next(filter(None, (base.attr("href") for base in page.find_all("base"))), "")
    base = resolve(declared, url) if 0 < len(declared) <= _MAX_BASE else None
    has_path = url.count("/") > 2  # that of a response which the user built may have none
    return base or (url if has_path else resolve(url) or url)


def _title_of(page: Node) -> str | None:
    titles = (title.text for title in page.find_all("title") if not title.closest("svg"))
    return _one_line(next(filter(None, titles), ""))


def _one_line(words: str) -> str | None:
    line = clean_title(words)
    return line and normalized(line)


def _metas_of(page: Node) -> tuple[tuple[tuple[str, str], ...], dict[str, str]]:
    """The `directives` and the `metas` of a `Head`."""
    directives = []
    contents: dict[str, str] = {}
    for meta in page.select("meta[content]"):
        name = (meta.attr("name") or meta.attr("http-equiv") or "").lower()
        content = meta.attr("content") or ""
        contents.setdefault(name, content)
        if rdfa_name := meta.attr("property"):
            contents.setdefault(rdfa_name.lower(), content)
        if name and forbids(content):
            directives.append((name, content))
    return tuple(directives), contents


def _language_of(page: Node, metas: dict[str, str]) -> str | None:
    root = page.find("html")
    tags = [root.attr("lang"), root.attr("xml:lang")] if root else []
    tags += map(metas.get, _LANGUAGE_METAS)
    codes = (language_code(tag) for tag in tags if tag)
    return next(filter(None, codes), None)

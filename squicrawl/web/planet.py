"""A planet: the entries of many blogs as one Atom feed, or as one page. Both take them newest first."""

import uuid
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from lxml import etree
from lxml.builder import ElementMaker  # type: ignore[import-not-found]

from squicrawl.model.text import printable, timestamp
from squicrawl.model.urls import host_of, origin_of, site_id
from squicrawl.web import render

DEFAULT_TITLE = "Planet"
_ATOM_NAMESPACE = "http://www.w3.org/2005/Atom"
_atom = ElementMaker(namespace=_ATOM_NAMESPACE, nsmap={None: _ATOM_NAMESPACE})


class Blog(NamedTuple):
    name: str
    home: str
    feed: str

    @property
    def hue(self) -> int:
        return site_id(self.feed) % 360


class Post(NamedTuple):
    id: str
    url: str
    title: str | None
    author: str | None
    summary: str | None
    date: str | None
    first_seen: str
    blog: Blog

    @property
    def day(self) -> datetime | None:
        return datetime.fromisoformat(self.date[:10]) if self.date else None


def planet_atom(entries: Iterable[Mapping[str, Any]], title: str = DEFAULT_TITLE) -> str:
    posts = list(map(_post, entries))
    feed = _atom.feed(
        _atom.id(_urn(f"planet {title}")),
        _atom.title(printable(title)),
        _atom.updated(max((post.first_seen for post in posts), default=timestamp())),
        _atom.author(_atom.name(printable(title))),
        _atom.generator("squicrawl"),
        *map(_atom_entry, posts),
    )
    return etree.tostring(feed, encoding="utf-8", xml_declaration=True, pretty_print=True).decode()


def planet_page(entries: Iterable[Mapping[str, Any]], title: str = DEFAULT_TITLE, atom_href: str | None = None) -> str:
    posts = list(map(_post, entries))
    return render(
        "planet.html",
        title=title,
        atom_href=atom_href,
        days=[(day, list(group)) for day, group in groupby(posts, lambda post: post.day)],
        blogs=sorted({post.blog for post in posts}, key=lambda blog: (blog.name.casefold(), blog.feed)),
    )


def _post(entry: Mapping[str, Any]) -> Post:
    title, author, summary, blog_name = (
        printable(entry[field] or "") or None for field in ("title", "author", "summary", "feed_title")
    )
    home = entry["home"] or f"{origin_of(entry['feed'])}/"
    blog = Blog(blog_name or host_of(home), home, entry["feed"])
    return Post(
        _urn(f"entry {entry['id']}"), entry["url"], title, author, summary, entry["date"], entry["first_seen"], blog
    )


def _atom_entry(post: Post) -> etree._Element:
    blog = post.blog
    entry: etree._Element = _atom.entry(
        _atom.id(post.id),
        _atom.title(post.title or blog.name),
        _atom.link(rel="alternate", href=post.url),
        _atom.updated(post.date or post.first_seen),
        *([_atom.published(post.date)] if post.date else []),
        _atom.author(_atom.name(post.author or blog.name)),
        *([_atom.summary(post.summary, type="text")] if post.summary else []),
        _atom.source(
            _atom.id(blog.feed),
            _atom.title(blog.name),
            _atom.link(rel="alternate", href=blog.home),
            _atom.link(rel="self", href=blog.feed),
        ),
    )
    return entry


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"squicrawl {name}").urn

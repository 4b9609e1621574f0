"""A planet's front page as an Atom feed (RFC 4287), for `export entries`."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from lxml import etree
from lxml.builder import ElementMaker  # type: ignore[import-not-found]

from squicrawl.extract.feed.fields import summary_of
from squicrawl.web.planet.model import Planet, Post, PublicBlog

_NAMESPACE = "http://www.w3.org/2005/Atom"
_atom = ElementMaker(namespace=_NAMESPACE, nsmap={None: _NAMESPACE})
# Atom needs a date for every entry. This one puts a post of unknown age last, as the page does; the W3C's validator
# calls any earlier year implausible.
LONG_AGO = "1990-01-02T00:00:00Z"
_UNTITLED_LENGTH = 80
_MEDIA_TYPE = re.compile(r"[a-z]+/[a-z\d.+-]+")
_NOT_IN_AN_IRI = re.compile(r"""[\s"<>\\^`{|}]|%(?![\da-fA-F]{2})""")


def atom_feed(planet: Planet, own_url: str, page_url: str | None = None) -> str:
    """The two URLs are those of the feed itself and of its page. They are relative if the site's URL is not known."""
    posts = planet.pages[0]
    times_oldest_first = _made_distinct([_updated(post) for post in reversed(posts)])
    blogs_updated: dict[PublicBlog, str] = {}
    for post in posts:
        blogs_updated[post.blog] = max(blogs_updated.get(post.blog, LONG_AGO), _updated(post))
    changes = (max(post.first_seen, _updated(post)) for post in posts)
    feed = _atom.feed(
        _atom.id(planet.id),
        _atom.title(planet.title),
        _atom.updated(max(changes, default=LONG_AGO)),
        _atom.link(rel="self", type="application/atom+xml", href=_iri(own_url)),
        _atom.author(_atom.name(planet.title)),
        _atom.generator("squicrawl"),
    )
    if page_url:
        feed.append(_atom.link(rel="alternate", type="text/html", href=_iri(page_url)))
    for post, updated in zip(posts, reversed(times_oldest_first), strict=True):
        feed.append(_atom.entry(*_entry_parts(post, updated), _source(post.blog, blogs_updated[post.blog])))
    return etree.tostring(feed, encoding="utf-8", xml_declaration=True, pretty_print=True).decode()


def _updated(post: Post) -> str:
    return post.updated or post.date or LONG_AGO


def _made_distinct(times: Sequence[str]) -> list[str]:
    """Readers may shuffle entries that share a time, and the validator warns of them. Each repeat gets a later one."""
    repeats: Counter[str] = Counter()
    distinct = []
    for time in times:
        distinct.append(time.replace("Z", f".{repeats[time]:06}Z") if repeats[time] else time)
        repeats[time] += 1
    return distinct


def _entry_parts(post: Post, updated: str) -> Iterator[etree._Element]:
    yield _atom.id(post.id)
    yield _atom.title(post.title or summary_of(post.summary or "", _UNTITLED_LENGTH) or post.blog.name)
    yield _atom.link(rel="alternate", href=_iri(post.url))
    yield _atom.updated(updated)
    if post.date or post.updated:  # readers sort by this, so an edited post keeps its place
        yield _atom.published(post.date or LONG_AGO)
    for name in post.authors or [post.blog.name]:
        yield _atom.author(_atom.name(name))
    if post.summary:
        yield _atom.summary(post.summary, type="text")
    if content := _content(post):
        yield _atom.content(content, type="html")
    if post.enclosure:
        link = _atom.link(rel="enclosure", href=_iri(post.enclosure.url))
        if _MEDIA_TYPE.fullmatch(post.enclosure.type or ""):
            link.set("type", post.enclosure.type)
        yield link


def _content(post: Post) -> str | None:
    """Feed readers play an enclosure, but few show one that is an image."""
    media = post.extra_media
    if media and media.kind == "image":
        return f'<p><img src="{html.escape(media.url)}" alt=""></p>{post.html or html.escape(post.summary or "")}'
    return post.html


def _source(blog: PublicBlog, updated: str) -> etree._Element:
    source: etree._Element = _atom.source(
        _atom.id(_iri(blog.feed or blog.home)),
        _atom.title(blog.name),
        _atom.updated(updated),
        _atom.link(rel="alternate", href=_iri(blog.home)),
    )
    if blog.feed:
        source.append(_atom.link(rel="self", href=_iri(blog.feed)))
    return source


def _iri(url: str) -> str:
    """Browsers allow a few characters in a URL that Atom does not."""
    return _NOT_IN_AN_IRI.sub(lambda found: quote(found[0], safe=""), url)

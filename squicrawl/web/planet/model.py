"""A planet as its templates and its Atom feed see it. Nothing here holds a secret, so a template may show any of it."""

import mimetypes
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from markupsafe import Markup

from squicrawl.model.urls import path_of, site_id

_TAG_OF_MEDIA_KIND = {"image": "img", "audio": "audio", "video": "video"}


class PublicBlog(NamedTuple):
    """A listed blog, without any secret of its URLs."""

    name: str
    home: str
    feed: str | None  # None if it has none, or a private one
    is_private: bool = False

    @property
    def hue(self) -> int:
        """Of the blog's own colour, in degrees."""
        return site_id(self.name) % 360  # unlike `hash`, it is the same in every export


class Media(NamedTuple):
    """The file that comes with a post."""

    url: str
    stated_type: str | None  # a media type, or only its first half

    @property
    def type(self) -> str | None:
        stated = (self.stated_type or "").partition(";")[0].strip().lower()
        if "/" in stated and stated != "application/octet-stream":
            return stated
        return mimetypes.guess_type(path_of(self.url).partition("?")[0])[0]

    @property
    def kind(self) -> str:
        """Such as `audio`, `video` or `image`."""
        return (self.type or self.stated_type or "").partition("/")[0]


class Post(NamedTuple):
    """One post. Times are UTC timestamps, which sort as text."""

    id: str  # a URN, which stays the same through edits and moves
    url: str
    blog: PublicBlog
    title: str | None
    date: str | None
    first_seen: str
    updated: str | None = None  # only if it was edited after its date
    authors: tuple[str, ...] = ()
    summary: str | None = None
    html: str | None = None  # already sanitised
    enclosure: Media | None = None

    @property
    def day(self) -> datetime | None:
        return datetime.fromisoformat(self.date[:10]) if self.date else None

    @property
    def content(self) -> Markup | None:
        """Its HTML for a page, where the images and media of a hundred posts must not all load at once."""
        if not self.html:
            return None
        # In sanitised HTML, every `<` begins a tag.
        html = self.html.replace("<img ", "<img loading=lazy ")
        html = html.replace("<audio ", "<audio preload=none ")
        html = html.replace("<video ", "<video preload=none ")
        return Markup(html)

    @property
    def extra_media(self) -> Media | None:
        """Its enclosure, unless the post shows that itself. An image is then mostly another size of one in the post."""
        if self.enclosure and f"<{_TAG_OF_MEDIA_KIND.get(self.enclosure.kind)} " in (self.html or ""):
            return None
        return self.enclosure


class Planet(NamedTuple):
    """All that is published. `reading.py` makes it, and `pages.py` and `atom.py` render it."""

    id: str  # a URN
    title: str
    blogs: Sequence[PublicBlog]  # by name
    pages: Sequence[Sequence[Post]]  # the front page, which may be empty, and then the older ones

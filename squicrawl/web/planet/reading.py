"""Make a `Planet` from the database, for `export entries`."""

import uuid
from collections.abc import Iterable, Mapping, Sequence

from squicrawl.model.batching import batches
from squicrawl.model.secrets import has_secret
from squicrawl.model.text import printable, timestamp
from squicrawl.model.urls import host_of
from squicrawl.policy.planet import Blog, ChosenPost, front_page, newest_first
from squicrawl.store.database import SqlDatabase
from squicrawl.store.exporting import Selection
from squicrawl.store.feeds import planet
from squicrawl.store.feeds.planet import EntryBody
from squicrawl.web import readable
from squicrawl.web.planet.model import Media, Planet, Post, PublicBlog
from squicrawl.web.planet.privacy import public_link, public_text

POSTS_PER_PAGE = 100
POSTS_PER_SITE = 1000  # posts on all the pages of a folder, unless `--limit` says otherwise


def read_planet(database: SqlDatabase, selection: Selection, title: str, has_older_pages: bool) -> Planet:
    all_blogs = planet.blogs(database, selection.crawl)
    blogs = _by_feed_id(all_blogs)
    choices = newest_first(planet.copies(database, selection.crawl, blogs), blogs)
    if selection.since is not None:
        since = timestamp(selection.since)
        choices = [choice for choice in choices if (choice.date or choice.first.first_seen) >= since]
    if has_older_pages:
        pages = _in_pages(choices, selection.limit or POSTS_PER_SITE)
    else:
        pages = [front_page(choices, selection.limit or POSTS_PER_PAGE)]
    return Planet(
        id=_urn(f"planet {selection.crawl} {planet.first_run(database, selection.crawl)}"),
        title=title,
        blogs=_public_blogs(blog if blog.feed_id is None else blogs[blog.feed_id] for blog in all_blogs),
        pages=[_posts(database, page, blogs) for page in pages],
    )


def _by_feed_id(blogs: Iterable[Blog]) -> dict[int, Blog]:
    """Several URLs may have led to one feed. If any of them is private, so are the feed's posts."""
    merged: dict[int, Blog] = {}
    for blog in blogs:
        if blog.feed_id is not None:
            merged[blog.feed_id] = _with_secrets_of(merged.get(blog.feed_id, blog), blog)
    return merged


def _with_secrets_of(other: Blog, blog: Blog) -> Blog:
    return blog._replace(secrets=blog.secrets | other.secrets, has_login=blog.has_login or other.has_login)


def _in_pages(choices: Sequence[ChosenPost], most: int) -> list[list[ChosenPost]]:
    """What the front page passes over goes to the older pages."""
    front = front_page(choices, min(most, POSTS_PER_PAGE))
    on_front = {choice.first.id for choice in front}
    older = [choice for choice in choices[:most] if choice.first.id not in on_front]
    return [front, *batches(older[: most - len(front)], POSTS_PER_PAGE)]


def _public_blogs(blogs: Iterable[Blog]) -> list[PublicBlog]:
    """Listed URLs that lead to one feed are one blog."""
    by_address = {blog.feed or blog.home: blog for blog in blogs if blog.is_listed}
    distinct = {_public_blog(blog) for blog in by_address.values()}
    return sorted(distinct, key=lambda blog: (blog.name.casefold(), blog.home, blog.feed or ""))


def _public_blog(blog: Blog) -> PublicBlog:
    host = readable.host(host_of(blog.home))
    name = printable(blog.name or blog.title or "") or host
    if not blog.is_private:
        return PublicBlog(name, blog.home, blog.feed)
    name = host if "://" in name else public_text(name, blog) or host
    return PublicBlog(name, public_link(blog.home, blog), feed=None, is_private=True)


def _posts(database: SqlDatabase, choices: Sequence[ChosenPost], blogs: Mapping[int, Blog]) -> list[Post]:
    bodies = planet.bodies(database, [choice.shown.id for choice in choices])
    # A crawl that is running may have deleted an entry since it was chosen.
    return [_post(choice, bodies[choice.shown.id], blogs) for choice in choices if choice.shown.id in bodies]


def _post(choice: ChosenPost, body: EntryBody, blogs: Mapping[int, Blog]) -> Post:
    copy = choice.shown
    post = Post(
        id=_urn(f"entry {choice.first.id}"),
        url=copy.url,
        blog=_public_blog(blogs[choice.feed_id]),
        title=printable(copy.title or "") or None,
        date=choice.date or None,
        first_seen=choice.first.first_seen,
        updated=copy.updated if (copy.updated or "") > choice.date else None,
    )
    source = _with_secrets_of(blogs[choice.feed_id], blogs[copy.feed_id])
    if source.is_private:
        # An episode with no page has its media file as its link, and that may have a key of its own.
        is_private_file = copy.url == body.enclosure and has_secret(copy.url)
        link = post.blog.home if is_private_file else public_link(copy.url, source)
        return post._replace(url=link, title=public_text(post.title, source))
    return post._replace(
        authors=tuple(filter(None, map(printable, body.authors))),
        summary=printable(body.summary or "") or None,
        html=body.content,
        enclosure=Media(body.enclosure, body.enclosure_type) if body.enclosure else None,
    )


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"squicrawl {name}").urn

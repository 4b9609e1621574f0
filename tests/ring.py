"""The Field Notes Ring: a made-up community of nature blogs, for the manual's guide, its test and its screenshots."""

import tomllib
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from tests.loopback import Reply, redirect

FIRST_DAY = date(2027, 1, 15)  # of the simulated clock


class Post(NamedTuple):
    day: int  # on which it appears, counted from FIRST_DAY
    title: str
    text: str

    @property
    def path(self):
        return "/" + "-".join(self.title.lower().replace(",", "").split()[:3])

    @property
    def date(self):
        return FIRST_DAY + timedelta(self.day)


class Blog(NamedTuple):
    title: str
    about: str
    friends: list  # the names in its blogroll
    posts: list


def _read_blogs():
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return {
        f"{name}.test": Blog(**table | {"posts": [Post(**post) for post in table["posts"]]})
        for name, table in tables.items()
    }


class Ring:
    """Its routes. A test changes `day`, `blogs` and `moves` as the weeks go by."""

    def __init__(self):
        self.day = 0
        self.blogs = _read_blogs()
        self.moves = {}  # from a host to the one that all of its pages redirect to

    def __call__(self, hit):
        if hit.host in self.moves:
            return redirect(f"http://{self.moves[hit.host]}{hit.path}", 301)
        blog = self.blogs.get(hit.host)
        if blog is None:
            return None
        posts = {post.path: post for post in reversed(blog.posts) if post.day <= self.day}
        if hit.path == "/":
            listed = "".join(f'<li><a href="{path}">{post.title}</a></li>' for path, post in posts.items())
            head = f'<meta name="description" content="{blog.about}">'
            return _page(blog, blog.title, head, f"<h1>{blog.title}</h1><p>{blog.about}</p><ul>{listed}</ul>")
        if post := posts.get(hit.path):
            head = f'<meta property="article:published_time" content="{post.date}T07:00:00Z">'
            return _page(blog, post.title, head, f"<article><h1>{post.title}</h1><p>{post.text}</p></article>")
        return None


def _page(blog, title, head, main):
    blogroll = " ".join(f'<a href="http://{name}.test/">{name}</a>' for name in blog.friends)
    body = f'<nav><a href="/">Home</a></nav><main>{main}</main><footer>{blogroll}</footer>'
    return Reply(f'<!doctype html><html lang="en"><head><title>{title}</title>{head}</head><body>{body}')

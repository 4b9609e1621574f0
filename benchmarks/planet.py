"""A planet of 1,000 blogs: its first run, and a day's run when nothing has changed."""

import sqlite3
from contextlib import closing
from functools import cache

from benchmarks.harness import bench, say
from tests.blogs import opml, rss
from tests.web import Reply, prose, robots

BLOGS, POSTS, WORDS = 1000, 10, 300
_POST = "<guid>{0}</guid><link>/{0}</link><title>Post {0}</title>"
_POST += "<pubDate>2026-01-01</pubDate><description>{1}</description>"


def planet():
    for name, has_etag in (("answered with 304", True), ("sent whole, with no validators", False)):
        with bench(_blogs(has_etag)) as made:
            listing = made.folder / "blogs.opml"
            listing.write_text(made.web.real(opml(*(f"http://blog{n}.test/feed" for n in range(BLOGS))).body))
            options = {"spider": "feeds", "seed": "http://blog0.test/feed", "seed_file": listing}
            first = made.ours(**options)
            days = sorted((_next_day(made, options) for _ in range(3)), key=lambda cost: cost.cpu)
            if has_etag:
                say(f"first run, {BLOGS * POSTS:,} entries", f"{first.cpu:.2f} CPU s")
            say(f"a day, {name}", f"{days[1].cpu:.2f} CPU s with start-up, {len(days[1].hits):,} requests")


def _next_day(made, options):
    """By then each robots.txt has expired."""
    with closing(sqlite3.connect(made.db)) as database, database:
        database.execute("update robots set expires_at = 0, checked_at = checked_at - 86400")
    return made.ours(is_fresh=False, **options)


def _blogs(has_etag):
    body = cache(lambda host: rss(*(_POST.format(n, prose((host, n), WORDS)) for n in range(POSTS))).body)

    def answer(hit):
        if hit.path == "/robots.txt":
            return robots("Disallow: /admin/")
        return Reply(body(hit.host), type="application/rss+xml", headers={"ETag": '"1"'} if has_etag else {})

    return answer

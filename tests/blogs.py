"""Feeds, lists and sitemaps for a test web, and daily runs of `feeds` over them."""

import zlib
from html import escape

import pytest

from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.text import timestamp
from squicrawl.net.failures import Failure
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.store import exporting, open_database
from squicrawl.store.exporting import Selection
from squicrawl.store.feeds.feed_troubles import troubles
from squicrawl.store.shared import documents
from squicrawl.web.planet.reading import read_planet
from tests.loopback import Reply

NEW_YEAR = 1_767_225_600


def atom(entries, extra="", **reply):
    """An entry is a number, or a number with its text and the day of its last change."""
    rows = "".join(
        f'<entry><id>urn:{n}</id><title>Post {n}</title><link href="/post/{n}"/>'
        f"<updated>2026-01-{day:02}T00:00:00Z</updated>"
        f"<content>{text}</content></entry>"
        for n, text, day in (entry if isinstance(entry, tuple) else (entry, f"word{entry}", 1) for entry in entries)
    )
    body = f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Blog</title>{extra}{rows}</feed>'
    return Reply(
        body, **{"type": "application/atom+xml", "headers": {"ETag": f'W/"{zlib.crc32(body.encode())}"'}} | reply
    )


def paged(numbers, relation="next", size=3):
    def site(hit):
        at = int(hit.path.partition("=")[2] or 0)
        onward = f'<link rel="{relation}" href="/feed?from={at + size}"/>' if at + size < len(numbers) else ""
        return atom(numbers[at : at + size], onward)

    return site


def sitemap(entries, tag="url", **reply):
    rows = "".join(
        f"<{tag}><loc>{url}</loc>{f'<lastmod>{day}</lastmod>' if day else ''}</{tag}>" for url, day in entries.items()
    )
    root = "urlset" if tag == "url" else "sitemapindex"
    return Reply(f"<{root}>{rows}</{root}>", **{"type": "application/xml"} | reply)


def opml(*feeds):
    return Reply(f"<opml><body>{''.join(f'<outline xmlUrl={url!r}/>' for url in feeds)}</body></opml>", type="text/xml")


def rss(*items):
    return Reply(f"<rss><channel>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>", type="text/xml")


def post(title, day=None, text="", link=None, more=""):
    """An item for `rss`, dated so many days into 2026."""
    date = "" if day is None else f"<pubDate>{timestamp(NEW_YEAR + day * DAY)}</pubDate>"
    description = f"<description>{escape(text)}</description>"
    return f"<title>{title}</title><link>{escape(link or f'/{title}')}</link>{date}{description}{more}"


def refuse(hit):
    raise Failure(Reason.REFUSED)


class DailyRuns:
    """Runs of `feeds` on one database, a day apart."""

    def __init__(self, simulate, clock, db):
        self.simulate, self.clock, self.db = simulate, clock, db

    def __call__(self, routes, seed="http://a.test/feed", **options):
        self.clock.wall_offset += DAY - self.clock.wall() % DAY
        crawl = self.simulate(routes, seed=seed, spider=FeedsSpider, db=self.db, **options)
        assert not crawl.errors
        crawl.entries = [item for item in crawl.items if "feed" in item]
        crawl.posts = [int(number) for item in crawl.entries if (number := item["url"].rpartition("/")[2]).isdigit()]
        return crawl

    def ask(self, question, *arguments, **options):
        with open_database(self.db) as database:
            return list(question(database, *arguments, **options))

    def export(self, name):
        return self.ask(exporting.records, name, Selection())

    def planet(self, **selection):
        with open_database(self.db) as database:
            return read_planet(database, Selection(**selection), "Planet", has_older_pages=True)

    def stored(self):
        return sorted(entry["title"] for entry in self.export("entries"))

    def shown(self):
        return [post.title for post in self.planet().pages[0]]

    def states(self):
        return {feed["url"]: feed["state"] for feed in self.export("feeds")}

    def troubles(self):
        return [str(trouble) for trouble in self.ask(troubles, None, self.clock.wall())]

    def texts(self):
        return {document.url: document.main for document in self.ask(documents.stored)}


@pytest.fixture
def read(simulate, clock, tmp_path):
    return DailyRuns(simulate, clock, str(tmp_path / "planet.db"))


@pytest.fixture
def listing(tmp_path):
    """The arguments for a run over an OPML file of these URLs."""

    def listing(*urls):
        path = tmp_path / "blogs.opml"
        path.write_text(opml(*urls).body)
        return {"seed": None, "seed_file": str(path)}

    return listing

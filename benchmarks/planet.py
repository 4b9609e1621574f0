"""A planet of 1,000 blogs: its first run, a day's run when nothing has changed, and the export of its site."""

import random
import sqlite3
from contextlib import closing
from functools import cache

from benchmarks.costs import ROUNDS, middle
from benchmarks.harness import open_bench, report
from squicrawl.model.feeds import Subscription
from squicrawl.model.plan import DAY
from squicrawl.model.text import timestamp
from squicrawl.model.zstd import zstd
from squicrawl.store import open_database
from squicrawl.store.feeds import feeds
from tests.blogs import NEW_YEAR, opml, post, rss
from tests.loopback import Reply, prose, robots

BLOGS = 1000
POSTS_IN_A_FEED = 10
POSTS_STORED = 100  # of each blog, for the export
WORDS = 300


def planet():
    _report_runs("answered with 304", has_etag=True)
    _report_runs("sent whole, with no validators", has_etag=False)
    with open_bench({}) as bench:
        store_planet(bench.db)
        for name in ("a first export", "an export with nothing new"):
            cost = bench.command("export", "entries", "-o", "public/")
            report(
                f"{name}, {BLOGS * POSTS_STORED:,} entries", f"{cost.cpu_seconds:.2f} CPU s", f"{cost.peak_mb:.0f} MB"
            )


def _report_runs(name, has_etag):
    with open_bench(_blogs(has_etag)) as bench:
        listing = bench.folder / "blogs.opml"
        listing.write_text(bench.web.real(opml(*(f"http://blog{n}.test/feed" for n in range(BLOGS))).body))
        arguments = {"seed": "http://blog0.test/feed", "seed_file": listing}
        first = bench.new_crawl("feeds", **arguments)
        days = [_next_day(bench, arguments) for _ in range(ROUNDS)]
    if has_etag:
        report(f"first run, {BLOGS * POSTS_IN_A_FEED:,} entries", f"{first.cpu_seconds:.2f} CPU s")
    report(f"a day, {name}", f"{middle(days, 'cpu_seconds'):.2f} CPU s", f"{len(days[-1].hits):,} requests")


def _next_day(bench, arguments):
    """By then each robots.txt has expired."""
    with closing(sqlite3.connect(bench.db)) as database, database:
        database.execute("update robots set expires_at = 0, checked_at = checked_at - 86400")
    return bench.resumed_crawl("feeds", **arguments)


def _blogs(has_etag):
    @cache
    def body(host):
        return rss(*(post(f"Post-{n}", 0, f"<p>{prose((host, n), WORDS)}</p>") for n in range(POSTS_IN_A_FEED))).body

    def answer(hit):
        if hit.path == "/robots.txt":
            return robots("Disallow: /admin/")
        return Reply(body(hit.host), type="application/rss+xml", headers={"ETag": '"1"'} if has_etag else {})

    return answer


def store_planet(db):
    """Write the rows directly, in a random order, as years of runs would leave them."""
    rng = random.Random(1)
    texts = [prose(n, WORDS) for n in range(100)]
    packed = [zstd.compress(f"<p>{text}</p>".encode()) for text in texts]
    urls = [f"http://blog{blog}.test/feed" for blog in range(BLOGS)]
    entries = []
    for blog, feed in enumerate(urls):
        for number in range(POSTS_STORED):
            date = timestamp(NEW_YEAR - rng.randrange(1000 * DAY))
            url = feed.replace("feed", f"posts/{number}")
            summary = rng.choice(texts)[:300]
            entries.append(
                (rng.getrandbits(63), blog, blog, blog, url, feed, f"Post {number}", date, summary, date, date)
            )
    with open_database(db, "crawl") as database, database.transaction():
        blogs = [
            Subscription.new(blog, url)._replace(feed_id=blog, title=f"Blog {blog}") for blog, url in enumerate(urls)
        ]
        feeds.put(database, 1, blogs)
        columns = "id, site, feed_site, feed_id, url, feed, title, published, summary, first_seen, date"
        database.put("entries", columns, entries)
        database.put("entry_contents", "id, html", [(entry[0], rng.choice(packed)) for entry in entries])

"""Months of a planet's daily runs, with all that befalls one."""

import random
from pathlib import Path

from squicrawl.model.text import timestamp
from tests.blogs import DailyRuns, opml, refuse, rss, sitemap
from tests.loopback import Reply, page, redirect, robots

BLOGS = 10
SPARE_BLOGS = 3  # each takes the place of a listed one in its turn
DAYS = 130
WINDOW = 12  # posts in a feed
LAPSED = 0  # the blog whose feed becomes a page for good
LAPSE_DAY = 30
QUIET_FROM = 80  # from then on nothing is posted, and nothing new goes wrong
MISHAPS = [refuse, Reply(status=503), Reply(status=410), Reply(status=404), redirect("/", 301), page()]


class Blog:
    def __init__(self, number):
        self.number = number
        self.posts = []
        self.host = f"blog{number}.test"
        self.listed_url = f"http://{self.host}/feed"
        self.mishap = None
        self.mended_on = 0

    def live(self, day, now, rng):
        if self.number == LAPSED and day >= LAPSE_DAY:
            self.mishap = page()
            self.mended_on = DAYS
        elif day >= self.mended_on:
            self.mishap = None
        if day < QUIET_FROM and not self.mishap:
            if rng.random() < 0.04:
                self.mishap = rng.choice(MISHAPS)
                self.mended_on = day + rng.choice([1, 1, 3, 10])
            elif rng.random() < 0.02:
                self.host = f"blog{self.number}-{day}.test"
            elif rng.random() < 0.35 or not self.posts:
                self.posts.append((f"{self.number}/{len(self.posts)}", timestamp(now)))

    def answer(self, hit):
        if hit.host != self.host:
            return redirect(f"http://{self.host}{hit.path}", 301)
        if hit.path != "/feed":
            return sitemap({f"http://{self.host}/spam{n}": None for n in range(99)}) if "map" in hit.path else page()
        if self.mishap:
            return self.mishap(hit) if callable(self.mishap) else self.mishap
        item = (
            "<guid>{0}</guid><link>/{0}</link><title>{0}</title><pubDate>{1}</pubDate><description>a<br>b</description>"
        )
        feed = rss(
            *(item.format(*post).replace("<br>", " " if self.number % 5 else "<br>") for post in self.posts[-WINDOW:])
        )
        feed.headers = {"ETag": str(len(self.posts))} if self.number % 3 else {}
        return feed


def test_months_of_daily_runs_store_every_post_once(simulate, clock, tmp_path):
    rng = random.Random(1)
    blogs = [Blog(number) for number in range(BLOGS + SPARE_BLOGS)]
    listed = blogs[:BLOGS]
    listing = tmp_path / "blogs.opml"
    read = DailyRuns(simulate, clock, str(tmp_path / "planet.db"))
    sizes = []
    paths = set()
    alerts = []
    due = set()

    def web(hit):
        if hit.path == "/robots.txt":
            return robots("")
        return blogs[int(hit.host.removeprefix("blog").removesuffix(".test").partition("-")[0])].answer(hit)

    for day in range(DAYS):
        if day % 20 == 19 and len(blogs) > (added := BLOGS + day // 20):
            listed = [*listed[:1], *listed[2:], blogs[added]]
        for blog in listed:
            blog.live(day, clock.wall(), rng)
        listing.write_text(opml(*(blog.listed_url for blog in listed)).body)
        kill_after = rng.randint(1, BLOGS) if day % 10 == 5 else None
        run = read(web, seed=None, seed_file=str(listing), kill_after=kill_after, settings={"CONCURRENT_REQUESTS": 64})
        paths.update(hit.path for hit in run.hits)
        due.update(title for blog in listed for title, _ in blog.posts)
        alerts += [line for line in read.troubles() if line.startswith("Failing for a week: http://blog0.")]
        if day in (QUIET_FROM + 20, DAYS - 1):
            sizes.append(Path(read.db).stat().st_size)

    assert read.stored() == sorted(due)
    assert len(due) > 200
    assert paths == {"/robots.txt", "/feed", "/"}
    assert len(alerts) == 1
    assert [url for url, state in read.states().items() if state != "ok"] == [blogs[LAPSED].listed_url]
    assert {int(title.partition("/")[0]) for title in read.shown()} <= {blog.number for blog in listed}
    assert read.planet().pages[0][0].date == max(date for blog in listed for _, date in blog.posts)
    assert sizes[1] - sizes[0] <= 8192  # a month without posts adds only its runs' records

"""Random histories of a small web and of several crawls on it. One more pass must leave what a fresh crawl would."""

import random
from collections import Counter

import pytest

from squicrawl.api import Database
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import site_id, twin_id
from squicrawl.net.failures import Failure
from squicrawl.policy.blocks import Block
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from squicrawl.store import open_database
from squicrawl.store.shared import blocks, graph, pages
from tests.loopback import Reply, page, prose, redirect, robots

HOSTS = ["start.test", "a.test", "b.test", "c.test"]
URLS = [f"http://{host}/{path}" for host in HOSTS for path in ("", "x", "y")]
CRAWLS = [
    {"crawl": "main"},
    {"crawl": "quick", "text": "0"},
    {"crawl": "narrow", "scope": "site", "seed": "http://www.a.test/ http://b.test/"},
    {"crawl": "hunt", "spider": HuntSpider, "keywords": "otter"},
    {"crawl": "sitemap", "spider": FeedsSpider, "seed": "http://a.test/sitemap.xml"},
]


class ChangingWeb:
    """Each page has an ETag, and a word of its own in each version."""

    def __init__(self, rng):
        self.rng = rng
        self.versions = Counter()
        self.replies = {}
        self.words = {}  # of each version of each page that was ever served: its URL
        self.forbidden = set()
        self.failing = set()
        for url in URLS:
            self.edit(url)

    def edit(self, url, head=""):
        self.versions[url] += 1
        word = prose((url, self.versions[url]), 2).replace(" ", "")
        self.words[word] = url
        links = URLS if url == URLS[0] else self.rng.sample(URLS, 3)
        text = f"{word} otter {prose(word)}"
        self.replies[url] = page(*links, title=word, text=text, head=head, headers={"ETag": word})

    def change(self):
        url = self.rng.choice(URLS[1:])
        match self.rng.choice(["edit", "edit", "noindex", "gone", "moved", "forbidden", "failing", "failing"]):
            case "edit":
                self.edit(url)
            case "noindex":
                self.edit(url, head="<meta name=robots content=noindex>")
            case "gone":
                self.replies[url] = Reply(status=self.rng.choice([404, 410]))
            case "moved":
                self.replies[url] = redirect(URLS[0], 301)
            case "forbidden":
                self.forbidden ^= {url}
            case "failing":
                self.failing.add(url)

    def __call__(self, hit):
        host = hit.host.removeprefix("www.")
        url = f"http://{host}{hit.path}"
        if hit.path == "/robots.txt":
            own = (url.removeprefix(f"http://{host}") for url in self.forbidden if f"//{host}/" in url)
            return robots("\n".join(f"Disallow: {path}$" for path in own))
        if hit.path == "/sitemap.xml":
            entries = "".join(f"<url><loc>{url}</loc></url>" for url in URLS if "//a.test/" in url)
            return Reply(f"<urlset>{entries}</urlset>", type="text/xml")
        if url in self.failing and self.rng.random() < 0.3:
            raise Failure(Reason.BAD_CERTIFICATE)
        if url in self.failing:
            return Reply(status=self.rng.choice([403, 404]))
        return self.replies.get(url)


def block(db, root):
    with open_database(db, "crawl") as database:
        blocks.block(database, [Block(root)])


def stored_pages(db, blocked):
    """What is known of each page that answers, with its text and its links to sites that are not blocked."""
    with Database(db) as database:
        texts = {twin_id(row["url"]): row["text"] for row in database.export("text")}
    with open_database(db) as database:
        records = [record for host in HOSTS for record in pages.of_site(database, site_id(host))]
    return {
        record.id: (record.title, texts.get(record.id), set(record.links.values()) - set(map(site_id, blocked)))
        for record in records
        if (record.indexed or record.is_redirect) and not record.url.endswith(".xml")
    }


def derived(db):
    with Database(db) as database:
        edges = {(edge["source"], edge["target"], edge["kind"], edge["pages"]) for edge in database.export("links")}
        inbound = {site["root"]: site["inbound"] for site in database.export("sites")}
    return edges, inbound


def make_graph_again(db):
    with open_database(db, "edit") as database, database.transaction():
        for table in ("outlinks", "edges"):
            database.query(f"delete from {table}")
        database.query("update sites set inbound = 0")
        for _ in range(2):  # the second time, links are followed through the redirects that the first has counted
            database.query("insert into uncounted_pages select site, id from pages")
            graph.catch_up(database)


def live_through(history, simulate, clock, db, web):
    """Returns the roots that were blocked."""
    blocked = set()
    for _ in range(7):
        web.failing.clear()
        for _ in range(history.randrange(4)):
            web.change()
        kill_after = history.choice([None, None, history.randrange(2, 14)])
        simulate(web, db=db, kill_after=kill_after, **{"text": "1"} | history.choice(CRAWLS))
        if history.random() < 0.1:
            blocked.add("c.test")
            block(db, "c.test")
        clock.now += history.choice([2, 9]) * DAY
    web.failing.clear()
    return blocked


@pytest.mark.parametrize("number", range(4))
def test_one_more_pass_leaves_what_a_fresh_crawl_would(simulate, clock, db, tmp_path, number):
    history = random.Random(f"{number} {db.startswith('postgres')}")
    web = ChangingWeb(history)
    fresh = str(tmp_path / "fresh.db")
    blocked = live_through(history, simulate, clock, db, web)
    for root in blocked:
        block(fresh, root)
    simulate(web, db=db, text="1", crawl="main")  # which may only finish a pass that a kill broke off
    simulate(web, db=db, text="1", crawl="main")
    simulate(web, db=fresh, text="1")

    assert stored_pages(db, blocked) == stored_pages(fresh, blocked)
    assert derived(db)[0] == derived(fresh)[0]

    with Database(db) as old, Database(fresh) as new:
        assert {word for word in web.words if old.search(word)} == {word for word in web.words if new.search(word)}
        titles = {site["root"]: site["title"] for site in old.export("sites") if site["url"]}
        title_at = {twin_id(page["url"]): page["title"] for page in old.export("pages")}
        assert titles == {site["root"]: title_at[twin_id(site["url"])] for site in old.export("sites") if site["url"]}

    kept_up = derived(db)
    make_graph_again(db)
    assert derived(db) == kept_up

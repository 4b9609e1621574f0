"""Kills at random moments, and random damage to what the parsers read."""

import random
import time
from collections import Counter
from contextlib import suppress

from benchmarks import webs
from benchmarks.harness import QUIET, bench, say
from squicrawl.extract.document import read_document
from squicrawl.extract.html import Html
from squicrawl.extract.markup import Unreadable
from squicrawl.extract.robots import lines_for, read_rules
from squicrawl.model.errors import BadArgument
from squicrawl.policy.ranking import YieldModel, hint_for
from squicrawl.search.results import search
from squicrawl.seeds.file import parse_seed_file
from squicrawl.seeds.typed import parse_seeds
from squicrawl.store import open_database
from tests.extract.test_documents import PIECES
from tests.search.test_search import MEANINGS, PAGES, add
from tests.test_feeds import atom, opml, sitemap

KILLS = 100
FUZZ_SECONDS = 120


def kills():
    rng = random.Random(1)
    with bench(webs.dense(20, 1500, wait=0.05, paragraphs=2)) as run:
        at_risk = set()
        for _ in range(KILLS):
            process = run.start(seed=run.seed, options=QUIET)
            time.sleep(rng.uniform(0.2, 1.8))
            assert process.poll() is None, f"the crawl ended by itself, with status {process.returncode}"
            process.kill()
            process.wait()
            at_risk |= {hit.url for hit in run.web.hits if hit.time > time.monotonic() - 1}
        run.ours(is_fresh=False)
        repeated = {url for url, count in Counter(run.web.pages()).items() if count > 1}
        stored = [record["url"] for record in run.table("pages")]
        with open_database(run.db) as database:
            assert database.value("pragma integrity_check") == "ok"
    say(f"{KILLS} kills", f"{len(set(stored)):,} of 30,001 pages, {len(stored) - len(set(stored))} stored twice")
    say("repeated requests", f"{len(repeated):,}, of which {len(repeated - at_risk)} were over a second before a kill")


def _read_seeds(text):
    with suppress(BadArgument):
        parse_seed_file(text.encode(errors="surrogatepass"), False)
    with suppress(BadArgument):
        parse_seeds(text)


def _read_links(text):
    page = Html(text.encode(errors="replace").decode(), "http://a.test/b/", "cp1251")
    assert isinstance(page.text.main, str)
    for target in page.links:
        assert target.url.isascii()
        YieldModel().score(target.url, hint_for("", page.anchor(target).text))


def _read_document(text):
    text = text.encode(errors="replace").decode()
    with suppress(Unreadable):
        read_document(text, "http://a.test/", "text/xml")
    read_rules(lines_for(text.encode(), ["squicrawl"])).allow("http://a.test/a?b")


def fuzz(seconds=FUZZ_SECONDS):
    database = open_database(":memory:", "crawl")
    add(database, PAGES)
    item = '{"id": 1, "url": "/a#b", "date_published": "2026-01-01"}'
    json_feed = f'{{"version": "jsonfeed.org", "next_url": "n", "items": [{item}]}}'
    documents = [atom([1, 2]).body, sitemap({"http://a.test/": "2026"}).body, opml("http://a.test/").body, json_feed]
    markup = (
        '<base href=/x><meta http-equiv=refresh content="1;url=y"><nav hidden><a href="//b.test:1/?я#c">a</a></nav><p>b'
    )
    parsers = {
        "seeds": (_read_seeds, ['name;url\n"A";http://a.test/\n', "a.test,http://b.test/x,y\n# c", documents[2]]),
        "queries": (lambda text: search(database, text), [" ".join(list(MEANINGS)[at::5]) for at in range(5)]),
        "links": (_read_links, [markup]),
        "sitemaps, feeds and robots.txt": (
            _read_document,
            [*documents, "User-agent: *\nDisallow: /a*$\nCrawl-delay: 1"],
        ),
    }
    rng = random.Random(1)
    for name, (parse, samples) in parsers.items():
        deadline, runs, crashes = time.monotonic() + seconds, 0, {}
        while time.monotonic() < deadline:
            text, runs = _damaged(rng, samples), runs + 1
            try:
                parse(text)
            except Exception as error:
                crashes.setdefault(type(error).__name__, text)
        say(name, f"{runs:,} inputs, {len(crashes)} kinds of crash {list(crashes.items())[:5] or ''}")


def _damaged(rng, samples):
    text = rng.choice(samples)
    for _ in range(rng.randint(1, 6)):
        at, other = rng.randrange(len(text) + 1), rng.choice(samples)
        start = rng.randrange(len(other))
        odd = chr(rng.randrange(rng.choice([128, 0x800, 0x11000])))
        text = (
            text[:at]
            + rng.choice([odd, "", rng.choice(PIECES), other[start : start + 20]])
            + text[at + rng.choice([0, 1, 9]) :]
        )
    return text

"""Markup made to be costly: a few odd pieces, each repeated very often. `python -m` reads some under a memory cap."""

import asyncio
import random
import resource
import sys
from contextlib import closing

from squicrawl.extract.hrefs import MAX_LINKS
from squicrawl.extract.html import Extras, read_html
from squicrawl.extract.reader import Reader
from squicrawl.extract.source import PageSource

URL = "http://a.test/d/"
SIZE_LIMIT = 5 << 20
FIRST_LINK = "http://a.test/first"
MAX_EXTRA_MEMORY = 300 << 20

NAMES = [
    *["a", "b", "big", "button", "code", "dd", "div", "font", "form", "h1", "li", "main", "nav", "nobr", "object"],
    *["option", "p", "pre", "rt", "ruby", "select", "span", "svg", "table", "td", "template", "tr", "tt", "x{n}"],
]
RAW_TEXT_NAMES = ["script", "style", "textarea", "title", "iframe"]
ATTRIBUTES = ["", " id={n}", " href={n}", " href=//h{n}.test/?a&b", " hidden", " rel=nofollow href=/", ' alt="{long}"']
FRAGMENTS = [
    *"<>&\"'@\0\f\n\t-",
    *["x", "word ", "a.", "&amp;", "\u0301\u0316", "\u0f73", "日本"],
    *[" a{n}", "<!--", "-->", "<p ", "<a href=", '<span a="'],
    *["<base href=/{long}/>", "<meta name=a{n} content=b>", "<link rel=alternate type=application/rss+xml href={n}>"],
]


def costly_markup(rng, size):
    runs = []
    count = rng.randint(1, 4)
    for _ in range(count):
        unit = "".join(_piece(rng) for _ in range(rng.randint(1, 3))).replace("{long}", "y" * rng.choice([99, 4000]))
        most = size // count // len(unit.replace("{n}", "123456").encode())
        repeats = min(most, rng.choice([1, 2000, most, most]))
        runs.append("".join(unit.replace("{n}", str(n)) for n in range(repeats)) if "{n}" in unit else unit * repeats)
    return f"<!doctype html><html><a href={FIRST_LINK}></a>{''.join(runs)}".encode()[:size]


def _piece(rng):
    name = rng.choice(RAW_TEXT_NAMES if rng.random() < 0.05 else NAMES)
    return rng.choices([f"<{name}{rng.choice(ATTRIBUTES)}>", f"</{name}>", rng.choice(FRAGMENTS)], [3, 1, 2])[0]


def read_whole(markup):
    """Read a page as a crawl does and as a feed's entry is."""
    check(markup, *read_in_worker([markup]))


def check(markup, in_worker):
    """What must hold of any page."""
    in_place = read_html(PageSource(markup, URL).bounded(), Extras.VISIBLE_TEXT)
    for page in (in_worker, in_place):
        assert FIRST_LINK in [link.url for link in page.links]
        assert len(page.links) <= MAX_LINKS
        assert all(link.url.isascii() for link in (*page.links, *page.feeds))
        assert page.unfollowed <= set(page.links) >= set(page.feed_links)
    texts = [in_worker.text.main, in_worker.text.rest, in_worker.visible_text, in_place.visible_text]
    assert all(text == text.strip() for text in texts)
    assert not any("\f" in text for text in texts)
    assert in_worker.text.main or not in_worker.visible_text


def read_in_worker(markups):
    async def read():
        with closing(Reader(Extras.MAIN_TEXT | Extras.VISIBLE_TEXT)) as reader:
            return await asyncio.gather(*(reader.read_page(PageSource(markup, URL)) for markup in markups))

    return asyncio.run(read())


if __name__ == "__main__":
    import psutil

    cap = psutil.Process().memory_info().vms + MAX_EXTRA_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    with asyncio.Runner() as runner, closing(Reader(Extras.MAIN_TEXT | Extras.VISIBLE_TEXT)) as reader:
        for seed in sys.argv[1:]:
            rng = random.Random(seed)
            markup = costly_markup(rng, rng.choice([30_000, 500_000, SIZE_LIMIT, SIZE_LIMIT]))
            check(markup, runner.run(reader.read_page(PageSource(markup, URL))))
            print(seed, flush=True)

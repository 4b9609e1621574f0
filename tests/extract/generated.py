"""Markup made to be costly: a few odd pieces, each repeated very often. `python -m` reads some under a memory cap."""

import random
import resource
import sys

from scrapy.http import HtmlResponse

from squicrawl.extract.document import document_of
from squicrawl.extract.hrefs import MAX_LINKS
from squicrawl.extract.html import texts_of
from squicrawl.extract.language import language_of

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


def text_of(page):
    return texts_of([page])[0]


def read_whole(markup):
    """Ask a page for all that a crawl can ask, and check what must hold of any."""
    page = document_of(HtmlResponse("http://a.test/d/", body=markup, headers={"Content-Type": "text/html"}))
    assert FIRST_LINK in [link.url for link in page.links] and len(page.links) <= MAX_LINKS
    assert all(link.url.isascii() for link in (*page.links, *page.feeds))
    assert page.unfollowed <= set(page.links) >= set(page.feed_links)
    main, rest = text_of(page)
    assert all(text == text.strip() and "\f" not in text for text in (main, rest, page.visible_text))
    assert main or not page.visible_text
    anchors = [page.anchor(link) for link in page.links]
    return page.title, page.description, page.is_shell, page.images, anchors, language_of(main)


if __name__ == "__main__":
    import psutil

    cap = psutil.Process().memory_info().vms + MAX_EXTRA_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for seed in sys.argv[1:]:
        rng = random.Random(seed)
        read_whole(costly_markup(rng, rng.choice([30_000, 500_000, SIZE_LIMIT, SIZE_LIMIT])))
        print(seed, flush=True)

"""The made-up webs, as routes for `tests/loopback.py`. Each begins at start.test, and is the same on every run."""

import functools
import itertools
import random
import re

from tests.loopback import Reply, prose, robots

VOCABULARY = prose("vocabulary", 30_000).split()  # the commonest word first
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
_PARAGRAPHS = 5000  # that all articles draw on, so that serving one costs little
_MANY = 10**7  # more sites or pages than a crawl comes to

# The names on the sparse web are Finnish, so that no list of ours knows them.
_MENU = ("/", "/minusta", "/arkisto", "/yhteys", *(f"/aihe/{number}" for number in range(8)))
_HUB_PATHS = ("/kaverit", "/naapurit", "/muualla")
_HUB_SHARE = 0.25  # of sites, that have a hub page
_SITES_ON_A_HUB = 30
_DEAD_SHARE = 0.1
_GIANTS = 15


def words(rng, count):
    """Words with the frequencies of a natural language."""
    return " ".join(rng.choices(VOCABULARY, cum_weights=_ZIPF, k=count))


@functools.cache
def _paragraph(number):
    rng = random.Random(number)
    phrases = (
        f'<span class="t{rng.randrange(99)}" id="n{rng.randrange(10**6)}">{words(rng, 6)}</span>' for _ in range(10)
    )
    return f"<section><p>{' '.join(phrases)}</p></section>\n"


def _article(key, links, paragraphs=24):
    """By default about 25 KB, with 1,400 words."""
    rng = random.Random(key)
    body = "".join(_paragraph(rng.randrange(_PARAGRAPHS)) for _ in range(paragraphs))
    menu = "".join(f'<li><a href="{href}">{href.strip("/").rpartition("/")[2]}</a></li>' for href in links)
    title = words(rng, 5)
    return Reply(f"<!doctype html><html><title>{title}</title><body><h1>{title}</h1>{body}<nav><ul>{menu}</ul></nav>")


def _with_robots(page_for, wait=0.0):
    def routes(hit):
        reply = robots("Disallow: /private") if hit.path == "/robots.txt" else page_for(hit)
        reply.wait = wait
        return reply

    return routes


def dense(sites, pages_each, wait=0.0, paragraphs=24):
    """A finite web. Each page has about 70 links, nearly all to pages that a crawl has seen before."""

    def path(number):
        return f"/notes/{number}" if number else "/"

    def page_for(hit):
        if hit.host == "start.test":
            return _article("start", [f"//s{site}.test/" for site in range(sites)])
        rng = random.Random(hit.url)
        number = int(re.sub(r"\D", "", hit.path) or 0)
        menu = [path(other) for other in range(min(pages_each, 20))]
        # The pages of a site also form a tree, so that each can be reached.
        children = [path(child) for child in range(5 * number, 5 * number + 6) if child < pages_each]
        fragments = [f"{path(rng.randrange(pages_each))}#{fragment}" for fragment in range(18)]
        elsewhere = [f"//s{rng.randrange(sites)}.test{path(rng.randrange(pages_each))}" for _ in range(28)]
        return _article(hit.url, menu + children + fragments + elsewhere, paragraphs)

    return _with_robots(page_for, wait)


def sparse():
    """Millions of sites, some dead, and a few giants that all link to. Nearly all new sites are on hub pages."""
    return _with_robots(_sparse_page)


def _sparse_page(hit):
    rng = random.Random(hit.url)
    giants = [f"//giant{rng.randrange(_GIANTS)}.test/item/{rng.randrange(_MANY)}" for _ in range(3)]
    if "giant" in hit.host:
        return _article(hit.url, giants + [f"/item/{rng.randrange(_MANY)}" for _ in range(100)])
    own_links, hub = _layout_of(hit.host)
    if hit.path == hub or hit.url == "http://start.test/":
        new_sites = _SITES_ON_A_HUB
    else:
        chance_of_one = 0.3 if hit.path == "/" else 0.1
        new_sites = int(rng.random() < chance_of_one)
    return _article(hit.url, own_links + [_any_site(rng) for _ in range(new_sites)] + giants)


def _layout_of(host):
    """The links that each page of a site has to its others, and the path of its hub page, if it has one."""
    rng = random.Random(host)
    links = [*_MENU, *(f"/juttu/{rng.randrange(300)}" for _ in range(24))]
    hub = rng.choice(_HUB_PATHS) if rng.random() < _HUB_SHARE else None
    links.insert(rng.randrange(len(links)), hub or "/")
    return links, hub


def _any_site(rng):
    prefix = "dead" if rng.random() < _DEAD_SHARE else "s"  # the name server knows no name that begins with `dead`
    return f"//{prefix}{rng.randrange(_MANY)}.test/"

"""The simulated webs. Each begins at start.test, and is the same on every run."""

import functools
import itertools
import random
import re

from tests.loopback import Reply, prose, robots

VOCABULARY = prose("vocabulary", 30_000).split()
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def words(rng, count):
    return " ".join(rng.choices(VOCABULARY, cum_weights=_ZIPF, k=count))


@functools.cache
def _paragraph(number):
    rng = random.Random(number)
    phrases = (
        f'<span class="t{rng.randrange(99)}" id="n{rng.randrange(10**6)}">{words(rng, 6)}</span>' for _ in range(10)
    )
    return f"<section><p>{' '.join(phrases)}</p></section>\n"


def article(key, links, paragraphs=24, wait=0.0):
    """About 25 KB, with 1,400 words."""
    rng = random.Random(key)
    body = "".join(_paragraph(rng.randrange(5000)) for _ in range(paragraphs))
    menu = "".join(f'<li><a href="{href}">{href.strip("/").rpartition("/")[2]}</a></li>' for href in links)
    title = words(rng, 5)
    return Reply(
        f"<!doctype html><html><title>{title}</title><body><h1>{title}</h1>{body}<nav><ul>{menu}</ul></nav>", wait=wait
    )


def _with_robots(pages, wait=0.0):
    def routes(hit):
        reply = robots("Disallow: /private") if hit.path == "/robots.txt" else pages(hit)
        reply.wait = wait
        return reply

    return routes


def dense(sites, size, wait=0.0, paragraphs=24):
    """So many sites of so many pages, each with about 70 links, nearly all of them seen before."""

    def path(n):
        return f"/notes/{n}" if n else "/"

    def pages(hit):
        if hit.host == "start.test":
            return article("start", [f"//s{n}.test/" for n in range(sites)])
        rng, n = random.Random(hit.url), int(re.sub(r"\D", "", hit.path) or 0)
        own = [path(k) for k in range(min(size, 20))] + [path(k) for k in range(5 * n, 5 * n + 6) if k < size]
        own += [f"{path(rng.randrange(size))}#{k}" for k in range(18)]
        return article(
            hit.url, own + [f"//s{rng.randrange(sites)}.test{path(rng.randrange(size))}" for _ in range(28)], paragraphs
        )

    return _with_robots(pages, wait)


def sparse(paragraphs=24):
    """Millions of sites, some dead, and a few giants. New sites are nearly all on hub pages with unlisted names."""

    def pages(hit):
        rng, site = random.Random(hit.url), random.Random(hit.host)
        giants = [f"//giant{rng.randrange(15)}.test/item/{rng.randrange(10**7)}" for _ in range(3)]
        if "giant" in hit.host:
            return article(hit.url, giants + [f"/item/{rng.randrange(10**7)}" for _ in range(100)], paragraphs)
        links = ["/", "/minusta", "/arkisto", "/yhteys", *(f"/aihe/{n}" for n in range(8))]
        links += [f"/juttu/{site.randrange(300)}" for _ in range(24)]
        hub = site.choice(["/kaverit", "/naapurit", "/muualla"]) if site.random() < 0.25 else None
        links.insert(site.randrange(len(links)), hub or "/")
        count = (
            30
            if hit.path == hub or hit.url == "http://start.test/"
            else rng.random() < (0.3 if hit.path == "/" else 0.1)
        )
        others = [f"//{'dead' if rng.random() < 0.1 else 's'}{rng.randrange(10**7)}.test/" for _ in range(count)]
        return article(hit.url, links + others + giants, paragraphs)

    return _with_robots(pages)

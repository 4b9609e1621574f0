import random
import re

import pytest

from tests.loopback import Reply, page, prose, redirect


def number(hit):
    return int((re.findall(r"\d+", hit.path) or [0])[-1])


def facets(hit):
    chosen = hit.path.partition("?")[2]
    options = [f"{name}={value}" for name in "abcdefgh" if f"{name}=" not in chosen for value in "xyz"]
    return page(*(f"/shop?{chosen}{'&' * bool(chosen)}{option}" for option in options), text=prose(chosen))


def months(hit):
    year, month = map(int, re.findall(r"\d+", hit.path) or (2027, 1))
    name = prose(month, 1)
    return page(f"/{year + month // 12}/{month % 12 + 1:02}/", title=f"{name} {year}", text=f"Nothing in {name} {year}")


TRAPS = {
    "relative links": lambda hit: page("docs/", "faq/", text="Help"),
    "relative links with new prose": lambda hit: page("docs/", "faq/", title=hit.path),
    "growing query": lambda hit: page(hit.path + ("&x=1" if "?" in hit.path else "?x=1"), text="Results"),
    "calendar": lambda hit: page(f"/v?m={number(hit) + 1}", title="Diary", text=f"Nothing on in {number(hit)}"),
    "calendar with month names": months,
    "facets with new prose": facets,
    "session ids": lambda hit: page(*(f"/{n}?sid={random.getrandbits(128):032x}" for n in "abc")),
    "session ids by another name": lambda hit: page(*(f"/{n}?k={random.getrandbits(64):x}" for n in "abc"), text="Hi"),
    "wildcard hosts": lambda hit: page(
        *(f"http://{prose((hit.host, n), 1)}.trap.test/" for n in range(20)), text=hit.host
    ),
    "redirect loop": lambda hit: redirect("/b" if hit.path == "/a" else "/a"),
    "redirect chain": lambda hit: redirect(f"/{number(hit) + 1}"),
}


def chain(size, url_of, page_of):
    return lambda hit: page_of(number(hit), *([url_of(number(hit) + 1)] if number(hit) + 1 < size else []))


def archive_of_titles(hit):
    if hit.path.startswith("/post"):
        return page(title=hit.path)
    onward = [f"/2020/01/page/{number(hit) + 1}"] if number(hit) < 99 else []
    return page(*onward, f"/post/{number(hit)}", title="Archive", text="")


HONEST = {
    "pagination": (
        300,
        chain(300, "/blog?page={}".format, lambda n, *links: page(*links, title="Blog", text=prose(n))),
    ),
    "numbered pages with no prose": (
        300,
        chain(300, "/p/{}".format, lambda n, *links: page(*links, title=f"Page {n}", text="")),
    ),
    "gallery": (200, chain(200, "/photo?id={}".format, lambda n, *links: page(*links, text=f'<img src="/i/{n}.jpg">'))),
    "forum": (
        341,
        lambda hit: page(
            *(f"/t.php?f=1&t={4 * number(hit) + k}" for k in range(1, 5) if number(hit) < 85), text=prose(hit.path)
        ),
    ),
    "archive of bare links": (200, archive_of_titles),
    "index of identical pages": (
        151,
        lambda hit: page(*(f"/{n}" for n in range(150))) if hit.path == "/" else Reply("<p>Soon"),
    ),
}


@pytest.mark.parametrize("kind", TRAPS)
def test_a_trap_is_left(simulate, kind):
    crawl = simulate(lambda hit: TRAPS[kind](hit) if hit.path != "/robots.txt" else None, 500, seed="http://trap.test/")
    assert len(crawl.hits) <= 60


@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_site_is_read_in_full(simulate, kind):
    size, site = HONEST[kind]
    assert len(set(simulate({"start.test": site}).pages())) == size


def test_a_calendar_costs_the_rest_of_its_site_nothing(simulate):
    def site(hit):
        if hit.path == "/":
            return page("/v?m=1", "/blog?page=1")
        return (TRAPS["calendar"] if hit.path.startswith("/v") else HONEST["pagination"][1])(hit)

    crawl = simulate({"start.test": site})
    assert sum("/blog" in url for url in crawl.pages()) == 299
    assert sum("/v?" in url for url in crawl.pages()) < 60
    assert "trap: nothing new" in crawl.reasons().values()


def test_pages_told_apart_only_by_a_number_in_the_title_do_not_go_on_for_ever(simulate):
    endless = chain(10**9, "/p/{}".format, lambda n, *links: page(*links, title=f"Page {n}", text=""))
    assert 800 < len(simulate({"start.test": endless}, requests=1500).pages()) < 1100


def test_a_log_of_numbers_is_read_whole_and_a_calendar_with_request_ids_is_left(simulate):
    rng = random.Random(0)

    def entry(n, *links):
        return page(*links, title="Log", text=f"Day {n}: {rng.randrange(30)} degrees, {rng.randrange(9)} mm")

    def empty(n, *links):
        return page(*links, title=f"Month {n}", text=f"Nothing planned. Request {rng.getrandbits(64):x}")

    url = "/?week={}".format
    assert len(simulate({"start.test": chain(366, url, entry)}, scope="site").pages()) == 366
    assert len(simulate({"start.test": chain(366, url, empty)}, scope="site").hits) < 40

import random
from collections import Counter

import pytest

from tests.loopback import page, prose, redirect


def numbered_site(size, tag=""):
    return lambda hit: page(*(f"/p/{n}" for n in range(size)), title=tag + hit.url)


def chain_of_sites():
    inner = [f"/p/{n}" for n in range(10)]
    routes = {"start.test": lambda hit: page(*inner, "http://s0.test/", title=hit.url)}
    routes |= {
        f"s{n}.test": lambda hit, n=n: page(*inner, f"http://s{min(n + 1, 9)}.test/", title=hit.url) for n in range(10)
    }
    return routes


def test_a_site_never_seen_comes_before_another_page_of_a_known_one(simulate):
    pages = simulate(chain_of_sites(), settings={"CONCURRENT_REQUESTS": 1}).pages()
    assert pages[:11] == ["http://start.test/"] + [f"http://s{n}.test/" for n in range(10)]
    assert len(pages) == len(set(pages)) == 121


def test_it_is_the_priority_middleware_that_puts_new_sites_first(simulate):
    switched_off = {"squicrawl.middlewares.priority.DomainRootPriorityMiddleware": None}
    pages = simulate(chain_of_sites(), settings={"CONCURRENT_REQUESTS": 1, "SPIDER_MIDDLEWARES": switched_off}).pages()
    assert pages.index("http://s9.test/") > 11
    assert len(pages) == 121


def test_known_sites_take_turns(simulate):
    routes = {"start.test/": page("http://a.test/", "http://b.test/", "http://c.test/")}
    routes |= {host: numbered_site(60) for host in ("a.test", "b.test", "c.test")}
    pages = simulate(routes, settings={"CONCURRENT_REQUESTS": 1}).pages()
    shares = Counter(url.split("/")[2] for url in pages[1:46])
    assert max(shares.values()) - min(shares.values()) <= 3


def hidden_hubs(salt, name_of):
    """New sites are named only on one page of a quarter of the sites."""

    def routes(hit):
        if hit.path == "/robots.txt":
            return None
        site, here = random.Random(f"{salt}{hit.host}"), random.Random(f"{salt}{hit.url}")
        hub = name_of(site) if site.random() < 0.25 else None
        links = [(f"/{word}", word) for word in ("tietoa", "arkisto", "yhteys", "kuvat")]
        links += [(f"/juttu/{site.randrange(500)}", prose(n, 3)) for n in range(20)]
        if hub:
            links.insert(site.randrange(len(links)), (f"/{hub}", hub))
        count = 30 if hit.host == "start.test" or hit.path == f"/{hub}" else here.random() < 0.1
        return page(*links, *(f"http://s{here.randrange(10**7)}.test/" for _ in range(count)), title=hit.url)

    return routes


@pytest.mark.parametrize("salt", "ab")
@pytest.mark.parametrize(
    "name_of",
    [lambda site: site.choice(["kaverit", "naapurit"]), lambda site: prose(site.random(), 1)],
    ids=["few names", "a name each"],
)
def test_hub_pages_are_learnt_whatever_they_are_called(simulate, salt, name_of):
    crawl = simulate(hidden_hubs(salt, name_of), requests=2000)
    assert len(crawl.sites()) / 2000 > 0.4


def honest_world(hit):
    if hit.path != "/robots.txt":
        return page(*(f"/p/{n}" for n in range(200)), title=hit.url)
    return None


def test_a_site_that_mints_domains_does_not_own_the_crawl(simulate):
    def routes(hit):
        if hit.host == "start.test":
            return page("http://mint.test/", *(f"http://honest{n}.test/" for n in range(10)))
        if hit.host == "mint.test":
            key = prose(hit.path, 1)
            return page(*(f"http://{key}{n}.test/" for n in range(50)), f"/{key}a", f"/{key}b")
        return honest_world(hit) if hit.host.startswith("honest") else page(title=hit.url)

    crawl = simulate(routes, requests=2500)
    assert sum(hit.host.startswith("honest") for hit in crawl.hits) > 1400


def test_a_maze_gets_an_ever_smaller_share(simulate):
    def routes(hit):
        if hit.path == "/robots.txt":
            return None
        if hit.host == "maze.test":
            return page(*(f"/{prose((hit.path, n), 1)}" for n in range(5)))
        here = random.Random(hit.url)
        others = [f"http://s{here.randrange(10**6)}.test/" for _ in range(here.random() < 0.3)]
        return page(
            "http://maze.test/" if hit.host == "start.test" else "/",
            *(f"/p/{n}" for n in range(30)),
            *others,
            title=hit.url,
        )

    hits = simulate(routes, requests=2000).hits
    early, late = (sum(hit.host == "maze.test" for hit in part) / len(part) for part in (hits[:100], hits[1000:]))
    assert late < min(early, 0.02)


def test_work_over_budget_is_put_off_and_never_dropped(simulate):
    assert len(simulate({"start.test": numbered_site(700)}, scope="site").pages()) == 701


def test_platform_blogs_are_sites_and_a_farm_is_one(simulate):
    hosts = ["a.wordpress.com", "b.wordpress.com", "a.farm.test", "b.farm.test"]
    crawl = simulate(
        {"start.test/": page(*(f"http://{host}/" for host in hosts))} | {f"{host}/": page(title=host) for host in hosts}
    )
    assert {item["root"] for item in crawl.items} == {"start.test", "a.wordpress.com", "b.wordpress.com", "farm.test"}


def test_twins_and_tracking_cause_no_repeat_visit(simulate):
    forms = ["http://a.test/x", "https://a.test/x", "http://www.a.test/x", "http://a.test/x?utm_source=z#top"]
    assert simulate({"start.test/": page(*forms), "a.test/x": page()}).pages() == [
        "http://start.test/",
        "http://a.test/x",
    ]


def test_a_redirect_to_a_twin_is_followed(simulate):
    crawl = simulate(
        {
            "start.test/": redirect("http://www.start.test/", 301),
            "www.start.test/": page("/", "/a"),
            "www.start.test/a": page(),
        }
    )
    assert [(item["url"], item["indexed"], item["depth"]) for item in crawl.items] == [
        ("http://start.test/", False, 0),
        ("http://www.start.test/", True, 0),
        ("http://www.start.test/a", True, 1),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_depth_is_the_shortest_way_whatever_the_order(simulate, db, seed):
    rng = random.Random(seed)
    urls = ["http://start.test/"] + [f"http://s{rng.randrange(12)}.test/{prose(n, 1)}" for n in range(150)]
    links = {url: rng.sample(urls, 3) for url in urls}
    routes = {url[7:]: page(*to, title=url, wait=rng.choice([0.01, 0.1, 3])) for url, to in links.items()}
    near = {urls[0]}
    for _ in range(4):
        near |= {to for url in near for to in links[url]}
    crawl = simulate(routes, depth="4", db=db)
    assert sorted(crawl.pages()) == sorted(near)
    assert crawl.figures()["pages"] == len(near)
    assert crawl.figures()["queued"] == 0


def first_of(pages, *paths):
    return next(path for url in pages for path in paths if url.endswith(path))


def test_a_hub_word_is_the_first_guess(simulate):
    others = [f"/{prose(n, 1)}" for n in range(30)]
    assert simulate({"start.test/": page(*others, "/blogroll")}).pages()[1] == "http://start.test/blogroll"


def test_what_was_learnt_is_kept_for_the_next_run(simulate, db):
    others = [f"/{prose(n, 1)}" for n in range(12)]
    routes = {
        "start.test/": page("http://a.test/"),
        "a.test/": page("/kaverit"),
        "a.test/kaverit": page(*(f"http://s{n}.test/" for n in range(20))),
        "s7.test/": page(*others[:6], "/kaverit", *others[6:]),
    }
    options = {"db": db, "settings": {"CONCURRENT_REQUESTS": 1}}
    assert simulate(routes, max_pages="3", **options).pages()[-1] == "http://a.test/kaverit"
    assert first_of(simulate(routes, **options).pages(), "/kaverit", *others) == "/kaverit"


def test_lines_of_discovery_take_turns(simulate):
    routes = {
        "start.test/": page("http://many.test/", "http://few.test/"),
        "many.test/": page(*(f"http://m{n}.test/" for n in range(80))),
        "few.test/": page(*(f"http://f{n}.test/" for n in range(3)), wait=0.03),
    }
    pages = simulate(routes, settings={"CONCURRENT_REQUESTS": 2}).pages()
    assert max(pages.index(f"http://f{n}.test/") for n in range(3)) < 30


def test_known_sites_get_a_share_of_a_long_run_of_new_ones(simulate):
    def routes(hit):
        if hit.path == "/":
            onward = (f"http://{prose((hit.host, n), 2).replace(' ', '')}.test/" for n in range(3))
            return page("/inner", *onward, text="")
        return None

    pages = simulate(routes, requests=2000).pages()
    assert 10 < sum(url.endswith("/inner") for url in pages[600:]) < 40

"""`order=near`."""

import random
from collections import Counter

import pytest
from scrapy import Request

from squicrawl.spiders.links import LinksSpider
from tests import topics
from tests.graph import Simulation, together
from tests.loopback import page, prose, redirect

SEEDS = " ".join(f"http://m{n}.test/" for n in range(4))


def urls(kind, numbers):
    return [f"http://{kind}{n}.test/" for n in numbers]


def community(members=40, shops=600, inner=0, roll="/"):
    """Members link to each other, to a giant and to many shops. Shops link to the giant, which links to all kinds."""

    def routes(hit):
        if hit.path == "/robots.txt":
            return None
        rng, links = random.Random(hit.host), [f"/p/{n}" for n in range(inner)]
        if hit.host == "giant.test":
            links += urls("m", range(4)) + urls("advert", range(12))
        elif hit.host == "start.test":
            links += urls("m", range(12))
        elif hit.path != roll:
            links += [roll]
        elif hit.host.startswith("m"):
            links += urls("shop", rng.sample(range(shops), 12)) + urls("m", rng.sample(range(members), 5))
        else:
            links += urls("shop", rng.sample(range(shops), 4))
        return page(*links, "http://giant.test/", title=hit.url)

    return routes


def count(kind, hosts):
    return sum(host.startswith(kind) for host in hosts)


def nearness(crawl):
    return dict(crawl.query("select root, nearness from sites where nearness is not null"))


def near_sites(crawl):
    return {root for root, value in nearness(crawl).items() if value >= 0.5}


def test_links_alone_find_a_community_and_a_giant_passes_nothing_on(simulate):
    near, new = (simulate(community(), 300, SEEDS, order=order) for order in ("near", "new"))
    assert count("m", near.sites()) >= 24 >= 3 * count("m", new.sites())
    assert count("m", near_sites(near)) >= 20
    assert count("shop", near_sites(near)) == 0
    assert "giant.test" in near.sites()
    assert count("advert", near.sites()) == 0
    assert nearness(near)["giant.test"] < 0.5
    assert all(0 <= value <= 1 for value in nearness(near).values())
    assert nearness(near)["m0.test"] == 1
    assert not nearness(new)


def test_a_seed_that_only_lists_the_community_will_do(simulate):
    crawl = simulate(community(), 300, order="near")
    assert count("m", near_sites(crawl)) >= 20
    assert count("shop", near_sites(crawl)) == 0


def test_links_on_an_inner_page_are_looked_for(simulate):
    assert count("m", near_sites(simulate(community(inner=4, roll="/kaverit"), 400, SEEDS, order="near"))) >= 14


def test_text_finds_a_topic_that_links_only_hint_at(simulate):
    web, options = topics.topics(loyalty=0.35), {"requests": 800, "seed": topics.seeds(), "order": "near"}
    read, unread = (simulate(web, text=text, **options) for text in "10")
    on_topic = [{host for host in crawl.sites() if topics.topic_of(host) == 0} for crawl in (read, unread)]
    assert len(on_topic[0]) > 1.5 * len(on_topic[1])
    assert len(near_sites(read) ^ on_topic[0]) < len(on_topic[0]) / 10


def test_only_near_sites_get_all_their_pages(simulate):
    crawl = simulate(community(12, 30, inner=9), seed=SEEDS, order="near", site_pages="6")
    pages = Counter(url.split("/")[2] for url in crawl.pages())
    assert {pages[root] for root in pages if root.startswith("m")} == {6}
    assert {pages[root] for root in pages if root.startswith(("shop", "advert"))} == {2}
    assert crawl.figures()["queued"] == 0


def test_a_site_that_proves_near_late_gets_the_pages_that_were_left(simulate):
    inner = [f"/p/{n}" for n in range(9)]
    routes = {
        "m0.test/": page(*urls("m", [1]), "http://late.test/", "http://slow.test/"),
        "m1.test/": page(*urls("m", [0])),
        "late.test": lambda hit: page(*inner, "http://slow.test/", title=hit.url),
        "slow.test/": page(*urls("m", [0, 1]), wait=20),
    } | {f"m{n}.test/": page(*urls("m", [0, 1])) for n in range(2, 12)}
    crawl = simulate(routes, seed=" ".join(urls("m", range(12))), order="near", site_pages="5")
    waited = [hit.time > crawl.hits[0].time + 20 for hit in crawl.requests_to("late.test") if hit.path != "/robots.txt"]
    assert waited == [False] * 2 + [True] * 3


def test_the_votes_for_a_moved_site_go_to_its_new_address(simulate):
    routes = {
        f"m{n}.test/": page("http://old.test/", *urls("m", range(4)), *urls("shop", range(50 * n, 50 * n + 50)))
        for n in range(4)
    } | {"old.test/": redirect("http://moved.test/", 301)}
    assert "http://moved.test/" in simulate(routes, 100, SEEDS, order="near").pages()


def test_a_users_own_requests_are_ranked_too(simulate):
    class Hidden(LinksSpider):
        rules = ()

        def parse_start_url(self, response, **_):
            yield from self.follow_all(response)

        def follow_all(self, response):
            yield from (Request(url, self.follow_all) for url in response.css("p::text").get().split())
            if "m0." in response.url:
                yield Request("http://urgent.test/", self.follow_all, priority=5)

    web = community()

    def routes(hit):
        linked = web(hit)
        return linked and page(text=" ".join(part for part in linked.body.split('"') if part.startswith("http")))

    crawl = simulate(routes, 300, SEEDS, spider=Hidden, order="near", settings={"CONCURRENT_REQUESTS": 1})
    assert count("m", crawl.sites()) >= 22
    assert "http://urgent.test/" in crawl.pages()[:6]


def test_slow_sites_do_not_hold_up_the_rest(simulate):
    routes = {"start.test/": page(*urls("s", range(64)))} | {f"s{n}.test/": page(wait=25) for n in range(64)}
    hits = simulate(routes, order="near", settings={"CONCURRENT_REQUESTS": 100}).hits
    assert hits[-1].time - hits[0].time < 20
    assert len(hits) == 130


def test_it_resumes_after_a_kill(simulate, db):
    first = simulate(community(), seed=SEEDS, db=db, order="near", kill_after=60)
    second = simulate(community(), 240, SEEDS, db=db, order="near")
    assert count("m", first.sites() | second.sites()) >= 22
    assert count("shop", near_sites(second)) == 0


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_workers_share_what_they_learn(clock, db):
    options = {"seed": SEEDS, "order": "near", "requests": 160, "settings": {"DOWNLOAD_DELAY": 0.3}}
    workers = together(*(Simulation(community(), clock, db, **options) for _ in range(2)))
    members = [count("m", worker.sites()) for worker in workers]
    assert sum(members) >= 22
    assert min(members) >= 5


def test_a_crawl_may_change_its_order(simulate, db):
    first = simulate(community(), 100, SEEDS, db=db)
    second = simulate(community(), 200, SEEDS, db=db, order="near")
    assert count("m", first.sites() | second.sites()) >= 20
    assert not set(first.pages()) & set(second.pages())


def test_a_crawl_that_turns_to_new_sites_leaves_inner_pages_for_later(simulate, db):
    simulate(community(inner=9), 40, SEEDS, db=db, order="near")
    assert all(url.endswith(".test/") for url in simulate(community(inner=9), 60, SEEDS, db=db).pages())


def test_a_site_that_becomes_a_seed_is_near(simulate, db):
    routes = {f"s{n}.test/": page(*urls("s", [n + 1]), text=prose(n)) for n in range(3)}
    options = {"db": db, "crawl": "mine", "order": "near"}
    assert nearness(simulate(routes, seed="http://s0.test/", **options))["s2.test"] < 0.5
    assert nearness(simulate(routes, seed="http://s0.test/ http://s2.test/", **options))["s2.test"] == 1


def test_a_seed_that_is_taken_off_the_list_is_judged_like_any_site(simulate, db):
    options = {"db": db, "crawl": "mine", "order": "near"}
    simulate(community(12, 30), seed=f"{SEEDS} http://shop1.test/", **options)
    crawl = simulate(community(12, 30), seed=SEEDS, **options)
    assert count("shop", near_sites(crawl)) == 0
    assert (
        count("shop", [root for (root,) in crawl.query("select root from queues, sites where id = site and is_near")])
        == 0
    )


def test_the_last_pages_of_a_run_that_is_stopped_are_reviewed(simulate):
    crawl = simulate(community(), 420, SEEDS, order="near")
    assert crawl.query("select pending from nearness_reviews") == [(0,)]


def test_a_former_seed_that_is_read_by_a_link_is_no_seed(simulate, db):
    routes = {"a.test/": page("http://b.test/"), "b.test/": page()}
    options = {"db": db, "crawl": "mine", "order": "near"}
    simulate(routes, 1, "http://a.test/ http://b.test/", **options)
    assert nearness(simulate(routes, seed="http://a.test/", **options))["b.test"] < 0.5

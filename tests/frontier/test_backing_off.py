from collections import Counter
from itertools import pairwise
from string import ascii_lowercase

import pytest

from tests.cli import only_on, until
from tests.graph import Simulation, together
from tests.loopback import Reply, in_turn, page, redirect, robots

POLITE = {"DOWNLOAD_DELAY": 1}
HOUR = 3600


def hub(hosts, *more):
    return {"start.test/": page(*(f"http://{host}/" for host in hosts), *more)}


def on_shared_address(crawl):
    return [hit for hit in crawl.hits if hit.host.startswith(("shared", "www.shared"))]


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1"}])
def test_a_site_that_refuses_everything_is_left_for_hours(simulate, clock, db, headers):
    links = [f"http://wall.test/{letter}/" for letter in "abcdefghijklmnopqrstuvwxyz"]
    routes = {"start.test/": page(*links), "wall.test": Reply(status=403, headers=headers)}
    asked = []
    for hours in (0, 5, 2):
        clock.now += hours * HOUR
        asked.append(sum("wall" in url for url in simulate(routes, db=db).pages()))
    assert asked == [5, 0, 1]


def test_a_members_area_does_not_cost_a_site_its_open_pages(simulate):
    closed, opened = ([f"/{folder}/{letter}" for letter in "abcdefghij"] for folder in ("members", "notes"))

    def site(hit):
        return Reply(status=403) if "members" in hit.path else page(*closed, *opened, title=hit.path)

    assert sum("notes" in url for url in simulate({"start.test": site}).pages()) == len(opened)


@pytest.mark.parametrize("robots_txt", [Reply(status=429), Reply(status=404), robots("Disallow: /x")])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_an_address_whose_sites_answer_429_gets_a_rest(simulate, db, robots_txt, concurrency):
    blogs = [f"shared{n}.test" for n in range(60)]
    routes = hub(blogs, "http://other.test/") | {"other.test": page()}
    routes |= {host: Reply(status=429) for host in blogs} | {f"{host}/robots.txt": robots_txt for host in blogs}
    settings = POLITE | {"CONCURRENT_REQUESTS": concurrency}
    first = simulate(routes, db=db, settings=settings)
    refused = [hit for hit in on_shared_address(first) if hit.path == "/" or robots_txt.status == 429]
    assert len(refused) <= 6
    assert "http://other.test/" in first.pages()
    assert not on_shared_address(simulate(routes, db=db, settings=settings))


def test_redirects_and_robots_txt_do_not_hide_that_an_address_is_overloaded(simulate):
    def chain(hit):
        return redirect("/home") if hit.path == "/" else Reply(status=429)

    def feeder(hit):
        number = len(hit.path)
        return page(f"http://shared{number}.test/", f"/{ascii_lowercase[:number]}", title=hit.path)

    routes = {f"shared{n}.test": chain for n in range(30)} | {"start.test": feeder}
    crawl = simulate(routes, settings=POLITE | {"RETRY_ENABLED": False})
    assert 3 <= sum(url.endswith("/home") for url in crawl.pages()) <= 5


def test_two_runs_take_turns_at_one_address(clock, tmp_path):
    db, seeds = str(tmp_path / "sites.db"), [[f"http://shared{name}{n}.test/" for n in range(15)] for name in "ab"]
    runs = together(*(Simulation(lambda hit: page(), clock, db, seed=" ".join(s), settings=POLITE) for s in seeds))
    assert [len(run.hits) for run in runs] == [30, 30]
    assert runs[1].hits[5].time < runs[0].hits[-1].time
    assert runs[0].hits[5].time < runs[1].hits[-1].time
    times = sorted(hit.time for run in runs for hit in run.hits)
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.1


def test_a_few_sites_that_answer_429_do_not_stop_their_neighbours(simulate):
    blogs = [f"shared{n}.test" for n in range(60)]
    routes = hub(blogs) | {host: page(title=host) for host in blogs} | dict.fromkeys(blogs[::15], Reply(status=429))
    crawl = simulate(routes, settings=POLITE)
    assert sum(item["indexed"] for item in crawl.items) == 1 + 56


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
def test_sites_that_keep_stalling_leave_most_slots_to_the_others(simulate, clock, path):
    began, hosts = clock.now, [f"{'good' if n % 5 else 'stalls'}{n}.test" for n in range(200)]
    routes = hub(hosts) | {host: page(title=host) for host in hosts}
    crawl = simulate(routes | {host + path: Reply(status=504, wait=30) for host in hosts[::5]})
    first_tries = 40 * 30 / 8
    assert max(hit.time for hit in crawl.hits if "good" in hit.host) - began < 2 * first_tries
    assert all(sum(hit.path == path for hit in crawl.requests_to(host)) >= 3 for host in hosts[::5])


def test_backoff_is_kept_for_more_sites_than_memory_holds(simulate):
    hosts = [f"s{n}.test" for n in range(300)]
    crawl = simulate(hub(hosts) | {f"{host}/robots.txt": Reply(status=503) for host in hosts})
    assert Counter(hit.host for hit in crawl.hits) == dict.fromkeys(hosts, 5) | {"start.test": 2}
    waits = [later.time - earlier.time for earlier, later in pairwise(crawl.requests_to("s7.test"))]
    assert all(waited >= least for waited, least in zip(waits, (2, 6, 18, 54), strict=True))


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_crowded_address_keeps_its_pace_and_starves_no_other_site(simulate, clock, db, is_resumed):
    blogs = [f"shared{n}.test" for n in range(100)]
    routes = hub(blogs, "http://other.test/") | {host: page(title=host) for host in blogs}
    routes |= {f"{host}/robots.txt": redirect(f"http://shared0-cdn.{host}/robots.txt") for host in blogs}
    routes["other.test"] = lambda hit: page(*(f"/{letter}" for letter in "abcdefghijklmnopqrst"), title=hit.path)
    if is_resumed:
        simulate(routes, requests=20, db=db, settings=POLITE)
        clock.now += 70
    crawl = simulate(routes, db=db, settings=POLITE)
    shared, other = ([hit.time for hit in hits] for hits in (on_shared_address(crawl), crawl.requests_to("other.test")))
    assert min(later - earlier for earlier, later in pairwise(shared)) >= 0.1
    assert shared[-1] - shared[0] < len(shared) * 0.15
    assert max(later - earlier for earlier, later in pairwise(other)) < 2


def test_a_line_that_falls_behind_at_an_address_takes_no_slots_from_others(simulate, monkeypatch):
    monkeypatch.setattr("squicrawl.engine.transfers._TIMER_STEP", 0.02)  # as on a busy machine
    blogs = [f"shared{n}.test" for n in range(300)]
    routes = hub(blogs, "http://other.test/") | {host: page(title=host) for host in blogs}
    routes["other.test"] = lambda hit: page(*(f"/{letter}{letter * n}" for letter in "abc" for n in range(20)))
    crawl = simulate(routes, settings=POLITE)
    other = [hit.time for hit in crawl.requests_to("other.test")]
    assert len(on_shared_address(crawl)) == 600
    assert len(other) > 20
    assert max(later - earlier for earlier, later in pairwise(other)) < 2


@pytest.mark.parametrize(("codes", "tries"), [("429,503", 3), ("503", 1)])
def test_only_the_listed_statuses_are_tried_again(simulate, codes, tries):
    routes = {"start.test/": page("/busy"), "start.test/busy": Reply(status=429)}
    assert simulate(routes, settings={"RETRY_HTTP_CODES": codes}).pages().count("http://start.test/busy") == tries


def test_our_name_within_a_browsers_is_obeyed(simulate):
    rules = Reply("User-agent: MyBot\nDissallow: /no\nCrawl delay: 7\n", type="text/plain")
    routes = {"start.test/robots.txt": rules, "start.test": page("/no", "/yes")}
    crawl = simulate(routes, settings={"USER_AGENT": "Mozilla/5.0 (compatible; MyBot/1.0)"})
    assert [hit.path for hit in crawl.hits] == ["/robots.txt", "/", "/yes"]
    assert crawl.hits[2].time - crawl.hits[1].time >= 7


def test_a_link_that_acts_is_skipped_with_a_reason(simulate):
    crawl = simulate({"start.test/": page("/?add-to-cart=5", "/unsubscribe?u=7", "/?action=logout")})
    assert crawl.pages() == ["http://start.test/"]
    assert list(crawl.reasons().values()).count("a link that acts") == 3


def test_a_wait_that_robots_txt_asks_for_is_kept(simulate):
    busy = Reply(status=503, headers={"Retry-After": "90"})
    crawl = simulate({"start.test/robots.txt": in_turn(busy, robots("")), "start.test": page()})
    assert crawl.hits[1].time - crawl.hits[0].time >= 90
    assert crawl.pages() == ["http://start.test/"]


def test_rules_that_memory_has_let_go_still_hold_and_are_not_fetched_again(simulate, monkeypatch):
    monkeypatch.setattr("squicrawl.frontier.robots.MAX_CACHED_BYTES", 10_000)
    hosts = [f"s{n}.test" for n in range(20)]
    routes = hub(hosts) | {host: page("/yes", "/no") for host in hosts}
    crawl = simulate(routes | {f"{host}/robots.txt": robots("Disallow: /no") for host in hosts}, settings=POLITE)
    assert Counter(hit.path for hit in crawl.hits) == {"/robots.txt": 21, "/": 21, "/yes": 20}
    assert len(crawl.crawler.spider._run.frontier.robots._cached) <= 2


@only_on("sqlite")
def test_a_crowded_address_is_not_connected_to_before_its_turn(cli, web):
    web.routes = hub(f"shared{n}.test" for n in range(200))
    cli.start(seed="http://start.test/", delay=2)
    until(lambda: len(web.hits) > 5)
    assert web.connections <= len(web.hits) + 1

import asyncio
from itertools import pairwise

import pytest

from squicrawl.net.responses import retry_after
from tests.loopback import Reply, in_turn, page, prose, redirect, robots


def gaps(hits):
    return [later.time - earlier.time for earlier, later in pairwise(hits)]


def test_a_slow_site_holds_up_no_other(simulate):
    quick = [f"http://q{n}.test/" for n in range(50)]
    routes = {
        "start.test": page(*(f"/{n}" for n in range(500)), *quick),
        "start.test/robots.txt": robots("Crawl-delay: 10"),
    }
    crawl = simulate(routes | {url[7:]: page() for url in quick}, requests=110, settings={"DOWNLOAD_DELAY": 1})
    third = [at for at, url in enumerate(crawl.pages()) if "start" in url][2]
    assert set(quick) <= set(crawl.pages()[:third])
    assert min(gaps(crawl.requests_to("start.test"))) >= 10


def test_a_farm_of_subdomains_has_one_delay(simulate):
    def farm(hit):
        return page(*(f"http://{prose((hit.host, n), 1)}.farm.test/" for n in range(20))) if hit.path == "/" else None

    crawl = simulate(farm, requests=40, seed="http://a.farm.test/", settings={"DOWNLOAD_DELAY": 1})
    assert min(gaps(crawl.hits)) >= 1
    assert crawl.figures()["sites_found"] == 1


def test_robots_txt_that_fails_allows_nothing_until_it_answers(simulate):
    replies = in_turn(Reply(status=503), Reply(status=503), robots("Disallow: /x"))
    crawl = simulate({"start.test/robots.txt": replies, "start.test": page("/x", "/y")})
    assert [hit.path for hit in crawl.hits] == ["/robots.txt"] * 3 + ["/", "/y"]
    assert 2 <= gaps(crawl.hits)[0] < gaps(crawl.hits)[1]
    assert crawl.reasons()["http://start.test/x"] == "forbidden by robots.txt"


def test_one_broken_host_does_not_stall_its_site(simulate):
    routes = {"start.test/": page(*(f"http://bad.start.test/{n}" for n in range(40)), "/p/1"), "start.test/p/1": page()}
    crawl = simulate(routes | {"bad.start.test/robots.txt": Reply(status=500)})
    assert crawl.pages() == ["http://start.test/", "http://start.test/p/1"]
    assert crawl.figures()["queued"] == 40


def test_a_redirect_to_a_forbidden_page_is_not_followed(simulate):
    crawl = simulate({"start.test/robots.txt": robots("Disallow: /x"), "start.test/": redirect("/x")})
    assert crawl.pages() == ["http://start.test/"]


def test_robots_txt_is_read_again_after_a_day(simulate, clock, db):
    for hours, reads in ((0, 1), (23, 0), (2, 1)):
        clock.now += hours * 3600
        assert len(simulate({"start.test/": page()}, db=db).hits) == 1 + reads


def test_retry_after_outlasts_a_restart(simulate, clock, db):
    busy = in_turn(Reply(status=429, headers={"Retry-After": "20"}), page())
    routes = {"start.test/": page("http://busy.test/", "/a", "/b"), "busy.test/": busy, "start.test": page(wait=1)}
    first = simulate(routes, requests=5, db=db)
    second = simulate(routes, db=db)
    assert second.requests_to("busy.test")[0].time - first.requests_to("busy.test")[-1].time >= 20
    assert second.hits[0].host == "start.test"


def test_a_long_wait_is_put_off_and_ends_the_run(simulate, clock):
    began = clock.now
    crawl = simulate({"start.test/robots.txt": robots("Crawl-delay: 86400"), "start.test": page()})
    assert crawl.pages() == []
    assert crawl.figures()["queued"] == 1
    assert clock.now - began < 5


def test_daily_runs_get_through_a_site_with_a_long_crawl_delay(simulate, clock, db):
    routes = {"start.test/robots.txt": robots("Crawl-delay: 600"), "start.test": page("/a", "/b")}
    pages = []
    for _ in range(8):
        pages += simulate(routes, db=db).pages()
        clock.now += 86_410
    assert sorted(pages[:3]) == [f"http://start.test/{path}" for path in ("", "a", "b")]
    assert pages[3] == "http://start.test/"


@pytest.mark.parametrize("jump", [-86_400, 86_400])
def test_waits_hold_when_the_clock_jumps(simulate, clock, tmp_path, jump):
    def busy(hit):
        asyncio.get_running_loop().call_later(1, setattr, clock, "wall_offset", clock.wall_offset + jump)
        return Reply(status=503, headers={"Retry-After": "60"})

    routes = {"start.test/": busy, "b.test/": page("/more", wait=3)}
    options = {"seed": "http://start.test/ http://b.test/", "db": str(tmp_path / "sites.db")}
    first = simulate(routes, requests=5, **options)
    second = simulate(routes | {"start.test/": page()}, **options)
    assert 60 <= second.requests_to("start.test")[0].time - first.requests_to("start.test")[-1].time < 63


def test_a_page_that_keeps_failing_yields_one_item(simulate):
    crawl = simulate(
        {"start.test/": page("/bad", "/good"), "start.test/bad": Reply(status=500), "start.test/good": page()}
    )
    assert crawl.pages().count("http://start.test/bad") == 3
    assert [item["error"] for item in crawl.items if "bad" in item["url"]] == ["HTTP 500"]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("20", 20),
        ("Fri, 01 Jan 2027 00:01:00 GMT", 60),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        ("soon", None),
        ("-1", None),
    ],
)
def test_retry_after_is_read_by_the_servers_clock(header, seconds):
    assert retry_after(header, "Fri, 01 Jan 2027 00:00:00 GMT", now=5) == seconds

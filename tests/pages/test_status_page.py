from squicrawl.store import open_database, run_log
from tests.pages.visitor import visitor
from tests.web import page


def test_the_status_page_shows_a_crash_blocks_and_each_crawl(db, simulate, clock):
    routes = {"start.test": page(*(f"/{n}" for n in range(20)))}
    simulate(routes, db=db, crawl="cut-short", kill_after=5)
    simulate(routes, db=db, crawl="whole")
    clock.now += 60
    with open_database(db, "edit") as database:
        database.put("blocks", "site, host, folder, root", [(1, "", "", "shy.test")])
    get = visitor(db)
    latest = get("/status")
    assert latest.text("h1") == "whole not running" and latest.figures()["Pages indexed"] == 21
    assert "cut-short crashed" in latest.text(".failure") and latest.text("#blocked") == "shy.test"
    assert "a second" not in latest.text() and "Recent runs (all crawls)" in latest.texts("h2")
    assert get(latest.hrefs(".crawls a")[1]).text("h1") == "cut-short not running"
    assert not get("/status?crawl=whole").find(".failure") and get("/status?crawl=other").status == 404


def test_the_rate_of_a_stalled_crawl_is_nought(db, simulate, clock, monkeypatch):
    simulate({"start.test/": page()}, db=db)
    with open_database(db, "edit") as database:
        database.query("update runs set state = 0, rate = 9, seen_at = ?", database.now())
        monkeypatch.setattr(type(database), "is_alive", lambda *_: True)
        assert run_log.going(database)
    get = visitor(db)
    assert "lately 9.0 pages a second" in get("/status").text()
    clock.now += 60
    assert "lately 0.0 pages a second" in get("/status").text()


def test_a_database_with_no_crawl_says_so(db):
    open_database(db, "crawl").close()
    get = visitor(db)
    assert get("/status").text() == "No crawl has begun" and "No crawl has met a site" in get("/sites").text()

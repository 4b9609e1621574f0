"""A crawl keeps its pages fresh while it goes on discovering."""

import itertools

import pytest

from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure
from squicrawl.search.results import search
from squicrawl.store import open_database
from tests.graph import Simulation
from tests.loopback import Reply, page, prose


def endless(special):
    """Each site names three new ones. `special` has the routes of the sites that a test is about."""

    def routes(hit):
        if hit.path == "/robots.txt" and hit.host + hit.path not in special:
            return None
        found = special.get(hit.host + hit.path)
        onward = (f"http://w{prose((hit.host, n), 2).replace(' ', '')}.test/" for n in range(3))
        return (found(hit) if callable(found) else found) or page(*onward, title=hit.url, text="", wait=0.3)

    return routes


@pytest.fixture
def days(simulate, clock, tmp_path):
    def days(routes, count, requests=40, db=None, **options):
        """One run a day. Returns the day and the hit of each request for a page."""
        hits = []
        for day in range(count):
            crawl = simulate(routes, requests, db=db or str(tmp_path / "days.db"), **options)
            hits += [(day, hit) for hit in crawl.hits if hit.path != "/robots.txt"]
            clock.now += DAY + 60
        return hits

    return days


def days_of(hits, url):
    return [day for day, hit in hits if hit.url == url]


def test_a_home_page_that_changes_during_an_open_crawl_is_fetched_when_due(days, db):
    versions = iter([page("http://w.test/", headers={"ETag": "1"})])
    routes = endless({"start.test/": lambda hit: next(versions, page("http://late.test/", headers={"ETag": "2"}))})
    hits = days(routes, 4, refresh="2d", db=db)
    assert days_of(hits, "http://start.test/")[:2] == [0, 2]
    assert days_of(hits, "http://late.test/")
    assert [hit.headers.get("if-none-match") for _, hit in hits if hit.host == "start.test"][:2] == [None, "1"]


@pytest.mark.parametrize("text", "01")
def test_the_time_shortens_when_a_page_changes_and_lengthens_when_it_does_not(days, text):
    numbers = itertools.count()
    routes = {
        "start.test/": page("http://w.test/"),
        "still.test/": lambda hit: page(text="same", head=f"<script>nonce = {next(numbers)}</script>"),
        "busy.test/": lambda hit: page(text=prose(next(numbers))),
    }
    seed = "http://start.test/ http://still.test/ http://busy.test/"
    hits = days(endless(routes), 24, seed=seed, refresh="4d", text=text)
    still, busy = (days_of(hits, f"http://{name}.test/") for name in ("still", "busy"))
    assert len(still) <= 5
    assert still[-1] - still[-2] > 4
    assert busy[:2] == [0, 4]
    assert busy[-1] - busy[-2] == 1


def test_refreshing_takes_a_fifth_of_the_requests_at_most_and_begins_with_what_matters(simulate, clock, db):
    inner = [f"/p/{n}" for n in range(150)]
    first = {"start.test/": page(*inner, "/hub"), "start.test/hub": page("http://a.test/"), "a.test/": page()}
    first |= {f"start.test{path}": page(title=path) for path in inner}
    known = set(simulate(first, db=db, crawl="c").pages())
    clock.now += 8 * DAY
    crawl = simulate(endless(first), 300, db=db, crawl="c", seed="http://start.test/ http://w.test/")
    again = [url for url in crawl.pages() if url in known]
    assert again[0] == "http://start.test/"
    assert {*again[1:3]} == {"http://start.test/hub", "http://a.test/"}
    assert 40 < sum(not hit.host.startswith("w") for hit in crawl.hits) <= len(crawl.hits) / 5


def test_what_is_due_is_fetched_once_the_new_work_is_done_and_then_the_run_ends(simulate, clock, db):
    routes = {"start.test": page(*(f"/{n}" for n in range(60)), wait=0.5), "b.test/": page()}
    simulate(routes, db=db, crawl="c", refresh="1s", requests=30)
    clock.now += 60
    crawl = simulate(routes, db=db, crawl="c")
    assert len(set(crawl.pages())) == 61
    assert len(crawl.pages()) < 150


def test_never_means_never(days):
    hits = days(endless({}), 3, refresh="never") + days(endless({}), 9, requests=12, refresh="never")
    assert len({hit.url for _, hit in hits}) == len(hits)


def test_a_shorter_refresh_holds_for_what_is_stored_already(days):
    days(endless({}), 1)
    assert days_of(days(endless({}), 1, refresh="12h"), "http://start.test/") == [0]


def test_a_dead_site_is_tried_ever_more_rarely_and_found_when_it_returns(days):
    tried, is_back = [], False

    def robots(hit):
        tried.append(int(hit.time // DAY))
        if not is_back:
            raise Failure(Reason.NO_SUCH_HOST)
        return Reply(status=404)

    routes = endless({"down.test/robots.txt": robots})
    days(routes, 18, requests=24, seed="http://start.test/ http://down.test/")
    gaps = [later - earlier for earlier, later in itertools.pairwise(tried)]
    assert gaps == [1, 2, 4, 7]
    is_back = True
    assert days_of(days(routes, 12, requests=24, seed=None), "http://down.test/")


def no_such_host(hit):
    raise Failure(Reason.NO_SUCH_HOST)


@pytest.mark.parametrize(
    ("trouble", "is_kept"),
    [(Reply(status=403), True), (Reply(status=500), True), (no_such_host, True), (Reply(status=404), False)],
)
def test_one_bad_day_keeps_the_text_and_a_month_of_them_does_not(simulate, clock, db, trouble, is_kept):
    def is_found_after(reply, days):
        clock.now += days * DAY
        simulate({"start.test/": page("/p"), "start.test/p": reply}, db=db, text="1")
        with open_database(db) as database:
            return bool(search(database, "otter").hits)

    assert is_found_after(page(text="otter"), 0)
    assert [is_found_after(trouble, days) for days in (40, 29, 2)] == [is_kept, is_kept, False]


@pytest.mark.parametrize("most", [37, 300])
def test_an_endless_web_ends_at_exactly_max_pages(simulate, most):
    assert len(simulate(endless({}), seed="http://w.test/", max_pages=most).items) == most


def test_a_file_levels_off_though_all_text_changes_in_each_pass(simulate, clock, tmp_path):
    def routes(hit):
        return page(*(f"/{prose(n, 1)}" for n in range(100)), text=prose((hit.path, int(clock.now // DAY)), 2000))

    sizes = []
    for _ in range(6):
        assert len(simulate(routes, db=str(tmp_path / "passes.db"), text="1").items) > 90
        sizes.append((tmp_path / "passes.db").stat().st_size)
        clock.now += DAY
    assert sizes[-1] < 1.5 * sizes[0]


def test_a_url_does_not_stay_with_a_twin_that_did_no_better(simulate, db):
    def routes(hit):
        if hit.host == "www.a.test" or (hit.host == "a.test" and is_down and hit.path == "/"):
            raise Failure(Reason.BAD_CERTIFICATE)
        return page("http://a.test/", "http://b.test/") if hit.host != "b.test" else page("http://www.a.test/")

    indexed = []
    for is_down in (False, True, False):  # noqa: B007
        indexed.append([item["url"] for item in simulate(routes, db=db).items if item["indexed"]])
    assert ["http://a.test/" in urls for urls in indexed] == [True, False, True]


def test_links_of_a_page_whose_work_was_dropped_are_found_again(clock, db):
    def routes(hit):
        if crawl.pages() == ["http://start.test/"]:
            crawl.crawler.spider._run.frontier.transaction.drop_unsaved_work()
        return page("/x")

    crawl = Simulation(routes, clock, db, seed="http://start.test/")
    assert "http://start.test/x" in crawl.run().pages()

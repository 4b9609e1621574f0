"""The life of a page: what is stored of it stays true, whichever crawls read it and however its site withdraws it."""

import pytest
from scrapy import Request
from scrapy.exceptions import DropItem

from squicrawl.api import Database
from squicrawl.frontier import commit
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.links import LinksSpider
from tests.loopback import Reply, page, prose, redirect, robots

POST = "http://start.test/post"


@pytest.fixture
def web():
    return {
        "start.test/": page("/post", title="Start", headers={"ETag": "home"}),
        "start.test/post": page("http://b.test/", title="Otters", text="An otter swims.", headers={"ETag": "post"}),
        "b.test/": page(title="B"),
    }


@pytest.fixture
def crawl(simulate, web, db):
    return lambda **options: simulate(web, **{"db": db, "text": "1"} | options)


def found(db, words="otter"):
    with Database(db) as database:
        return [hit["url"] for hit in database.search(words)]


def exported(db, name, **selection):
    with Database(db) as database:
        return list(database.export(name, **selection))


def edges(db):
    return {(edge["source"], edge["target"]) for edge in exported(db, "links")}


def site(db, root="start.test"):
    return next(site for site in exported(db, "sites") if site["root"] == root)


def failing(reason):
    def route(hit):
        raise Failure(reason)

    return route


def sitemap(*urls):
    entries = "".join(f"<url><loc>{url}</loc><lastmod>2027-01-01</lastmod></url>" for url in urls)
    return Reply(f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>', type="text/xml")


def test_a_page_read_from_a_sitemap_keeps_its_edges(crawl, web, db):
    crawl()
    web["start.test/sitemap.xml"] = sitemap(POST)
    assert POST in crawl(spider=FeedsSpider, seed="http://start.test/sitemap.xml").pages()
    assert edges(db) == {("start.test", "b.test")}


def test_a_crawl_that_takes_fewer_links_erases_no_edge(crawl, db):
    crawl()
    crawl(crawl="narrow", scope="site", deny="b.test")
    assert edges(db) == {("start.test", "b.test")}


@pytest.mark.parametrize(
    "withdrawal",
    [
        {"start.test/post": Reply(status=404)},
        {"start.test/post": Reply(status=410)},
        {"start.test/post": redirect("/", 301)},
        {"start.test/robots.txt": robots("Disallow: /post")},
    ],
    ids=["404", "410", "moved", "robots"],
)
def test_a_withdrawn_page_goes_with_its_edges(crawl, web, clock, db, withdrawal):
    crawl()
    web |= withdrawal
    clock.now += 2 * DAY
    crawl()
    assert found(db) == []
    assert edges(db) == set()


def test_a_new_rule_in_robots_txt_withdraws_a_page_that_is_not_due(crawl, web, clock, db):
    web["start.test/sitemap.xml"] = sitemap(POST)
    feeds = {"spider": FeedsSpider, "seed": "http://start.test/sitemap.xml"}
    crawl(**feeds)
    assert found(db) == [POST]
    web["start.test/robots.txt"] = robots("Disallow: /post")
    clock.now += 2 * DAY
    crawl(**feeds)
    assert found(db) == []


def test_a_host_that_turns_private_is_a_failure_like_any_other(crawl, web, clock, db):
    crawl()
    web["start.test/robots.txt"] = failing(Reason.PRIVATE)
    is_found = []
    for days in (2, 29, 2):
        clock.now += days * DAY
        crawl()
        is_found.append(bool(found(db)))
    assert is_found == [True, True, False]


def test_text_that_one_crawl_saw_go_returns_by_another(crawl, web, db):
    crawl(crawl="a")
    crawl(crawl="b")
    post = web.pop("start.test/post")
    crawl(crawl="a")
    assert found(db) == []
    web["start.test/post"] = post
    crawl(crawl="b")
    assert found(db) == [POST]


def test_a_reading_without_text_cannot_vouch_for_text_that_is_gone(crawl, web, db):
    crawl(crawl="a")
    post = web.pop("start.test/post")
    crawl(crawl="b", text="0")
    web["start.test/post"] = post
    crawl(crawl="b", text="0")
    crawl(crawl="a")
    assert found(db) == [POST]


def test_two_crawls_of_an_unchanged_page_both_get_304(crawl):
    crawl(crawl="a")
    crawl(crawl="b")
    statuses = [item["status"] for name in "ab" for item in crawl(crawl=name).items if item["url"] == POST]
    assert statuses == [304, 304]


def test_a_reading_without_text_erases_none(crawl, db):
    crawl()
    crawl(crawl="other", text="0")
    assert found(db) == [POST]


class DropAll:
    def process_item(self, item):
        raise DropItem


def test_a_dropped_item_erases_nothing(crawl, db):
    crawl()
    before = exported(db, "pages")
    crawl(crawl="other", settings={"ITEM_PIPELINES": {DropAll: 1}})
    assert exported(db, "pages") == before
    assert found(db) == [POST]
    assert edges(db) == {("start.test", "b.test")}


def test_a_page_is_withdrawn_even_if_its_item_is_dropped(crawl, web, db):
    crawl()
    del web["start.test/post"]
    crawl(crawl="other", settings={"ITEM_PIPELINES": {DropAll: 1}})
    assert found(db) == []


class LoggedIn(LinksSpider):
    name = "logged-in"

    async def start(self):
        yield Request(POST, headers={"Authorization": "Bearer key"})
        yield Request(POST, method="POST", body="a=1")


def test_the_answer_to_a_login_or_a_form_stays_with_its_crawl(crawl, web, db):
    crawl()
    web["start.test/post"] = page(title="Members", text="A secret beaver.")
    crawl(spider=LoggedIn, seed=None, crawl="member")
    assert found(db, "beaver") == []
    assert found(db) == [POST]
    assert [page["title"] for page in exported(db, "pages") if page["url"] == POST] == ["Otters"]
    assert [page["title"] for page in exported(db, "pages", crawl="member")] == ["Members", "Members"]


def test_twins_that_two_crawls_read_are_one_page(simulate, db):
    routes = {"a.test/": page(text="otter"), "www.a.test/": page(text="otter")}
    simulate(routes, db=db, text="1", seed="http://a.test/", crawl="bare")
    simulate(routes, db=db, text="1", seed="http://www.a.test/", crawl="www")
    assert len(exported(db, "pages")) == 1
    assert len(exported(db, "text")) == 1
    assert len(exported(db, "pages", crawl="bare")) == 1


def test_a_redirect_to_a_twin_does_not_withdraw_the_page(simulate, db):
    routes = {"a.test/": redirect("http://www.a.test/", 301), "www.a.test/": page(text="otter", headers={"ETag": "1"})}
    simulate(routes, db=db, text="1", seed="http://a.test/")
    again = simulate(routes, db=db, text="1", seed="http://a.test/")
    assert sorted(item["status"] for item in again.items) == [301, 304]
    assert found(db) == ["http://www.a.test/"]


DESCRIBED = '<meta name=description content="Of otters"><link rel=alternate type=application/rss+xml href=/feed>'


@pytest.mark.parametrize(
    ("home", "title"),
    [
        (page(title="Start", head=DESCRIBED.partition("<link")[0] + "<meta name=robots content=noindex>"), None),
        (page(title="Cheap shoes"), "Cheap shoes"),
        (Reply(status=404), None),
        (redirect("http://b.test/", 301), None),
    ],
    ids=["noindex", "sold", "gone", "moved"],
)
def test_a_site_is_described_by_todays_home_page_or_not_at_all(crawl, web, db, home, title):
    web["start.test/"] = page(title="Start", head=DESCRIBED)
    crawl()
    assert site(db)["description"] == "Of otters"
    web["start.test/"] = home
    crawl()
    assert [site(db)[field] for field in ("title", "description", "feed")] == [title, None, None]


def test_a_site_keeps_its_description_through_a_bad_day(crawl, web, db):
    crawl()
    web["start.test/"] = Reply(status=500)
    crawl()
    assert site(db)["title"] == "Start"


def test_a_site_whose_port_closes_is_dead_after_one_run_and_alive_when_it_opens(crawl, web, clock, db):
    crawl()
    open_again = dict(web)
    web |= dict.fromkeys(("start.test/", "start.test/post", "start.test/robots.txt"), failing(Reason.REFUSED))
    clock.now += 2 * DAY
    crawl()
    assert site(db)["state"] == "dead"
    assert found(db) == [POST]
    web.clear()
    web |= open_again
    clock.now += DAY
    crawl()
    assert site(db)["state"] == "alive"


def test_a_short_run_of_an_open_crawl_gives_refreshing_its_fifth(simulate, clock, db):
    def routes(hit):
        onward = (f"http://w{prose((hit.host, n), 2).replace(' ', '')}.test/" for n in range(9))
        return None if hit.path == "/robots.txt" else page(*onward, title=hit.url)

    options = {"db": db, "max_pages": 100, "settings": {"CONCURRENT_REQUESTS": 256}}
    known = set(simulate(routes, **options).pages())
    clock.now += 8 * DAY
    again = [url for url in simulate(routes, **options).pages() if url in known]
    assert "http://start.test/" in again
    assert len(again) == 20


def test_a_full_site_gets_site_pages_more_in_each_refresh_for_links_that_appear_later(simulate, clock, db):
    posts = [f"/old/{n}" for n in range(9)]

    def new_pages_after(days, added):
        clock.now += days * DAY
        posts.extend(added)
        routes = {"start.test/": page(*posts), "start.test": lambda hit: page(title=hit.path)}
        return [url for url in simulate(routes, db=db, site_pages=4).pages() if url not in read]

    read = set()
    counts = []
    for days, added in [(0, 0), (1, 1), (1, 6), (1, 0), (7, 0), (7, 0)]:
        pages = new_pages_after(days, [f"/new/{len(posts) + n}" for n in range(added)])
        read.update(pages)
        counts.append(len(pages))
    assert counts == [4, 1, 3, 0, 3, 0]
    assert sum("/old/" in url for url in read) == 3


def test_an_unexpected_error_in_the_commit_ends_the_run_with_its_cause(crawl, monkeypatch):
    def save(context, batch, *others, save=commit.save):
        if batch.outcomes:
            raise KeyError("otter")
        return save(context, batch, *others)

    monkeypatch.setattr(commit, "save", save)
    run = crawl()
    assert str(run.failure) == "the commit failed with KeyError: 'otter'"
    assert run.pages() == ["http://start.test/"]

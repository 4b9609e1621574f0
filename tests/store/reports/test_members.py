"""Roles, notes and members, after real crawls of a small web."""

import pytest

from squicrawl.model.sites import Role
from squicrawl.model.urls import site_id
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.store import open_database
from squicrawl.store.crawl import crawls, roles
from squicrawl.store.reports import members
from squicrawl.store.reports.members import Members
from squicrawl.store.shared import documents
from tests.cli import only_on
from tests.loopback import Reply, page, redirect

ROUTES = {
    "ann.test/": page("/post", "/shop/hat", "http://far.test/", title="Ann"),
    "ann.test/post": page(title="Post"),
    "ann.test/shop/hat": page(title="Hat"),
    "bob.test/": page(title="Bob"),
    "far.test/": page(title="Far"),
    "shop.test/": page("/deal", title="Shop"),
    "shop.test/deal": page(title="Deal"),
}
ANN = {"http://ann.test/", "http://ann.test/post", "http://ann.test/shop/hat"}
BOB = {"http://bob.test/"}
BOTH = "name,url\nAnn,http://ann.test/\nBob,http://bob.test/\n"
SOLD = ROUTES | {"bob.test/": redirect("http://shop.test/", 301)}


@pytest.fixture
def crawl(simulate, db, tmp_path):
    def crawl(listed=BOTH, routes=ROUTES, **arguments):
        (tmp_path / "members.csv").write_text(listed)
        return simulate(
            routes, db=db, seed=None, seed_file=str(tmp_path / "members.csv"), crawl="ring", text="1", **arguments
        )

    return crawl


def member_urls(db, *wanted_roles):
    with open_database(db) as database:
        chosen = Members(database, crawls.named(database, "ring"), wanted_roles or Role)
        stored = {document.id: document for document in documents.stored(database)}
        kept = chosen.pages_among(database, [(document.site, key) for key, document in stored.items()])
    found = [stored[key] for key in kept]
    assert chosen.site_ids is None or {document.site for document in found} <= chosen.site_ids
    return {document.url for document in found}


def notes(db, root):
    with open_database(db) as database:
        return roles.notes_of(database, crawls.named(database, "ring").id, [site_id(root)]).get(site_id(root))


def test_members_are_what_this_crawl_has_read(crawl, simulate, db):
    simulate(ROUTES, db=db, seed="http://ann.test/ http://shop.test/", text="1")
    crawl(depth="0")
    assert member_urls(db) == {"http://ann.test/", *BOB}


@pytest.mark.parametrize("most_named", [1, 100])
def test_a_role_narrows_the_members(crawl, db, monkeypatch, most_named):
    monkeypatch.setattr(members, "MAX_NAMED_SITES", most_named)
    crawl()
    assert member_urls(db) == ANN | BOB | {"http://far.test/"}
    assert member_urls(db, Role.SEED) == ANN | BOB
    assert member_urls(db, Role.NEAR, Role.OTHER) == {"http://far.test/"}


@only_on("sqlite")
@pytest.mark.parametrize("scope", ["web", "site", "path"])
def test_a_site_that_is_taken_off_the_list_leaves_and_may_return(crawl, db, scope):
    crawl(scope=scope)
    crawl("http://ann.test/")
    assert not member_urls(db) & BOB
    crawl()
    assert member_urls(db) >= BOB


@only_on("sqlite")
@pytest.mark.parametrize(
    ("edit", "left"),
    [
        ({"deny": "/shop/"}, {"", "post"}),
        ({"allow": "/shop/"}, {"", "shop/hat"}),
        ({"scope": "site"}, {"", "post", "shop/hat"}),
    ],
)
def test_a_new_filter_takes_pages_out(crawl, db, edit, left):
    crawl("http://ann.test/")
    crawl("http://ann.test/", **edit)
    assert member_urls(db) - {"http://far.test/"} == {f"http://ann.test/{path}" for path in left}


def test_a_sold_domain_brings_in_no_shop_until_it_is_listed(crawl, db):
    crawl(scope="site")
    for _ in range(2):
        run = crawl(routes=SOLD)
        assert "shop.test" not in run.sites()
    with open_database(db) as database:
        assert roles.moves(database, run.crawl_id) == [("bob.test", "shop.test")]
    assert member_urls(db) == ANN
    crawl(BOTH + "Shop,http://shop.test/", routes=SOLD)
    assert member_urls(db) == ANN | {"http://shop.test/", "http://shop.test/deal"}


@only_on("sqlite")
def test_a_domain_that_was_sold_before_it_was_listed_brings_in_no_member(crawl, db):
    crawl(routes=SOLD, scope="site")
    assert member_urls(db) == ANN


@only_on("sqlite")
def test_a_typed_seed_stands_for_where_it_has_always_led(simulate, db):
    for _ in range(2):
        simulate(SOLD, db=db, seed="http://bob.test/", crawl="ring", scope="site", text="1")
    assert member_urls(db) == {"http://shop.test/", "http://shop.test/deal"}


def test_the_entries_of_listed_feeds_are_members(crawl, db):
    def feed(link):
        item = f"<item><title>Otters</title><link>{link}</link><description>They swim.</description></item>"
        return Reply(f'<rss version="2.0"><channel><title>Blog</title>{item}</channel></rss>', type="text/xml")

    routes = {"ann.test/feed": feed("http://elsewhere.test/1"), "bob.test/feed": feed("http://bob.test/2")}
    crawl("http://ann.test/feed\nhttp://bob.test/feed", routes, spider=FeedsSpider)
    crawl("http://ann.test/feed", routes, spider=FeedsSpider)
    assert member_urls(db, Role.SEED) == {"http://elsewhere.test/1"}


def test_notes_follow_the_file_and_outlast_a_run_without_it(crawl, simulate, db):
    crawl()
    crawl("url,name,mail\nhttp://ann.test/,Anne,Write to ann@ann.test\n")
    simulate(ROUTES, db=db, seed=None, crawl="ring")
    assert notes(db, "ann.test") == {"name": "Anne", "mail": "Write to …"}
    assert notes(db, "bob.test") is None

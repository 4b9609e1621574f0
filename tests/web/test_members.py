"""The pages that `serve --crawl` publishes."""

import pytest

from squicrawl.model.sites import Role
from squicrawl.store.reports import members
from tests.cli import only_on
from tests.loopback import page, redirect
from tests.web.visitor import visitor

LIST = "url,owner,phone\nhttp://ann.test/,<b>Ann</b>,555-0100\nhttp://tilde.test/~bob/,Bob,\nhttp://dead.test/,Di,\n"
ROUTES = {
    "ann.test/": page("/post", "/shop/hat", "http://far.test/", "http://tilde.test/~bob/", title="Ann"),
    "ann.test/post": page(title="Post"),
    "ann.test/shop/hat": page(title="Hat"),
    "tilde.test/~bob/": page(title="Bob"),
    "far.test/": page("http://ann.test/", title="Far"),
    "stranger.test/": page("http://ann.test/", title="Stranger"),
}
SEEDS_ONLY = {"crawl": "ring", "roles": [Role.SEED]}


@pytest.fixture
def crawl(simulate, db, tmp_path):
    def crawl(listed=LIST, routes=ROUTES, **arguments):
        (tmp_path / "members.csv").write_text(listed)
        simulate(routes, db=db, seed=None, seed_file=str(tmp_path / "members.csv"), crawl="ring", **arguments)

    return crawl


@pytest.mark.parametrize("most_named", [1, 100])
def test_only_members_are_listed_and_linked(crawl, simulate, db, monkeypatch, most_named):
    monkeypatch.setattr(members, "MAX_NAMED_SITES", most_named)
    simulate(ROUTES, db=db, seed="http://stranger.test/")
    crawl()
    get = visitor(db, crawl="ring")
    assert get("/sites").texts(".root") == ["ann.test", "far.test", "tilde.test", "dead.test"]
    assert get("/sites/ann.test").texts("#inbound a") == ["far.test"]
    assert get("/sites/far.test").hrefs("#way a") == ["http://ann.test/", "http://far.test/"]
    assert get("/sites/stranger.test").status == 404


def test_a_candidate_is_named_nowhere_until_it_is_listed(crawl, db):
    crawl()
    get = visitor(db, **SEEDS_ONLY)
    for path in ("/sites", "/sites?q=far", "/sites?to=ann.test", "/sites/ann.test", "/sites/far.test", "/new"):
        assert "far.test" not in get(path).body
    assert get("/sites/ann.test").text("#inbound h2") == "Linked from no site"
    assert get("/sites?to=far.test").texts(".root") == []
    crawl(LIST + "http://far.test/,Fay,\n")
    assert get("/sites/far.test").status == 200


@only_on("sqlite")
def test_what_is_denied_later_is_neither_listed_nor_counted(crawl, db):
    crawl()
    crawl(deny=r"/shop/|far\.test")
    get = visitor(db, crawl="ring")
    assert get("/sites/ann.test").texts("#pages h2, #pages a") == ["2 pages", "Ann", "Post"]
    assert get("/sites/far.test").status == 404


def test_random_goes_to_the_listed_home_of_a_member_that_answers(crawl, db):
    crawl(LIST.replace("http://ann.test/", "ann.test"))
    get = visitor(db, **SEEDS_ONLY)
    homes = {get("/random").headers["Location"] for _ in range(40)}
    assert homes == {"https://ann.test/", "http://tilde.test/~bob/"}


def test_a_member_in_a_folder_that_redirects_away_has_moved(crawl, db):
    routes = ROUTES | {"ann.test/post": redirect("http://stranger.test/")}
    crawl(routes=routes, scope="path")
    crawl(routes=routes | {"tilde.test/~bob/": redirect("http://far.test/")})
    assert visitor(db)("/status").texts("#moved li") == ["tilde.test to far.test"]
    get = visitor(db, crawl="ring")
    assert {get("/random").headers["Location"] for _ in range(20)} == {"http://ann.test/"}


@only_on("sqlite")
def test_random_with_no_site_says_so(crawl, db):
    crawl("http://dead.test/")
    assert visitor(db)("/random").status == 404


@only_on("sqlite")
def test_a_note_is_published_only_where_a_template_names_it(crawl, db, tmp_path):
    crawl()
    (folder := tmp_path / "theme").mkdir()
    (folder / "sites.html").write_text(
        '{% extends "default/sites.html" %}{% block about %}<i>{{ notes(site.root).owner }}</i>{% endblock %}'
    )
    get = visitor(db, crawl="ring", templates=folder)
    assert get("/sites?sort=name").texts("i") == ["<b>Ann</b>", "Di", "", "Bob"]
    assert "555" not in get("/sites").body + get("/sites/ann.test").body


@only_on("sqlite")
def test_a_title_takes_the_place_of_our_name(crawl, db):
    crawl()
    get = visitor(db, title="Otters & Co")
    assert get("/sites").text("title") == "Sites · Otters & Co"
    for path in ("/", "/new", "/new.atom", "/sites", "/sites/ann.test", "/opensearch.xml", "/nowhere"):
        assert "squicrawl" not in get(path).body


@only_on("sqlite")
def test_a_broken_template_is_explained_to_its_author_and_not_to_the_public(crawl, db, tmp_path, caplog):
    crawl()
    (folder := tmp_path / "theme").mkdir()
    (folder / "served.html").write_text("\n{{ nonsense }}")
    local = visitor(db, title="Ring", templates=folder)("/")
    assert local.status == 500
    assert "served.html, line 2: 'nonsense' is undefined" in local.text()
    caplog.clear()
    assert "served.html" not in visitor(db, host="0.0.0.0", templates=folder)("/").body
    assert "served.html, line 2" in caplog.text

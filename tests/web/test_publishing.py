"""Whom the served pages answer, and what the public does not get."""

import http.client

import pytest
from lxml import etree
from protego import Protego

from squicrawl.model.errors import BadArgument
from squicrawl.model.urls import site_id
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.store import open_database
from squicrawl.store.shared import sites
from squicrawl.web.audience import Audience
from tests.cli import only_on
from tests.loopback import Reply, page, redirect
from tests.web.visitor import Answer, visitor

ROUTES = {
    "start.test/": page("http://shy.test/", "http://old.test/", text="otter"),
    "old.test/": redirect("http://shy.test/", 301),
}
PUBLIC = {"public_url": "https://find.test"}


@pytest.fixture
def crawled(simulate):
    return simulate(ROUTES, text="1", crawl="ring").db


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"HTTP_HOST": "localhost:80"}, 200),
        ({"HTTP_HOST": "[::1]:80"}, 200),
        ({"HTTP_HOST": "a.test"}, 403),
        ({"HTTP_HOST": "a.test", "HTTP_X_FORWARDED_HOST": "localhost"}, 403),
    ],
)
def test_unpublished_pages_answer_only_to_this_machine(crawled, headers, status):
    assert visitor(crawled)("/status", **headers).status == status


def test_a_request_through_a_proxy_gets_no_status(crawled):
    get = visitor(crawled)
    headers = ("FORWARDED", "VIA", "X_FORWARDED_FOR", "X_FORWARDED_PROTO", "X_REAL_IP", "CF_CONNECTING_IP")
    for sign in ({"SERVER_PROTOCOL": "HTTP/1.0"}, *({f"HTTP_{name}": "x"} for name in headers)):
        assert get("/status", **sign).status == 404
        assert "Status" not in get("/", **sign).texts("header nav a")


@pytest.mark.parametrize("options", [{"host": "0.0.0.0"}, PUBLIC, {"crawl": "ring"}, {"title": "Ring"}])
def test_pages_that_are_meant_for_others_have_no_status(crawled, options):
    get = visitor(crawled, **options)
    assert get("/status").status == 404
    assert get("/").texts("header nav a") == ["Search", "New", "Sites", "Random"]


def test_the_public_can_search_and_only_read(crawled):
    get = visitor(crawled, **PUBLIC)
    assert get("/?q=otter", HTTP_HOST="find.test").hrefs("h2 a") == ["http://start.test/"]
    assert {get("/", REQUEST_METHOD=method).status for method in ("POST", "PUT", "DELETE")} == {405}
    assert get("/search.json?q=otter").headers["Access-Control-Allow-Origin"] == "*"
    assert "Access-Control-Allow-Origin" not in visitor(crawled)("/search.json?q=otter").headers


def test_robots_are_kept_from_results(crawled):
    get = visitor(crawled, **PUBLIC)
    robots = Protego.parse(get("/robots.txt").body)
    open_paths = ["/", "/new", "/sites", "/sites/a.test"]
    paths = [*open_paths, "/?q=a", "/?page=2&q=a", "/search.json?q=a", "/sites?sort=name", "/random"]
    assert [path for path in paths if robots.can_fetch(f"https://find.test{path}", "bot")] == open_paths
    assert "noindex" in get("/?q=otter").headers["X-Robots-Tag"]
    assert "X-Robots-Tag" not in get("/").headers


def test_the_public_sees_no_blocked_name(crawled):
    with open_database(crawled, "edit") as database:
        sites.mark_blocked(database, [site_id("shy.test")])
    assert "shy.test" in visitor(crawled)("/sites").body
    get = visitor(crawled, **PUBLIC)
    assert get("/sites/shy.test").status == 404
    for path in ("/sites", "/sites/old.test", "/sites/start.test", "/sites?from=old.test"):
        assert "shy.test" not in get(path).body


def test_the_public_sees_no_token_of_a_seed(simulate):
    seed = "http://start.test/?token=hush"
    feed_link = '<link rel=alternate type="application/rss+xml" href="/rss?key=hush2">'
    routes = {
        "start.test": page("/a", "/b?token=hush", "http://zoo.test/", text="otter", head=feed_link),
        "zoo.test": page(),
    }
    db = simulate(routes, seed=seed, text="1", deny="rss").db
    assert seed in visitor(db)("/sites/zoo.test").hrefs("#way a")
    get = visitor(db, **PUBLIC)
    paths = ("/sites", "/sites/start.test", "/sites/start.test/pages", "/sites/zoo.test", "/new", "/new.atom")
    for path in (*paths, "/?q=otter", "/search.json?q=otter"):
        assert "hush" not in get(path).body, path
    assert get("/sites/start.test").hrefs("#pages a") == ["http://start.test/a"]


def test_an_error_does_not_name_the_database_to_the_public(tmp_path):
    get = visitor(str(tmp_path / "secret.db"), **PUBLIC)
    assert get("/").status == 503
    assert "secret" not in get("/").body + get("/search.json").json()["error"]


def test_an_entry_on_another_host_has_no_link_that_is_dead(simulate):
    item = "<item><title>Otter</title><link>http://elsewhere.test/1</link><description>otter</description></item>"
    routes = {"blog.test/feed": Reply(f"<rss><channel><title>Blog</title>{item}</channel></rss>", type="text/xml")}
    get = visitor(simulate(routes, spider=FeedsSpider, seed="http://blog.test/feed", text="1").db)
    found = get("/?q=otter")
    assert found.hrefs("h2 a") == ["http://elsewhere.test/1"]
    assert {get(href).status for href in found.hrefs("main a[href^='/']")} <= {200}


def serve(cli, *options):
    """Returns a function that asks the real server."""
    with open_database(cli.db, "crawl"):
        server = cli.launch("serve", "--port", 0, *options)
    connection = http.client.HTTPConnection(server.stdout.readline().split()[1].split("/")[2])

    def get(path, **headers):
        connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return Answer(response.read().decode(), response.status)

    return get


@only_on("sqlite")
def test_the_real_server_sees_the_headers_of_a_proxy(cli):
    get = serve(cli)
    assert get("/status").status == 200
    assert get("/status", X_Forwarded_For="203.0.113.9").status == 404


@only_on("sqlite")
def test_serve_behind_a_proxy_in_a_folder(cli):
    get = serve(cli, "--public-url", "https://find.example/search/")
    for folder in ("", "/search"):  # a proxy may strip it or not
        assert get(f"{folder}/sites", Host="find.example").hrefs("header nav a")[:2] == ["/search/", "/search/new"]
        assert get(f"{folder}/search.json?q=a").json()["total"] == 0
    description = etree.fromstring(get("/search/opensearch.xml").body.encode())
    assert description.find("{*}Url").get("template") == "https://find.example/search/?q={searchTerms}"
    assert "Disallow: /search/?q=" in get("/robots.txt").body


@pytest.mark.parametrize("url", ["find.example", "ftp://find.example/", "https://find.example/?a=1", ""])
def test_a_bad_public_url_is_refused(url):
    with pytest.raises(BadArgument, match="--public-url"):
        Audience.of("127.0.0.1", url)


def test_an_empty_host_does_not_publish():
    with pytest.raises(BadArgument, match="--host"):
        Audience.of("", None)

import http.client

import pytest
from lxml import etree
from protego import Protego

from squicrawl.model.errors import BadArgument
from squicrawl.model.urls import site_id
from squicrawl.store import open_database, sites
from squicrawl.web.audience import Audience
from tests.cli import only_on
from tests.pages.visitor import Answer, visitor
from tests.web import page

ROUTES = {"start.test/": page("http://shy.test/", text="otter")}


@only_on("sqlite")
def test_unpublished_pages_answer_only_to_this_machine(db, simulate):
    simulate(ROUTES, db=db)
    get = visitor(db)
    assert [get("/status", HTTP_HOST=host).status for host in ("localhost:80", "[::1]:80", "a.test")] == [200, 200, 403]
    assert get("/", HTTP_HOST="a.test", HTTP_X_FORWARDED_HOST="localhost").status == 403
    assert "Access-Control-Allow-Origin" not in get("/search.json?q=otter").headers


@pytest.mark.parametrize("options", [{"host": "0.0.0.0"}, {"public_url": "https://find.test"}])
@only_on("sqlite")
def test_the_public_gets_search_and_sites_and_no_more(db, simulate, options, tmp_path):
    simulate(ROUTES, db=db, text="1")
    with open_database(db, "edit") as database:
        sites.mark_blocked(database, {site_id("shy.test"): "shy.test"})
    get = visitor(db, **options)
    found = get("/?q=otter", HTTP_HOST="find.test")
    assert found.hrefs("h2 a") == ["http://start.test/"] and found.texts("header nav a") == ["Search", "Sites"]
    assert "noindex" in found.headers["X-Robots-Tag"] and "X-Robots-Tag" not in get("/").headers
    assert get("/search.json?q=otter").headers["Access-Control-Allow-Origin"] == "*"
    assert get("/status").status == get("/sites/shy.test").status == 404
    assert "shy.test" in visitor(db)("/sites").body and "shy.test" not in get("/sites").body
    assert {get("/", REQUEST_METHOD=method).status for method in ("POST", "PUT", "DELETE")} == {405}
    robots = Protego.parse(get("/robots.txt").body)
    paths = ("/", "/sites", "/sites/a.test", "/?q=a", "/?page=2&q=a", "/search.json?q=a", "/sites?sort=name")
    assert tuple(path for path in paths if robots.can_fetch(f"https://find.test{path}", "bot")) == paths[:3]
    away = visitor(str(tmp_path / "secret.db"), **options)
    assert away("/").status == 503 and "secret" not in away("/").body + away("/search.json").json()["error"]


@only_on("sqlite")
def test_serve_behind_a_proxy_in_a_folder(cli):
    with open_database(cli.db, "crawl"):
        server = cli.launch("serve", "--port", 0, "--public-url", "https://find.example/search/")
    connection = http.client.HTTPConnection(server.stdout.readline().split()[1].split("/")[2])

    def get(path):
        connection.request("GET", path, headers={"Host": "find.example"})
        return connection.getresponse().read()

    for folder in ("", "/search"):  # a proxy may strip it or not
        assert Answer(get(f"{folder}/sites").decode()).hrefs("header nav a") == ["/search/", "/search/sites"]
        assert get(f"{folder}/search.json?q=a") == b'{"results": [], "total": 0, "partial": false}'
    description = etree.fromstring(get("/search/opensearch.xml"))
    assert description.find("{*}Url").get("template") == "https://find.example/search/?q={searchTerms}"
    assert b"Disallow: /search/?q=" in get("/robots.txt")


@pytest.mark.parametrize("url", ["find.example", "ftp://find.example/", "https://find.example/?a=1", ""])
def test_a_bad_public_url_is_refused(url):
    with pytest.raises(BadArgument, match="--public-url"):
        Audience.of("127.0.0.1", url)


def test_an_empty_host_does_not_publish():
    with pytest.raises(BadArgument, match="--host"):
        Audience.of("", None)

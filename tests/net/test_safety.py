import itertools

import psutil

from tests.cli import only_on, until
from tests.loopback import Reply, Web, page, redirect


@only_on("sqlite")
def test_links_and_redirects_never_lead_into_private_addresses(cli, web):
    inside = Web({})
    cli.env["SQUICRAWL_ALLOW_NETWORKS"] = ""
    forms = [
        f"http://{host}:{inside.port}/"
        for host in ("127.0.0.2", "2130706435", "[::ffff:127.0.0.4]", "inner.test", "localhost")
    ]
    web.routes = {
        "a.test/": page(*forms, "/out", "file:///etc/passwd", "ftp://a.test/"),
        "a.test/out": redirect(forms[0] + "x"),
    }
    cli.crawl(seed="http://a.test/")
    assert inside.connections == 0
    assert list(cli.reasons().values()).count("private address") == 6
    inside.down()


@only_on("sqlite")
def test_a_bare_name_and_a_twin_fall_back_to_http(cli, web):
    web.routes = {"a.test/": page("https://b.test/", "http://b.test/"), "b.test/": page()}
    cli.crawl(seed=f"a.test:{web.port}")
    assert web.pages() == ["http://a.test/", "http://b.test/"]


@only_on("sqlite")
def test_the_links_of_a_page_that_is_cut_are_followed(cli, web):
    web.routes = {"a.test/": page("/kept", chunks=itertools.repeat(b"<p>words</p>" * 99))}
    item = cli.crawl(seed="http://a.test/", settings={"SQUICRAWL_PAGE_MAXSIZE": 9000}).by_url["http://a.test/"]
    assert item["indexed"] is True
    assert item["error"] == "too large"
    assert "http://a.test/kept" in web.pages()


@only_on("sqlite")
def test_a_crawl_listens_on_nothing_and_loads_no_browser(cli, web):
    web.routes = {"a.test/": page("/slow"), "a.test/slow": Reply(wait=30)}
    process = psutil.Process(cli.start(seed="http://a.test/").pid)
    until(lambda: len(web.pages()) == 2)
    assert psutil.CONN_LISTEN not in {connection.status for connection in process.net_connections()}
    assert all("squicrawl.extract.worker" in child.cmdline() for child in process.children())
    assert not any("greenlet" in mapped.path for mapped in process.memory_maps())

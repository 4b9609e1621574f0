import os

from squicrawl.store import open_database
from tests.cli import only_on
from tests.loopback import Reply, page, prose, redirect, robots

pytestmark = only_on("sqlite")


def test_the_delay_holds_for_every_request_to_a_site_and_the_cpu_idles(cli, web):
    web.routes = {
        "a.test/robots.txt": redirect("http://www.a.test/robots.txt"),
        "www.a.test/robots.txt": robots("Disallow: /no"),
        "a.test/": redirect("http://www.a.test/"),
        "www.a.test": lambda hit: page("/no", *(f"/{n}" for n in range(9)), title=hit.path),
    }
    process = cli.start(seed="http://a.test/", delay=0.1)
    usage = os.wait4(process.pid, 0)[2]
    assert len(web.hits) == 13
    assert web.shortest_gap(lambda host: True) >= 0.1
    assert usage.ru_nvcsw < 3000  # it sleeps, and does not poll


def test_crawl_delay_counts_from_the_end_of_a_redirected_robots_txt(cli, web):
    web.routes = {
        "a.test/robots.txt": redirect("/rules"),
        "a.test/rules": robots("Crawl-delay: 0.5"),
        "a.test/": page(),
    }
    cli.crawl(seed="http://a.test/", delay=0.1)
    assert [hit.path for hit in web.hits] == ["/robots.txt", "/rules", "/"]
    assert web.hits[2].time - web.hits[1].time >= 0.5


def test_robots_txt_that_redirects_to_a_waiting_site_waits_too(cli, web):
    web.routes = {
        "busy.test/": Reply(status=429, headers={"Retry-After": "86400"}),
        "a.test/robots.txt": redirect("http://busy.test/robots.txt"),
    }
    cli.finish(cli.start(seed="http://busy.test/"))
    web.hits.clear()
    cli.finish(cli.start(seed="http://a.test/"))
    assert [hit.url for hit in web.hits] == ["http://a.test/robots.txt"]


def test_sites_on_one_server_share_its_limit(cli, web):
    hosts = [f"shared{n}.test" for n in range(4)]
    web.routes = {host: page(title=host) for host in hosts}
    cli.crawl(seed=" ".join(f"http://{host}/" for host in hosts), delay=2)
    times = [hit.time for hit in web.hits]
    assert len(times) == 8
    assert times[-1] - times[0] >= 7 * 0.2 - 0.1
    assert web.shortest_gap(lambda host: True) > 0.1


def test_we_say_who_we_are_and_carry_no_secrets(cli, web):
    cli.env["SQUICRAWL_CONTACT"] = "https://me.example/\r\nX: y"
    text = "Write to ann@secret.example"
    links = ["mailto:bob@secret.example", "http://cy:secretword@a.test/x", "/?to=dee%40secret.example"]
    web.routes = {"a.test": page(*links, title=text, text=text, headers={"Set-Cookie": "id=secretcookie"})}
    outcome = cli.crawl(seed="http://a.test/")
    assert web.pages() == ["http://a.test/", "http://a.test/x"]
    for hit in web.hits:
        assert hit.headers["user-agent"].startswith("squicrawl/")
        assert "me.example" in hit.headers["user-agent"]
        assert not {"cookie", "authorization", "x"} & hit.headers.keys()
    assert b"secret" not in cli.stored_bytes()
    assert "secret" not in str(outcome.items)
    assert not cli.search("secret")


def test_page_directives(cli, web):
    web.routes = {
        "a.test/": page("/1", "/2", "/3", "/4"),
        "a.test/1": page("/from1", text=f"otter {prose(1)}", head='<meta name="ROBOTS" content="NoIndex">'),
        "a.test/2": page("/from2", text=f"otter {prose(2)}", head='<meta name="squicrawl" content="nofollow">'),
        "a.test/3": page(
            "/from3",
            text=f"otter {prose(3)}",
            head='<meta name="robots" content="all">',
            headers={"X-Robots-Tag": "none"},
        ),
        "a.test/4": page("/from4", text=f"otter {prose(4)}", headers={"X-Robots-Tag": "otherbot: noindex, nofollow"}),
    }
    cli.crawl(seed="http://a.test/")
    assert {url[-1] for url in web.pages() if "from" in url} == {"1", "4"}
    assert sorted(cli.search("otter")) == ["http://a.test/2", "http://a.test/4"]
    with open_database(cli.db) as database:
        assert database.value("select count(*) from documents") == 3

import asyncio
import resource
import time
from types import SimpleNamespace

from squicrawl.net.failures import NO_ROUTE, Failure
from squicrawl.net.outage import OutageWatch
from squicrawl.net.resolver import Resolver
from tests.cli import only_on, until
from tests.test_crawl import tree
from tests.web import Reply, in_turn, page

pytestmark = only_on("sqlite")


def test_resets_cut_bodies_and_odd_servers(cli, web):
    cut = Reply(raw=b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 900\r\n\r\n<a href=/kept>")
    chunked = b"HTTP/1.1 103 Hints\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    replies = {
        "reset": (in_turn(Reply(raw=b""), Reply(raw=b""), page()), None),
        "cutonce": (in_turn(cut, page()), None),
        "cut": (cut, "incomplete body"),
        "babble": (Reply(raw=b"SSH-2.0-OpenSSH\r\n"), "malformed response"),
        "headers": (Reply(raw=b"HTTP/1.1 200 OK\r\n" + b"X: y\r\n" * 100_000), "malformed response"),
        "old": (Reply(raw=b"HTTP/1.0 200 OK\ncontent-type: text/html\n\n<title>Old</title>"), None),
        "chunks": (Reply(raw=chunked + b"3\r\n<p>\r\n2\r\nhi\r\n0\r\nTrailer: x\r\n\r\n"), None),
    }
    web.routes = {f"{name}.test/": reply for name, (reply, _) in replies.items()}
    items = cli.crawl(seed=" ".join(f"http://{name}.test/" for name in replies), settings={"RETRY_TIMES": 1}).by_url
    assert {name: items[f"http://{name}.test/"]["error"] for name in replies} == {
        name: error for name, (_, error) in replies.items()
    }
    assert "http://cut.test/kept" in items


def test_names_that_stall_hold_up_no_others(cli, web):
    hosts = [f"{kind}{n}.test" for kind in ("slow", "good") for n in range(30)]
    web.routes = {"a.test/": page(*(f"http://{host}/" for host in hosts), "http://dead.test/1", "http://dead.test/2")}
    web.routes |= {host: page(title=host) for host in hosts}
    web.stalls = lambda name: name.startswith("slow") and web.lookups.count(name) <= 2
    assert sum(item["indexed"] for item in cli.crawl(seed="http://a.test/", settings={"DNS_TIMEOUT": 2}).items) == 61
    assert all("good" in url for url in web.pages()[1:31])
    assert web.lookups.count("dead.test") == 1


def test_many_kept_connections_under_a_low_file_limit(cli, web):
    web.routes = tree(2000, 1)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))}
    items = cli.crawl(seed="http://s0.test/", text=0, options=limit).items
    assert len(items) == 2000 and all(item["indexed"] for item in items)


def test_the_crawl_waits_while_the_network_is_away(cli, web):
    web.routes = tree(60, 4, wait=0.05)
    process = cli.start(seed="http://s0.test/", settings={"CONCURRENT_REQUESTS": 8, "RETRY_TIMES": 1})
    until(lambda: len(web.hits) > 30)
    web.down()
    time.sleep(5)
    web.up()
    outcome = cli.finish(process)
    assert "network seems to be down" in outcome.log
    assert len(outcome.items) == 240 and all(item["indexed"] for item in outcome.items)


def test_a_first_host_without_a_route_is_no_outage_while_names_resolve(web, db):
    async def explains():
        resolver = Resolver([f"127.0.0.1:{web.dns_port}"], 0.3)
        watch = OutageWatch(SimpleNamespace(answering={}), resolver, lambda problem: None)
        try:
            return await watch.explains(Failure(NO_ROUTE), "http://a.test/")
        finally:
            await resolver.close()

    assert not asyncio.run(explains())
    web.stalls = lambda name: True
    assert asyncio.run(explains())

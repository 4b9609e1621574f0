import asyncio
import socketserver
import time

import pytest
from scrapy import Request

from tests.loopback import NXDOMAIN, REFUSED, SERVFAIL, SILENCE, address_of, page
from tests.net.servers import serving


@pytest.fixture(autouse=True)
def pages(web):
    web.routes = lambda hit: page()


def sites(count, kind="s"):
    return [f"http://{kind}{n}.test/" for n in range(count)]


class Answer(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(4096)
        self.request.sendall(b"HTTP/1.0 200 OK\r\n\r\n")


@pytest.mark.parametrize("address", ["127.0.0.3", "::1"])
def test_each_address_of_a_name_is_tried(web, wire, address):
    web.resolve = lambda name: ["127.0.0.2", "127.0.0.3", "127.0.0.4", "::1"]
    with serving(Answer, address) as port:
        assert str(wire.get(f"http://a.test:{port}/").ip_address) == address
        assert address != "::1" or wire.status(f"http://localhost:{port}/") == 200


def test_search_domains_are_for_names_that_the_user_typed(web, connect, monkeypatch):
    monkeypatch.setenv("LOCALDOMAIN", "corp.test")
    wire = connect()
    for host in ("wiki", "docs.eu"):
        wire.network.trust(host)
    urls = [f"http://{host}:{web.port}/" for host in ("wiki", "docs.eu", "linked")]
    assert wire.statuses(urls) == [200, 200, "no such host"]
    assert "linked.corp.test" not in web.lookups
    assert wire.status("http://a.test/", meta={"proxy": f"relay:{web.port}"}) == 200


def test_a_slow_name_has_its_time_and_holds_up_no_others(web, connect):
    web.dns_wait = lambda name: 1.2 * name.startswith("slow")
    wire = connect(DNS_TIMEOUT=3)
    wire.statuses(sites(5))
    assert wire.statuses(sites(20, "slow") + sites(20, "quick")) == [200] * 40
    assert all("quick" in url for url in web.pages()[5:25])


def test_a_broken_name_is_blamed_and_a_dead_one_is_remembered(web, connect, caplog):
    web.resolve = lambda name: {"silent.test": SILENCE, "broken.test": SERVFAIL}.get(name) or address_of(name)
    wire = connect(DNS_TIMEOUT=0.5)
    urls = [f"http://{name}.test/" for name in ("a", "silent", "broken", "dead")]
    assert wire.statuses(urls) == [200, "DNS failure", "DNS failure", "no such host"]
    assert wire.get("http://dead.test/2") == "no such host"
    assert web.lookups.count("dead.test") == 2
    assert not caplog.records


@pytest.mark.parametrize("rest", [SILENCE, REFUSED, NXDOMAIN])
def test_a_resolver_with_a_rate_limit_loses_no_site(web, connect, rest):
    tokens, last = 50.0, time.monotonic()

    def limited(name):
        nonlocal tokens, last
        now = time.monotonic()
        tokens, last = min(tokens + (now - last) * 100, 50), now
        if tokens < 1:
            return rest
        tokens -= 1
        return address_of(name)

    web.resolve = limited
    assert connect().statuses(sites(90)) == [200] * 90


@pytest.mark.parametrize("says", [NXDOMAIN, REFUSED])
def test_one_lucky_control_does_not_make_an_overloaded_resolver_believed(web, wire, says):
    wire.statuses(sites(3))
    web.resolve = lambda name: says if name == "a.test" and web.lookups.count(name) <= 3 else address_of(name)
    throttle = wire.network._servers.throttle
    for _ in range(500):
        throttle.note_answer()
    throttle.slow_down()
    assert wire.status("http://a.test/") == 200


def test_our_own_stall_is_not_taken_for_a_slow_resolver(web, connect, caplog):
    wire = connect(DNS_TIMEOUT=0.2)
    wire.statuses(sites(1))

    async def stall_while_a_question_is_out():
        locating = asyncio.create_task(wire.network.locate(Request("http://new.test/")))
        for _ in range(3):
            await asyncio.sleep(0)
        time.sleep(0.3)
        return await locating

    assert wire.run(stall_while_a_question_is_out()) == address_of("new.test")
    assert web.lookups.count("new.test") == 1
    assert not caplog.records


def test_many_dead_names_do_not_slow_the_lookups(wire, caplog):
    wire.statuses(sites(3))
    assert set(wire.statuses(sites(300, "dead"))) == {"no such host"}
    assert not caplog.records

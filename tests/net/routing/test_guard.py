import pytest

from squicrawl.net.http.handle import Handle
from squicrawl.net.routing.guard import Guard
from tests.loopback import page

NOT_PUBLIC = """0.0.0.0 10.0.0.1 100.64.0.1 169.254.0.9 192.0.0.8 192.0.0.9 192.88.99.2 198.19.0.1 224.0.0.1 240.0.0.1
    ::1 ::a00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2002:a00:1:: 3fff::1 5f00::1 fd00::1 fe80::1"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_the_guard_refuses(address):
    assert not Guard([]).allows(address)


def test_the_guard_allows_public_and_exempt_addresses():
    assert all(map(Guard(["10.1.0.0/16"]).allows, ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822", "10.1.2.3"]))


def test_only_the_allowed_addresses_of_a_name_are_connected_to(web, connect):
    web.routes = lambda hit: page()
    web.resolve = {"both.test": ["127.0.0.2", "127.0.0.3"], "inner.test": "127.0.0.2"}.get
    wire = connect(SQUICRAWL_ALLOW_NETWORKS="127.0.0.3")
    assert wire.get("http://inner.test/") == wire.get(f"http://0x7f.2:{web.port}/") == "private address"
    assert str(wire.get("http://both.test/").ip_address) == "127.0.0.3"
    assert web.connections == 1
    wire.network.trust("inner.test")
    assert wire.status("http://inner.test/") == 200


def test_an_address_that_libcurl_finds_by_itself_gets_no_socket(web, wire, monkeypatch):
    monkeypatch.setattr(Handle, "_pin", lambda self, route: [f"a.test:{web.port}:127.0.0.2"])
    assert wire.get("http://a.test/") == "cannot connect"
    assert web.connections == 0

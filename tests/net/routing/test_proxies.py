import socketserver

import pytest
from scrapy import Request

from squicrawl.model.errors import BadArgument
from squicrawl.net import outage
from tests.loopback import address_of, page
from tests.net.servers import relay, serving


@pytest.fixture
def urls(web, authority, serve_tls):
    web.routes = lambda hit: page(headers={"Connection": "close"})
    return ["http://a.test/", f"https://a.test:{serve_tls(authority.issue_cert('a.test'))}/"]


@pytest.fixture
def unused_port():
    with serving(socketserver.BaseRequestHandler) as port:
        return port


@pytest.mark.parametrize(
    ("variables", "asked"),
    [
        ({"http_proxy": "http://{}", "HTTPS_PROXY": "{}"}, ["a.test"] * 2),
        ({"ALL_PROXY": "socks5h://{}"}, ["a.test"] * 2),
        ({"all_proxy": "socks5://{}"}, [address_of("a.test")] * 2),
        ({"https_proxy": "http://{}/"}, ["a.test"]),
        ({"all_proxy": "{}", "no_proxy": "x.test, .a.test"}, []),
    ],
)
def test_proxy_variables(urls, connect, monkeypatch, variables, asked):
    log = []
    with serving(relay(log)) as port:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(f"127.0.0.1:{port}"))
        wire = connect()
        assert all(b"<title>" in wire.get(url).body for url in urls)
        assert log == asked


def test_a_request_chooses_its_proxy(web, urls, connect, monkeypatch, unused_port):
    monkeypatch.setenv("all_proxy", f"127.0.0.1:{unused_port}")
    monkeypatch.setenv("no_proxy", "a.test,127.0.0.0/8")
    wire, proxy = connect(), {"proxy": f"http://u:p%40/@127.0.0.1:{web.port}"}
    assert wire.status("http://a.test/", meta=proxy) == wire.status("http://b.test/", meta={"proxy": None}) == 200
    assert wire.status(f"http://127.0.0.5:{web.port}/", headers={"Proxy-Authorization": "secret"}) == 200
    assert [hit.headers.get("proxy-authorization") for hit in web.hits] == ["Basic dTpwQC8=", None, None]
    assert wire.get("http://a.test/", meta={"proxy": f"127.0.0.1:{unused_port}"}) == "cannot connect"


def test_behind_a_proxy_the_guard_judges_the_names_that_resolve_here(web, urls, connect, monkeypatch):
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{web.port}")
    wire = connect(SQUICRAWL_ALLOW_NETWORKS="")
    assert wire.statuses(["http://a.test/", "http://dead.test/"]) == ["private address", 200]
    assert wire.run(wire.network.locate(Request("http://dead.test/"))) == "dead.test"


@pytest.mark.parametrize("is_forwarded", [False, True])
def test_a_proxy_that_is_away_is_waited_for(web, urls, connect, monkeypatch, unused_port, caplog, is_forwarded):
    monkeypatch.setenv("all_proxy", f"user:secret@127.0.0.1:{unused_port}")
    wire = connect()
    with serving(socketserver.BaseRequestHandler, port=unused_port if is_forwarded else 0):
        assert [wire.get(url) for url in urls] == ["postponed"] * 2
        assert wire.network.needs_backout()
    assert f"proxy http://127.0.0.1:{unused_port} does not answer" in caplog.text
    assert not web.connections
    with serving(relay([]), port=unused_port):
        assert wire.statuses(urls) == [200, 200]


@pytest.mark.parametrize("host", ["127.0.0.1", "dead.test"])
def test_a_proxy_that_never_answers_stops_the_run(urls, connect, monkeypatch, unused_port, host):
    monkeypatch.setattr(outage, "GIVE_UP_AT_START", 0.1)
    monkeypatch.setenv("all_proxy", f"{host}:{unused_port}")
    wire = connect()
    assert wire.statuses(urls) == ["postponed"] * 2
    assert "does not answer" in str(wire.problems[0])


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_a_proxy_that_refuses_us_stops_the_run(urls, connect, monkeypatch, scheme):
    with serving(relay([], refusal=407)) as port:
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{port}")
        for url in urls:
            wire = connect()
            assert wire.get(url) == "postponed"
            assert "refuses" in str(wire.problems[0])


def test_a_site_that_the_proxy_cannot_reach_is_blamed(urls, connect, monkeypatch):
    with serving(relay([], refusal=502)) as port:
        monkeypatch.setenv("all_proxy", f"127.0.0.1:{port}")
        assert connect().statuses(urls) == [502, "cannot connect"]


@pytest.mark.parametrize("value", ["ftp://u:secret@relay.test", "relay.test:port", "/run/relay.sock"])
def test_a_proxy_that_cannot_be_used_is_not_passed_by(connect, monkeypatch, value):
    monkeypatch.setenv("https_proxy", value)
    with pytest.raises(BadArgument, match="https_proxy must be") as raised:
        connect()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("certified", ["relay.test", "other.test"])
def test_a_proxy_over_tls_is_verified(web, authority, serve_tls, connect, monkeypatch, certified):
    web.routes = lambda hit: page()
    monkeypatch.setenv("http_proxy", f"https://relay.test:{serve_tls(authority.issue_cert(certified))}")
    wire = connect()
    if certified == "relay.test":
        assert wire.status("http://a.test/") == 200
        assert not web.connections
    else:
        assert wire.status("http://a.test/") == "postponed"
        assert "bad certificate" in str(wire.problems[0])

import gzip
import itertools
import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

import brotli
import psutil
import pytest
import trustme

from squicrawl.net.failures import Failure
from squicrawl.net.guard import Guard
from tests.cli import only_on, until
from tests.web import Reply, Web, page, redirect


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


@pytest.mark.parametrize(
    "address",
    [
        "10.0.0.1",
        "169.254.0.9",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fe80::1",
        "fd00::1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
        "::a00:1",
    ],
)
def test_the_guard_refuses(address):
    with pytest.raises(Failure, match="private address"):
        Guard([], []).allowed("a.test", [address])


def test_the_guard_keeps_only_the_public_addresses_of_a_name():
    assert Guard([], []).allowed("a.test", ["10.0.0.1", "93.184.216.34"]) == ["93.184.216.34"]


@pytest.fixture
def secure_web(cli):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("good.test").configure_cert(context)
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    cli.env["SSL_CERT_FILE"] = str(cli.folder / "ca.pem")
    secure = Web({"good.test/": page("https://wrong.test/"), "wrong.test/": page()}, tls=context)
    yield secure
    secure.down()


@only_on("sqlite")
def test_certificates_are_verified(cli, secure_web):
    items = cli.crawl(seed=f"https://good.test:{secure_web.port}/").items
    assert [item["error"] for item in items] == [None, "bad certificate"]
    assert {hit.host for hit in secure_web.hits} == {"good.test"}


@only_on("sqlite")
def test_proxy_variables_are_used(cli, web, secure_web):
    with tunnel_proxy() as (port, tunnels):
        cli.env |= {"http_proxy": f"http://u:p@127.0.0.1:{web.port}", "https_proxy": f"http://127.0.0.1:{port}"}
        web.routes = lambda hit: page() if hit.path == "http://dead.test:81/" else None
        items = cli.crawl(seed=f"http://dead.test:81/ https://good.test:{secure_web.port}/", depth=0).items
    assert [item["indexed"] for item in items] == [True, True]
    assert tunnels == [f"good.test:{secure_web.port}"] and web.hits[0].headers["proxy-authorization"] == "Basic dTpw"


@contextmanager
def tunnel_proxy():
    tunnels = []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            tunnels.append(self.request.recv(4096).split()[1].decode())
            with socket.create_connection(("127.0.0.1", tunnels[-1].split(":")[1])) as far, suppress(OSError):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {far: self.request, self.request: far}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1], tunnels
        server.shutdown()


@only_on("sqlite")
def test_a_bare_name_and_a_twin_fall_back_to_http(cli, web):
    web.routes = {"a.test/": page("https://b.test/", "http://b.test/"), "b.test/": page()}
    cli.crawl(seed=f"a.test:{web.port}")
    assert web.pages() == ["http://a.test/", "http://b.test/"]


@only_on("sqlite")
def test_bodies_are_limited(cli, web):
    sent = []
    top = b'<html><a href="/kept-%b">x</a>'
    replies = {
        "listen": Reply(
            type="audio/mpeg", chunks=(sent.append(1) or b"x" * 9000 for _ in itertools.count()), pause=0.01
        ),
        "blob": Reply(type="application/octet-stream", chunks=itertools.repeat(b"\0" * 9000)),
        "long": Reply(top % b"long" + b"<p>words and words</p>" * 1_400_000),
        "gzip": Reply(gzip.compress(top % b"gzip" + b" " * 100_000_000, 1), headers={"Content-Encoding": "gzip"}),
        "br": Reply(brotli.compress(top % b"br" + b" " * 100_000_000, quality=1), headers={"Content-Encoding": "br"}),
        "drip": Reply(chunks=itertools.repeat(b" "), pause=0.2),
        "garbled": Reply(b"\x1f\x8bnonsense" * 9, headers={"Content-Encoding": "gzip"}),
    }
    web.routes = {f"{name}.test/": reply for name, reply in replies.items()}
    items = cli.crawl(
        seed=" ".join(f"http://{name}.test/" for name in replies), settings={"DOWNLOAD_TIMEOUT": 4}
    ).by_url
    assert {name: items[f"http://{name}.test/"]["error"] for name in replies} == {
        "listen": "not a page",
        "blob": "not a page",
        "long": "too large",
        "gzip": "too large",
        "br": "too large",
        "drip": "timeout",
        "garbled": "bad compression",
    }
    assert {url.rpartition("-")[2] for url in web.pages() if "kept" in url} == {"long", "gzip", "br"}
    assert len(sent) < 200


@only_on("sqlite")
def test_a_crawl_listens_on_nothing_and_loads_no_browser(cli, web):
    web.routes = {"a.test/": page("/slow"), "a.test/slow": Reply(wait=30)}
    process = psutil.Process(cli.start(seed="http://a.test/").pid)
    until(lambda: len(web.pages()) == 2)
    assert psutil.CONN_LISTEN not in {connection.status for connection in process.net_connections()}
    assert not process.children() and not any("greenlet" in mapped.path for mapped in process.memory_maps())

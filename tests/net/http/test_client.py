import asyncio
import gzip
import itertools
import weakref
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy import signals
from scrapy.exceptions import StopDownload
from scrapy.http import HtmlResponse

from squicrawl.extract.compression import unpack
from squicrawl.model.zstd import zstd
from squicrawl.net.http import budget
from tests.loopback import Reply, page

BODY = b"<html><title>Odd</title><p>but whole, yes."
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CHUNKED = b"%x\r\n%b\r\n0\r\nTrailer: x\r\n\r\n" % (len(BODY), BODY)


def with_header(line, body=BODY):
    return OK + line + b"\r\n\r\n" + body


def coded(coding, body):
    return with_header(b"Content-Encoding: " + coding, body)


ODD_BUT_WHOLE = {
    "space-before-colon": with_header(b"X-A : b"),
    "space-in-name": with_header(b"Cache Control: x"),
    "folded": with_header(b"X: a\r\n b"),
    "length-twice": with_header(b"Content-Length: 42\r\nContent-Length: 42"),
    "length-list": with_header(b"Content-Length: 42, 42"),
    "lower-case": b"http/1.1 200 ok\r\n\r\n" + BODY,
    "bare-line-feeds": b"HTTP/1.0 200\ncontent-type: text/html\n\n" + BODY,
    "hints": b"HTTP/1.1 103 Hints\r\nLink: x\r\n\r\n" + with_header(b"Transfer-Encoding: chunked", CHUNKED),
    "identity": with_header(b"Transfer-Encoding: identity"),
    "transfer-gzip": with_header(b"Transfer-Encoding: gzip", gzip.compress(BODY)),
    "unknown-coding": coded(b"utf-8", BODY),
    "gzip-in-name-only": coded(b"gzip", BODY),
    "gzip-twice": coded(b"gzip, gzip", gzip.compress(gzip.compress(BODY))),
    "two-coding-lines": coded(b"deflate\r\nContent-Encoding: BR", brotli.compress(zlib.compress(BODY))),
    "raw-deflate": coded(b"deflate", zlib.compress(BODY, wbits=-15)),
    "gzip-members": coded(b"gzip", gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]) + b"\r\n<!-- 3 ms -->"),
    "zstd-frames": coded(b"zstd", zstd.compress(BODY[:9]) + zstd.compress(BODY[9:])),
}


def test_odd_responses_are_read_whole(web, wire):
    web.routes = lambda hit: Reply(raw=ODD_BUT_WHOLE[hit.path[1:]])
    responses = {name: wire.get(f"http://a.test/{name}") for name in ODD_BUT_WHOLE}
    assert {name: (got.body, got.flags) for name, got in responses.items()} == dict.fromkeys(responses, (BODY, []))


def test_a_length_that_is_no_number_is_ignored_at_the_next_try(web, wire):
    web.routes = lambda hit: Reply(raw=with_header(b"Content-Length: 42;"))
    assert wire.get("http://a.test/") == "connection lost"
    assert len(web.hits) == 1
    assert wire.get("http://a.test/").body == BODY


def test_what_is_not_http_fails(web, wire):
    raws = {"/ssh": b"SSH-2.0-OpenSSH\r\n", "/headers": OK + b"X: y\r\n" * 100_000, "/nothing": b""}
    web.routes = lambda hit: Reply(raw=raws[hit.path])
    assert wire.statuses(f"http://a.test{path}" for path in raws) == ["malformed response"] * 2 + ["connection lost"]
    assert wire.get("ftp://a.test/") == "not an http(s) URL"


@given(st.lists(st.binary(max_size=50) | st.just(b"ab" * 70_000), min_size=1, max_size=4), st.integers(0, 300_000))
def test_any_members_unpack_to_the_start_of_their_whole(parts, limit):
    for coding, pack in (("gzip", lambda part: gzip.compress(part, len(part) % 3 % 2)), ("zstd", zstd.compress)):
        assert unpack(b"".join(map(pack, parts)), coding, limit) == b"".join(parts)[: limit + 1]


def test_bodies_are_limited(web, connect):
    def endless(start, filler, **reply):
        return Reply(chunks=itertools.chain([start], itertools.repeat(filler * 9000)), **reply)

    bomb, limit = b"<html>" + b" " * 9_000_000, 500_000
    feed = b'<?xml version="1.0"?><rss>' + b" " * 2 * limit
    replies = {
        "audio": (Reply(type="audio/mpeg", chunks=[b"", b""], pause=60), 0, "not a page"),
        "blob": (endless(b"", b"\0", type="application/octet-stream"), 0, "not a page"),
        "json": (endless(b'{"features":[', b"1,", type="application/geo+json"), 0, "not a page"),
        "tarball": (endless(gzip.compress(bytes(9000), 0), b"\0", type="application/gzip"), 0, "not a page"),
        "long": (endless(b"<html>", b" "), limit, "too large"),
        "gzip": (Reply(raw=coded(b"gzip", gzip.compress(bomb, 1))), limit, "too large"),
        "br": (Reply(raw=coded(b"br", brotli.compress(bomb, quality=1))), limit, "too large"),
        "zstd": (Reply(raw=coded(b"zstd", zstd.compress(bomb))), limit, "too large"),
        "garbled": (Reply(raw=coded(b"gzip", b"\x1f\x8bnonsense" * 9)), 0, "bad compression"),
        "cut": (Reply(raw=with_header(b"Content-Length: 900")), len(BODY), "incomplete body"),
        "error": (endless(b"<html>", b" ", status=500), 64 * 1024, "too large"),
        "feed": (Reply(feed, type="text/html"), len(feed), None),
        "packed-feed": (Reply(feed, type="application/gzip", packed=True), len(feed), None),
    }
    web.routes = lambda hit: replies[hit.path[1:]][0]
    wire = connect(SQUICRAWL_PAGE_MAXSIZE=limit)
    for name, (_, size, flaw) in replies.items():
        response = wire.get(f"http://a.test/{name}")
        assert len(response.body) == size, name
        assert response.flags == ([flaw] if flaw else []), name
    web.routes = lambda hit: Reply(b"\0" * 5000, type="image/png")
    assert len(wire.get("http://a.test/", meta={"any_body": True}).body) == 5000
    assert len(wire.get("http://a.test/", meta={"download_maxsize": 70}).body) == 70


def test_only_large_responses_wait_until_earlier_ones_are_let_go(web, wire, monkeypatch):
    monkeypatch.setattr(budget, "MOST_IN_MEMORY", 500_000)
    monkeypatch.setattr(budget, "MOST_ARRIVING", 500_000)
    packed = coded(b"gzip", gzip.compress(b"<html>" + b" " * 300_000))
    web.routes = {"a.test": page(text="x" * 600_000), "small.test": page(), "packed.test": Reply(raw=packed)}

    async def scenario():
        held = await wire.attempt("http://a.test/1")
        second = asyncio.create_task(wire.attempt("http://a.test/2"))
        while not wire.network.needs_backout():
            assert not second.done()
            await asyncio.sleep(0.01)
        third = asyncio.create_task(wire.attempt("http://packed.test/"))
        assert (await wire.attempt("http://small.test/")).status == 200
        await asyncio.sleep(0.1)
        assert not second.done()
        assert not third.done()
        size = len(held.body)
        del held
        assert len((await second).body) == size
        del second
        assert (await third).status == 200

    wire.run(scenario())


def test_a_finished_request_is_not_kept_alive(web, wire):
    async def fetch_and_drop():
        return weakref.ref((await wire.attempt("http://a.test/")).request)

    assert wire.run(fetch_and_drop())() is None


def test_timeouts(web, connect):
    web.routes = {"a.test/late": page(wait=0.3), "a.test/drip": Reply(chunks=itertools.repeat(b"<p>"), pause=0.02)}
    wire = connect(DOWNLOAD_TIMEOUT=0)
    assert wire.status("http://a.test/late") == 200
    assert wire.get("http://a.test/late", meta={"download_timeout": 0.1}) == "timeout"
    dripped = wire.get("http://a.test/drip", meta={"download_timeout": 0.4})
    assert dripped.flags == ["timeout"]
    assert dripped.body.startswith(b"<p>")


def test_a_request_is_sent_as_it_is_on_a_kept_connection(web, connect):
    web.routes = lambda hit: page()
    wire = connect(DEFAULT_REQUEST_HEADERS={"DNT": 1, "DPR": 1.5, "X-Gone": "x", "X-Never": None})
    response = wire.get("http://a.test/a?b=c", headers={"x-gone": None, "X-Two": "1\r\nX-Evil: 2"})
    wire.get("http://a.test/", method="PUT", body=b"\0data")
    wire.get("http://a.test")
    first, put, plain = web.hits
    usual = {"host": f"a.test:{web.port}", "user-agent": "squicrawl/test", "dnt": "1", "dpr": "1.5"}
    assert first.path == "/a?b=c"
    assert first.headers == usual | {"x-two": "1  X-Evil: 2"}
    assert put.method == "PUT"
    assert put.body == b"\0data"
    assert put.headers["content-length"] == "5"
    assert plain.method == "GET"
    assert plain.path == "/"
    assert plain.headers == usual | {"x-gone": "x"}
    assert web.connections == 1
    assert response.meta["download_latency"] > 0
    assert str(response.ip_address) == web.resolve("a.test")
    assert response.protocol == "HTTP/1.1"
    assert wire.get("http://a.test/", method="HEAD").body == b""


def test_a_request_leaves_from_its_bindaddress(web, wire):
    web.routes = lambda hit: page()
    assert wire.status("http://a.test/", meta={"bindaddress": ("127.0.0.9", 0)}) == 200
    assert web.peers() == ["127.0.0.9"]


def test_idle_connections_are_closed(web, connect):
    web.routes = lambda hit: page()
    wire = connect(CONNECTION_KEEPALIVE_TIMEOUT=1, CONCURRENT_CONNECTIONS_PER_HANDLER=3)
    assert wire.statuses(f"http://s{n}.test/" for n in range(9)) == [200] * 9

    async def until_open(most):
        while len(web.peers()) > most:
            await asyncio.sleep(0.02)
        return len(web.peers())

    assert wire.run(asyncio.wait_for(until_open(3), 10)) > 0
    wire.run(asyncio.wait_for(until_open(0), 10))


def test_signal_handlers_see_a_download_and_may_stop_it(web, wire):
    web.routes = {"a.test": Reply(BODY)}
    seen = []

    def on_headers(headers, body_length, request):
        seen.append((headers["Content-Type"], body_length))
        if request.url.endswith("stop"):
            raise StopDownload(fail=False)

    def on_bytes(data, request):
        seen.append(data)
        if request.url.endswith("fail"):
            raise StopDownload

    wire.crawler.signals.connect(on_headers, signals.headers_received)
    wire.crawler.signals.connect(on_bytes, signals.bytes_received)
    assert wire.get("http://a.test/").body == BODY
    assert seen == [(b"text/html; charset=utf-8", len(BODY)), BODY]
    stopped = wire.get("http://a.test/stop")
    assert stopped.body == b""
    assert stopped.flags == ["download_stopped"]
    with pytest.raises(StopDownload) as raised:
        wire.get("http://a.test/fail")
    assert raised.value.response.body == BODY


def test_a_server_that_restarts_under_a_kept_connection_is_only_away(web, wire):
    def restart(hit):
        web._server.close()
        return Reply(raw=b"")

    web.routes = {"a.test/": page(), "a.test/next": restart}
    wire.get("http://a.test/")
    assert wire.get("http://a.test/next") == "connection refused"  # which is tried again
    web.up()
    assert wire.status("http://a.test/") == 200


def test_a_page_whose_last_content_type_says_nothing_is_read(web, wire):
    web.routes = lambda hit: Reply(raw=with_header(b"Content-Type: */*", b"<p>A page"))
    response = wire.get("http://a.test/")
    assert isinstance(response, HtmlResponse)
    assert response.body == b"<p>A page"

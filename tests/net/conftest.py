import asyncio
import os
import ssl
from contextlib import ExitStack

import pytest
import trustme
import uvloop
from scrapy import Request, Spider
from scrapy.crawler import Crawler

from squicrawl import settings as defaults
from squicrawl.net import outage
from squicrawl.net.dns import nameservers
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.network import Network
from tests.loopback import Web
from tests.net.servers import server_context


class Wire:
    """A Network on a loop of its own, with the test web's name server."""

    def __init__(self, web, runner, settings):
        self.web, self.run, self.problems = web, runner.run, []
        ours = {"SQUICRAWL_DNS_SERVERS": f"127.0.0.1:{web.dns_port}", "SQUICRAWL_ALLOW_NETWORKS": "127.0.0.0/8,::1"}
        self.crawler = Crawler(Spider, {k: v for k, v in vars(defaults).items() if k.isupper()} | ours | settings)
        self.network = Network(self.crawler, "squicrawl/test", self.problems.append)

    async def attempt(self, url, **arguments):
        """The response, the reason of a failure, or "postponed"."""
        try:
            return await self.network.download(Request(self.web.real(url), **arguments))
        except Failure as failure:
            return failure.reason
        except Postponed:
            return "postponed"

    async def persist(self, url):
        """Ask as the engine does, until there is an outcome."""
        while (outcome := await self.attempt(url)) == "postponed" and not self.problems:
            await asyncio.sleep(0.02)
        return outcome

    def get(self, url, **arguments):
        return self.run(self.attempt(url, **arguments))

    def status(self, url, **arguments):
        return _status(self.get(url, **arguments))

    def statuses(self, urls):
        async def together():
            return await asyncio.wait_for(asyncio.gather(*map(self.persist, urls)), 60)

        return [_status(outcome) for outcome in self.run(together())]


def _status(outcome):
    return getattr(outcome, "status", outcome)


@pytest.fixture
def connect(web, monkeypatch):
    """Makes a Wire with the given settings. Its checks follow each other faster than in a crawl."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(nameservers, "_CONTROL_INTERVAL", 0.02)
    monkeypatch.setattr(outage, "_PROBE_INTERVAL", 0.05)
    monkeypatch.setattr(outage, "_WAIT_FOR_TRAFFIC", 0.1)
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner, ExitStack() as wires:

        def connect(**settings):
            wire = Wire(web, runner, settings)
            wires.callback(lambda: runner.run(wire.network.close()))
            return wire

        yield connect


@pytest.fixture
def wire(connect):
    return connect()


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """The only root that is trusted."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "no-such-folder"))
    return authority


@pytest.fixture
def serve_tls(web):
    """Serves the test web's routes under a certificate, and gives the port."""
    with ExitStack() as servers:

        def serve_tls(certificate, ciphers=None):
            context = server_context(certificate)
            if ciphers:
                context.maximum_version = ssl.TLSVersion.TLSv1_2
                context.set_ciphers(ciphers)
            secure = Web(web.routes, tls=context)
            servers.callback(secure.down)
            return secure.port

        yield serve_tls

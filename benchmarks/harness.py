"""What the benchmarks share: a web on loopback with a scratch folder, and ways to run the product against it."""

import http.client
import ssl
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import trustme

from benchmarks import costs
from tests.cli import ROOT, Cli
from tests.loopback import Web

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
STOCK = "stock Scrapy"


class Bench(Cli):
    """Runs each crawl or command as a process of its own, and returns its `Cost`. `open_bench` makes one."""

    def __init__(self, web, folder, scheme):
        super().__init__(web, folder, str(folder / "sites.db"))
        self.seed = f"{scheme}://start.test/"
        self.size_of = costs.resident_size

    def use_database(self, location):
        self.db = str(location)
        self.env["SQUICRAWL_DB"] = self.db

    def new_crawl(self, spider="links", **arguments):
        """As `resumed_crawl`, in a new SQLite database."""
        self.use_database(self.folder / f"sites{len(self.processes)}.db")
        return self.resumed_crawl(spider, **arguments)

    def resumed_crawl(self, spider="links", **arguments):
        """A run on the database in use. It has no delay, unless `delay=None` asks for the default."""
        arguments.setdefault("seed", self.seed)
        return self._measure(lambda: self.start(spider, options=QUIET, **arguments))

    def stock_crawl(self, **settings):
        """A crawl by `stock.py`, which writes its items to stock.jsonl."""
        words = ["runspider", ROOT / "benchmarks/stock.py", "-O", "stock.jsonl"]
        words += ["-a", f"seed={self.web.real(self.seed)}"]
        for name, value in settings.items():
            words += ["-s", f"{name}={value}"]
        return self.python("-m", "scrapy", *words)

    def command(self, *words):
        return self._measure(lambda: self.launch(*words, **QUIET))

    def python(self, *words):
        return self._measure(lambda: subprocess.Popen([sys.executable, *words], cwd=self.folder, env=self.env, **QUIET))

    @contextmanager
    def serving(self, *options):
        """Run `serve` for the length of a `with` statement, and give a `Visitor` of its pages."""
        server = self.launch("serve", "--port", 0, *options)
        try:
            yield Visitor(server)
        finally:
            server.kill()

    def _measure(self, start):
        earlier_hits = len(self.web.hits)
        cost = costs.measure(start, self.size_of)
        cost.hits = self.web.hits[earlier_hits:]
        return cost


class Visitor:
    """Asks a running `serve` for pages, over one connection."""

    def __init__(self, server):
        self.server = server
        address = server.stdout.readline().split()[1]  # from "Serving ADDRESS until Ctrl-C"
        self._connection = http.client.HTTPConnection(urlsplit(address).netloc)

    def cpu_milliseconds(self, path):
        """What one page costs the server."""
        before = costs.cpu_seconds_of(self.server.pid)
        self._connection.request("GET", path)
        response = self._connection.getresponse()
        assert response.read(), path
        assert response.status == 200, path
        return 1000 * (costs.cpu_seconds_of(self.server.pid) - before)


@contextmanager
def open_bench(routes, scheme="http"):
    """Serve these routes, as `tests/loopback.py` takes them, for the length of a `with` statement."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        web = Web(routes, tls=_tls_for_any_name(authority) if scheme == "https" else None)
        bench = Bench(web, folder, scheme)
        bench.env["SSL_CERT_FILE"] = str(folder / "ca.pem")
        try:
            yield bench
        finally:
            web.down()


def _tls_for_any_name(authority):
    """A server's context that makes a certificate for whichever host a client asks for."""

    @lru_cache(maxsize=5000)
    def context_for(host):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(context)
        return context

    def switch_context(connection, host, _):
        connection.context = context_for(host)

    first_context = context_for("start.test")
    first_context.sni_callback = switch_context
    return first_context


def report(name, *figures):
    """Print one line of results."""
    print(f"  {name:<48} {'; '.join(figures)}", flush=True)

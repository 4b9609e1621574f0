"""Real pages: three of Debian's manuals, gzipped, over HTTPS. They need the packages in `PACKAGES`."""

import functools
import gzip
import mimetypes
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from benchmarks.harness import open_bench, report
from benchmarks.speed import compare_with_stock
from squicrawl.api import Database
from tests.loopback import Reply, page

PACKAGES = {"python.test": "python3*-doc", "postgresql.test": "postgresql-doc-*", "sqlite.test": "sqlite3-doc"}
_LINK_TO_A_HOST = re.compile(rb"""(?i)((?:href|src|url)\s*=\s*["']?)\s*(?:[a-z]+:)?//[^/"'\s>]*""")


def manuals():
    with open_bench(_manuals_web(), "https") as bench:
        compare_with_stock(bench)
        _report_relevance(bench.db)


def _manuals_web():
    folders = {host: _folder_of(pattern) for host, pattern in PACKAGES.items()}

    def routes(hit):
        if hit.host == "start.test":
            return page(*(f"https://{host}/index.html" for host in folders)) if hit.path == "/" else None
        path = unquote(hit.path.partition("?")[0]).lstrip("/")
        file = folders[hit.host] / (path or "index.html")
        return _reply_with(file) if ".." not in file.parts and file.is_file() else None

    return routes


@functools.cache
def _reply_with(file):
    """Links that lead out of a manual are turned to a host that does not exist, so that no crawler can leave."""
    body = _LINK_TO_A_HOST.sub(rb"\1https://dead.test", file.read_bytes())
    content_type = mimetypes.guess_type(file)[0] or "text/plain"
    return Reply(gzip.compress(body), type=content_type, headers={"Content-Encoding": "gzip"})


def _folder_of(package_pattern):
    packages = _words_printed_by("dpkg-query", "-Wf", "${Package} ", package_pattern)
    files = _words_printed_by("dpkg", "--listfiles", *packages)
    indexes = [file for file in files if file.endswith("/index.html")]
    if not indexes:
        sys.exit(f"this benchmark needs the Debian package {package_pattern}")
    return Path(min(indexes, key=len)).parent


def _words_printed_by(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def _report_relevance(location):
    """Search for each query in queries.tsv."""
    lines = Path(__file__).with_name("queries.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    misses = []
    with Database(location) as database:
        for query, endings in rows:
            wanted = tuple(endings.split())  # a page may have several addresses
            if not any(result["url"].endswith(wanted) for result in database.search(query, limit=3)):
                misses.append(f"missed: {query}")
    report("model-labelled queries", f"{len(rows) - len(misses)} of {len(rows)} in the top three", *misses)

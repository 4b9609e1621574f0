"""Real pages: three of Debian's manuals, gzipped, over HTTPS. They need the packages named below."""

import functools
import gzip
import mimetypes
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from benchmarks.harness import bench, say
from benchmarks.relevance import relevance
from benchmarks.speed import compare
from tests.loopback import Reply, page

PACKAGES = {"python.test": "python3*-doc", "postgresql.test": "postgresql-doc-*", "sqlite.test": "sqlite3-doc"}
_ELSEWHERE = re.compile(rb"""(?i)((?:href|src|url)\s*=\s*["']?)\s*(?:[a-z]+:)?//[^/"'\s>]*""")


def folder_of(pattern):
    packages = subprocess.run(["dpkg-query", "-Wf", "${Package} ", pattern], capture_output=True, text=True).stdout
    files = subprocess.run(["dpkg", "--listfiles", *packages.split()], capture_output=True, text=True).stdout.split()
    if not (indexes := [file for file in files if file.endswith("/index.html")]):
        sys.exit(f"this benchmark needs the Debian package {pattern}")
    return Path(min(indexes, key=len)).parent


def manuals_web():
    """Links that lead out of a manual are turned to a host that does not exist, so that no crawler can leave."""
    folders = {host: folder_of(pattern) for host, pattern in PACKAGES.items()}

    @functools.cache
    def reply(file):
        body = gzip.compress(_ELSEWHERE.sub(rb"\1https://dead.test", file.read_bytes()))
        return Reply(body, type=mimetypes.guess_type(file)[0] or "text/plain", headers={"Content-Encoding": "gzip"})

    def routes(hit):
        if hit.host == "start.test":
            return page(*(f"https://{host}/index.html" for host in folders)) if hit.path == "/" else None
        file = folders[hit.host] / (unquote(hit.path.partition("?")[0]).lstrip("/") or "index.html")
        return reply(file) if ".." not in file.parts and file.is_file() else None

    return routes


def manuals():
    with bench(manuals_web(), "https") as run:
        compare(run, "manuals")
        say("model-labelled queries", relevance(run.db))

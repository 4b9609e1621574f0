"""Make the databases beside this file, and record what release 0.2.0 says of them. No test runs this.

It calls that release's code. Copy this folder into a checkout of it, and there run
`python -m tests.store.version2.make`.
"""

import gzip
import json
import re
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from squicrawl.policy.blocks import Block
from squicrawl.search.results import search
from squicrawl.seeds.blocklist import typed_targets
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from squicrawl.spiders.links import LinksSpider
from squicrawl.store import blocks, exporting, open_database, overview
from tests import postgres
from tests.graph import Clock, Simulation
from tests.store.version2.web import BLOCKS, CRAWLS, ROUTES, WORDS

FOLDER = Path(__file__).parent
SPIDERS = {"links": LinksSpider, "feeds": FeedsSpider, "hunt": HuntSpider}


def crawl(db):
    """Returns what the release then says of the database."""
    with Clock().running() as clock, mock.patch("socket.gethostname", lambda: "crawler"):
        for name, (spider, arguments) in CRAWLS.items():
            # That run leaves its row open and its sites held, as a kill does.
            kill_after = 8 if name == "stopped" else None
            settings = {"DOWNLOAD_DELAY": 1}
            simulation = Simulation(
                ROUTES, clock, db, SPIDERS[spider], settings, kill_after=kill_after, crawl=name, text="1", **arguments
            )
            simulation.run()
            clock.now += 5
        with open_database(db, "edit") as database:
            blocks.block(database, {Block.of(target): target.root for target in typed_targets(list(BLOCKS))})
            return record(database)


def record(database):
    def exports(crawl):
        return {name: list(exporting.records(database, name, crawl)) for name in exporting.NAMES}

    def of_crawl(crawl):
        return {"exports": exports(crawl), "figures": overview.figures(database, crawl)}

    return {
        "exports": exports(None),
        "crawls": {name: of_crawl(crawl) for crawl, name in enumerate(CRAWLS, 1)},
        "view": database.query("select url, root, indexed, queued, reason, depth, crawl from urls"),
        "hits": database.query("select url, keyword, count, summary from hits"),
        "blocks": blocks.names(database),
        "matches": {word: search(database, word).total for word in WORDS},
    }


def save(name, content):
    (FOLDER / name).write_bytes(gzip.compress(content, mtime=0))


def make_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "sites.db")
        save("sqlite.json.gz", json.dumps(crawl(str(db))).encode())
        save("sqlite.db.gz", db.read_bytes())


def make_postgres():
    server = postgres.Postgres()
    try:
        db = server.new_database()
        save("postgres.json.gz", json.dumps(crawl(db)).encode())
        dump = subprocess.check_output([postgres.programs() / "pg_dump", "--inserts", "--no-owner", db], text=True)
    finally:
        server.close()
    # Session settings and psql's own commands would tie the file to one version of PostgreSQL.
    statements = re.sub(r"(?m)^(--|SET |SELECT pg_catalog.set_config|\\).*\n", "", dump)
    save("postgres.sql.gz", statements.encode())


if __name__ == "__main__":
    make_sqlite()
    make_postgres()

import gc
import itertools
import os
import shutil
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import settings

from tests import postgres
from tests.cli import Cli, environment
from tests.forking import ForkServer
from tests.graph import Clock, Simulation
from tests.loopback import Web

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files whose tests start the product take longest. They go first, so that no worker is left alone with one."""
    starts = Counter(item.path for item in items if "cli" in item.fixturenames)
    items.sort(key=lambda item: -starts[item.path])


def pytest_collection_finish():
    """Collect garbage as a crawl does: seldom, and not among what the imports made."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def require(found, name):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@pytest.fixture(scope="session")
def chromium():
    return require(shutil.which("chromium"), "Chromium")


@pytest.fixture(scope="session")
def postgres_server():
    require(postgres.programs(), "PostgreSQL")
    server = postgres.Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """Every test that takes this, or `cli`, runs against both stores unless it is marked with one."""
    if request.param == "sqlite":
        yield str(tmp_path / "sites.db")
        return
    server = request.getfixturevalue("postgres_server")
    url = server.new_database()
    yield url
    server.drop_database(url)  # or its 9 MB would go to the disk, and be vacuumed until the last test


@pytest.fixture
def web():
    web = Web()
    yield web
    web.down()


@pytest.fixture(scope="session")
def forks():
    with closing(ForkServer(environment())) as server:
        yield server


@pytest.fixture
def cli(web, tmp_path, db, forks):
    cli = Cli(web, tmp_path, db, forks)
    yield cli
    for process in cli.processes:
        process.kill()
        process.wait()


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Where a PostgreSQL store keeps its search index."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path.with_name(f"{tmp_path.name}-cache")))


@pytest.fixture
def clock():
    """Time stands still until the test moves `clock.now`."""
    with Clock().running() as clock:
        yield clock


@pytest.fixture
def simulate(clock, tmp_path):
    """Crawl an in-memory web from http://start.test/. With no `db`, each call has a new one."""
    numbers = itertools.count()

    def simulate(routes, requests=20_000, seed="http://start.test/", db=None, **options):
        db = db or str(tmp_path / f"simulated{next(numbers)}.db")
        return Simulation(routes, clock, db, seed=seed, requests=requests, **options).run()

    return simulate

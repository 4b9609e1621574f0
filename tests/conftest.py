import os
import shutil

import pytest
from hypothesis import settings

from squicrawl.store.postgres import Postgres
from squicrawl.store.sqlite import Sqlite
from tests import postgres
from tests.cli import Cli
from tests.graph import Clock, Simulation
from tests.web import Web

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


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
    if request.param == "postgres":
        return request.getfixturevalue("postgres_server").new_database()
    return str(tmp_path / "sites.db")


@pytest.fixture
def web():
    web = Web()
    yield web
    web.down()


@pytest.fixture
def cli(web, tmp_path, db):
    cli = Cli(web, tmp_path, db)
    yield cli
    for process in cli.processes:
        process.kill()
        process.wait()


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for store in (Sqlite, Postgres):
        monkeypatch.setattr(store, "now", lambda self: clock.wall())
    return clock


@pytest.fixture
def simulate(clock):
    """Crawl an in-memory web from http://start.test/, to its end or for so many requests."""

    def simulate(routes, requests=20_000, seed="http://start.test/", **options):
        return Simulation(routes, clock, seed=seed, **options).run(requests)

    return simulate

import pytest

from squicrawl.store import open_database


@pytest.fixture
def database(db):
    with open_database(db, "crawl") as database:
        yield database


@pytest.fixture
def sqlite(tmp_path):
    """For rules that no store has a part in."""
    with open_database(str(tmp_path / "sites.db"), "crawl") as database:
        yield database

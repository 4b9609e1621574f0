"""How a crawl reports trouble with its search index."""

import asyncio
from itertools import count

import pytest

from squicrawl.extensions import indexer
from squicrawl.model.errors import StoreError
from squicrawl.search import upkeep
from squicrawl.store import open_database


@pytest.fixture
def fail_on_full_disk(tmp_path, monkeypatch):
    """Makes one indexer fail so many times. Each failure names another file, as those of tantivy do."""
    segments = count()

    def refresh(database):
        raise StoreError(f"cannot use the search index: No space left on device: {next(segments)}.idx")

    async def fail(times):
        location = str(tmp_path / "sites.db")
        with open_database(location, "crawl") as database:
            extension = indexer.Indexer(database, location)
            for _ in range(times):
                extension.start()
                await extension.stop()

    monkeypatch.setattr(upkeep, "refresh", refresh)
    return lambda times: asyncio.run(fail(times))


def test_a_full_disk_is_reported_once(fail_on_full_disk, caplog):
    fail_on_full_disk(3)
    assert caplog.text.count("No space left on device") == 1


def test_lasting_trouble_is_reported_again_after_a_while(fail_on_full_disk, caplog, monkeypatch):
    monkeypatch.setattr(indexer, "_WARNING_INTERVAL", 0)
    fail_on_full_disk(3)
    assert caplog.text.count("No space left on device") == 3

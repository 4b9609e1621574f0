"""What all tests of migrations share."""

import pytest

from squicrawl.store.migrations import rebuilding


@pytest.fixture(autouse=True)
def few_ranges(monkeypatch):
    """The databases are tiny, so nearly all of the usual ranges would be statements that find no row."""
    monkeypatch.setattr(rebuilding, "_PARTS", 4)

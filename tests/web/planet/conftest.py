import io

import feedparser
import pytest
from parsel import Selector

from squicrawl.store import open_database
from squicrawl.store.exporting import Selection
from squicrawl.web.planet.publishing import Publisher
from squicrawl.web.theme import Theme
from tests.blogs import listing, read

__all__ = ["listing", "read"]


class Site:
    """A planet's folder, as one export left it."""

    def __init__(self, folder, published):
        self.folder = folder
        self.notes = published.notes
        self.files = {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}
        self.feed = feedparser.parse(io.BytesIO(self.files["index.atom"].encode()))

    def page(self, name="index.html"):
        return Selector(self.files[name])

    def titles(self, name="index.html"):
        return self.page(name).css("article .title a::text").getall()


@pytest.fixture
def publish(read, tmp_path):
    def publish(db=None, title=None, templates=None, url=None, **selection):
        folder = tmp_path / "public"
        with open_database(db or read.db) as database:
            publisher = Publisher(database, Selection(**selection), Theme(title, templates), None, url)
            return Site(folder, publisher.write_folder(folder))

    return publish

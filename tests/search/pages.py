"""Store pages without a crawl, and search them."""

from squicrawl.model.documents import Document
from squicrawl.model.urls import target_of
from squicrawl.search.results import search
from squicrawl.store.shared import documents


def id_of(url):
    return target_of(url).id


def page(url, main, title=None, rest="", **fields):
    """With no title it gets one of its own, or pages with the same text would be copies."""
    title = title or f"p{abs(id_of(url))}"
    return Document(fields.pop("id", id_of(url)), target_of(url).site, url, title, main, rest, **fields)


def store(database, *pages, gone=()):
    sites = {(target.site, target.root, 0) for target in (target_of(page.url) for page in pages)}
    with database.transaction():
        database.put("sites", "id, root, first_seen", list(sites))
        documents.update(database, pages, [id_of(url) for url in gone])


def found(database, query, **paging):
    return [hit.url for hit in search(database, query, **paging).hits]


def names(database, query, **paging):
    """The last part of each result's URL."""
    return [url.rpartition("/")[2] for url in found(database, query, **paging)]

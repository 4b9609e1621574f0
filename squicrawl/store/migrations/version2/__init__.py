"""The step from format 1, which release 0.1.0 wrote. Each module upgrades the tables of one subject."""

from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.version2 import crawls, documents, feeds, links, sites
from squicrawl.store.schema import Schema


def migrate(database: SqlDatabase, schema: Schema) -> None:
    database.query("drop view urls")
    documents.migrate(database, schema)
    crawls.migrate(database, schema)
    links.count_page_links(database, schema)
    # A site has moved if its home page's link is a redirect, and a link with no page is dated by its site's state.
    sites.migrate(database, schema)
    links.finish(database, schema)
    feeds.migrate(database, schema)
    schema.create("nearness")
    schema.create_views()

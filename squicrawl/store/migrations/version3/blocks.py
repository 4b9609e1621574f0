"""Format 3 matches blocks by name, so each notes the sites below it that it did not reach. No reach changes."""

from squicrawl.model.suffixes import suffixes_under
from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.schema import Schema


def migrate(database: SqlDatabase, schema: Schema) -> None:
    rebuild(schema, "blocks", kept("site, host, root") | {"path": "old.folder"})
    for site, host, root in database.query("select site, host, root from blocks where path = ''"):
        if spared := suffixes_under(host or root):
            sql = "update blocks set spared = ? where site = ? and host = ? and path = ''"
            database.query(sql, " ".join(spared), site, host)

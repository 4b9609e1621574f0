"""Format 3 keeps the sites of each crawl's seeds in a table. Their notes come when the seed file is next read."""

import json

from squicrawl.model.urls import typed_target
from squicrawl.store.database import SqlDatabase
from squicrawl.store.schema import Schema


def migrate(database: SqlDatabase, schema: Schema) -> None:
    schema.create("listed_sites")
    for crawl, file_key, arguments in database.query("select id, file_key, arguments from crawls"):
        targets = map(typed_target, json.loads(arguments)["seed"])
        sites = {target.site for target in targets if target}
        rows = [(crawl, site, True, file_key is not None) for site in sites]
        database.put("listed_sites", "crawl, site, is_listed, is_from_file", rows)

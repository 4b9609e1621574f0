"""Databases that the released commits made, and the shape of any database, for the tests of migrations."""

import gzip
import json
import re
from pathlib import Path

import psycopg

from squicrawl.store.backends.sqlite import Sqlite

FOLDER = Path(__file__).parent


def restore(version, db):
    """Put the database that a release made at `db`, an empty PostgreSQL database or the path of a new file."""
    if "://" in db:
        with psycopg.connect(db) as connection:
            connection.execute(_read(version, "postgres.sql").decode())
    else:
        Path(db).write_bytes(_read(version, "sqlite.db"))
    return db


def recorded(db):
    """What release 0.2.0 said of the database that `restore` puts there."""
    return json.loads(_read(2, "postgres.json" if "://" in db else "sqlite.json"))


def _read(version, name):
    plain = FOLDER / f"version{version}" / name
    if plain.exists():
        return plain.read_bytes()
    return gzip.decompress(Path(f"{plain}.gz").read_bytes())


def shape_of(database):
    """Its columns, keys, indexes and views, whatever their order and however they came about."""
    return _sqlite_shape(database) if isinstance(database, Sqlite) else _postgres_shape(database)


def _sqlite_shape(database):
    columns = """
        select t.name, t.sql like '%without rowid', c.name, c.type, c."notnull", c.dflt_value, c.pk
        from sqlite_master t join pragma_table_info(t.name) c where t.type = 'table'"""
    unique = """
        select t.name, group_concat(c.name) from sqlite_master t join pragma_index_list(t.name) i
        join pragma_index_info(i.name) c where t.type = 'table' and i.origin = 'u' group by i.name"""
    others = database.query("select sql from sqlite_master where type <> 'table' and sql is not null")
    return {*database.query(columns), *database.query(unique), *others}


def _postgres_shape(database):
    columns = """
        select table_name, column_name, data_type, is_nullable, column_default, is_identity
        from information_schema.columns where table_schema = current_schema"""
    views = "select viewname, definition from pg_views where schemaname = current_schema"
    tables = "select relname, relpersistence, reloptions::text from pg_class where relkind = 'r'"
    indexes = database.query("select indexdef from pg_indexes where schemaname = current_schema")
    # PostgreSQL numbers the name of a key whose plain name the old table still has.
    unnumbered = {re.sub(r"key\d+ ON", "key ON", index) for (index,) in indexes}
    return {*database.query(columns), *database.query(views), *database.query(tables), *unnumbered}

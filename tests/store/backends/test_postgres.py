"""What only the PostgreSQL store does: how it connects, and that it keeps to its own tables."""

import psycopg
import pytest

from squicrawl.model.errors import StoreError, StoreUnreachable
from squicrawl.store import open_database
from tests.cli import only_on

pytestmark = only_on("postgres")


@pytest.mark.parametrize(("query", "timeout"), [("", "3"), ("?connect_timeout=25", "25")])
def test_a_timeout_in_the_url_is_kept(db, query, timeout):
    with open_database(db + query, "crawl") as database:
        assert database._connected().info.get_parameters()["connect_timeout"] == timeout


def test_a_database_that_cannot_hold_all_text_is_refused_before_anything_is_made(db, postgres_server):
    with psycopg.connect(db, autocommit=True) as connection:
        connection.execute("create database latin encoding 'LATIN1' locale 'C' template template0")
    with pytest.raises(StoreError, match=r"encoding LATIN1.*--encoding=UTF8") as refusal:
        open_database(postgres_server.url("latin"), "crawl")
    assert not isinstance(refusal.value, StoreUnreachable)
    with psycopg.connect(postgres_server.url("latin")) as connection:
        assert connection.execute("select * from pg_tables where schemaname = 'public'").fetchall() == []


def test_other_tables_are_neither_locked_nor_rewritten_nor_counted(db):
    with open_database(db, "crawl") as database, psycopg.connect(db) as other:
        size = database.size()
        other.execute("create table theirs as select generate_series(1, 10000)")
        other.commit()
        assert database.size() == size
        own_file = database.value("select pg_relation_filenode('sites')")
        other.execute("lock table theirs")
        database.query("set lock_timeout = '2s'")
        database.erase_deleted()
        database.shrink()
        assert database.value("select pg_relation_filenode('sites')") != own_file


def test_rows_are_looked_up_by_their_keys_even_in_a_table_that_seems_empty(db):
    with open_database(db, "crawl") as database:
        database.query("analyze frontier")
        rows = database.for_each_pair("frontier", "site_number = first and id = second and crawl = 1")
        plan = [line for (line,) in database.query(f"explain select url from {rows}", "[[1, 2], [3, 4]]")]
    (index_condition,) = (line for line in plan if "Index Cond" in line)
    assert "site_number =" in index_condition

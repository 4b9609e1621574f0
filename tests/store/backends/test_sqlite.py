"""What only the SQLite store does: its file, its errors and who may open it."""

import os
import resource
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from squicrawl.model.errors import StoreError
from squicrawl.store import open_database
from squicrawl.store.backends import sqlite
from tests.cli import only_on, until
from tests.commands.test_crawl import SMALL_WEB, tree
from tests.loopback import Reply, page

pytestmark = only_on("sqlite")


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("kind", ["foreign", "newer", "text"])
def test_a_file_that_is_not_ours_is_refused_untouched(cli, kind):
    file = cli.folder / "sites.db"
    if kind == "text":
        file.write_text("my notes " * 100)
    else:
        marks = f"pragma application_id = {sqlite.APPLICATION_ID}; pragma user_version = 99;" * (kind == "newer")
        execute(file, f"create table mine (x); {marks}")
    before = file.read_bytes()
    log = cli.crawl(seed="http://a.test/", code=1).log
    assert ("newer squicrawl" if kind == "newer" else "not a squicrawl database") in log
    assert len(log.splitlines()) == 1
    assert file.read_bytes() == before
    assert [each.name for each in cli.folder.iterdir()] == ["sites.db"]


def test_the_same_crawl_twice_is_refused_and_readers_are_welcome(cli, web):
    web.routes = {"a.test/": page("/slow"), "a.test/slow": Reply(wait=60)}
    first = cli.start(seed="http://a.test/")
    until(lambda: len(web.pages()) == 2)
    assert f"run 1 (process {first.pid}@" in cli.crawl(seed="http://a.test/", code=1).log
    status = cli.run("status").out
    assert "1 indexed" in status
    assert ", running" in status
    assert len(cli.run("export", "urls").out.splitlines()) == 2


def test_a_full_disk_stops_the_crawl_and_it_resumes(cli, web):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    web.routes = tree(4, 100)
    log = cli.crawl(seed="http://s0.test/", options={"preexec_fn": little_room}, code=1).log
    assert "disk is full" in log
    assert 0 < len(cli.table("pages")) < 400
    cli.crawl(seed="http://s0.test/")
    assert len(cli.table("pages")) == 400


def test_a_damaged_database_is_named(cli, web):
    web.routes = SMALL_WEB
    cli.crawl(seed="http://a.test/")
    with (cli.folder / "sites.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 100_000)
    assert "damaged" in cli.crawl(code=1).log
    assert "damaged" in cli.run("status", code=1).log


def test_a_read_only_database_is_named(db):
    with open_database(db, "crawl") as database:
        database.query("pragma query_only = on")  # permissions would not stop a test that runs as root
        with pytest.raises(StoreError, match="read-only"):
            database.query("delete from sites")


def test_a_path_that_cannot_be_written_is_named(cli):
    (cli.folder / "file").touch()
    log = cli.crawl(seed="http://a.test/", settings={"SQUICRAWL_DB": "file/sites.db"}, code=1).log
    assert "cannot use the database file/sites.db" in log
    assert len(log.splitlines()) == 1


def test_after_a_clean_end_the_one_file_is_whole_though_a_reader_has_it_open(db, simulate, tmp_path):
    open_database(db, "crawl").close()
    with open_database(db):
        simulate({"start.test/": page()}, db=db)
        copy = shutil.copy(db, tmp_path / "copy.db")
    with open_database(str(copy)) as database:
        assert database.query("select url from urls") == [("http://start.test/",)]


def test_one_who_may_only_read_the_folder_needs_to_create_nothing_in_it(db, simulate, tmp_path, monkeypatch):
    simulate({"start.test/": page()}, db=db)
    before = set(tmp_path.iterdir())
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with open_database(db) as database:
        assert database.query("select url from urls") == [("http://start.test/",)]
        assert set(tmp_path.iterdir()) == before


def test_one_who_may_only_read_sees_the_commits_of_a_running_crawl(db, monkeypatch):
    with open_database(db, "crawl") as writer:
        writer.query("insert into turns values ('new', 0)")
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
        with open_database(db) as reader:
            assert reader.query("select name from turns") == [("new",)]


def test_a_copy_that_is_not_in_wal_mode_is_put_back_in_it(db):
    open_database(db, "crawl").close()
    execute(db, "pragma journal_mode = delete")
    with open_database(db, "crawl") as database:
        assert database.value("pragma journal_mode") == "wal"


def test_a_name_with_the_signs_of_a_url_is_just_a_name(db, tmp_path):
    path = tmp_path / "a?b#c%41.db"
    open_database(str(path), "crawl").close()
    assert list(tmp_path.iterdir()) == [path]


def test_an_old_sqlite_is_named(db, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"needs SQLite 3\.35"):
        open_database(db, "crawl")

"""`backup` writes one whole file, whatever the database is doing, and destroys nothing."""

import sqlite3
from pathlib import Path

import pytest

from squicrawl.model.errors import BadArgument, StoreError
from squicrawl.store import connect, open_database
from squicrawl.store.backends import sqlite
from squicrawl.store.upkeep.backups import back_up
from tests.cli import only_on
from tests.store.released import restore


@pytest.fixture
def writer(db):
    """A connection whose commits are still in the log."""
    with open_database(db, "crawl") as database:
        database.query("insert into turns values ('first', 0)")
        yield database


def back_up_to(db, target):
    with connect(db, "read") as database:
        back_up(database, target)


def names_in(backup):
    with open_database(str(backup)) as database:
        return [name for (name,) in database.query("select name from turns order by name")]


@only_on("sqlite")
def test_it_is_one_file_of_one_moment_though_commits_go_on(db, writer, tmp_path, monkeypatch):
    def committing(steps, label, total):
        for step in steps:
            writer.query("insert into turns values (?, 0)", f"later {step}")
            yield step

    monkeypatch.setattr(sqlite, "_PAGES_PER_BACKUP_STEP", 2)
    monkeypatch.setattr(sqlite, "progress", committing)
    target = tmp_path / "backups" / "copy.db"
    target.parent.mkdir()
    back_up_to(db, target)
    assert list(target.parent.iterdir()) == [target]
    assert names_in(target) == ["first"]
    assert writer.value("select count(*) from turns") > 2


@only_on("sqlite")
def test_an_earlier_backup_is_replaced_only_by_a_whole_one(db, writer, tmp_path, monkeypatch):
    def fail(database, destination):
        raise sqlite3.OperationalError("database or disk is full")

    target = tmp_path / "copy.db"
    back_up_to(db, target)
    writer.query("insert into turns values ('second', 0)")
    with monkeypatch.context() as patch:
        patch.setattr(sqlite.Sqlite, "copy_pages", fail)
        with pytest.raises(StoreError, match="disk is full"):
            back_up_to(db, target)
    assert names_in(target) == ["first"]
    assert list(tmp_path.glob(".*")) == []
    back_up_to(db, target)
    assert names_in(target) == ["first", "second"]


@only_on("sqlite")
def test_it_is_as_private_as_the_database(db, writer, tmp_path):
    Path(db).chmod(0o600)
    back_up_to(db, tmp_path / "copy.db")
    assert (tmp_path / "copy.db").stat().st_mode & 0o777 == 0o600


@only_on("sqlite")
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sites.db", "the database itself"),
        ("sites.db-wal", "the database itself"),
        ("link", "the database itself"),
        ("notes.txt", "not a squicrawl database"),
        ("crashed.db", "left with its log"),
        (".", "is a folder"),
        ("missing/copy.db", "No such file"),
    ],
)
def test_a_place_where_it_would_do_harm_is_refused(db, writer, tmp_path, name, cause):
    (tmp_path / "link").symlink_to(db)
    (tmp_path / "notes.txt").write_text("my notes")
    (tmp_path / "crashed.db-wal").touch()
    with pytest.raises((BadArgument, StoreError), match=cause):
        back_up_to(db, tmp_path / name)
    assert (tmp_path / "notes.txt").read_text() == "my notes"


@only_on("sqlite")
def test_the_command_migrates_neither_an_old_database_nor_its_copy(cli, db):
    before = Path(restore(2, db)).read_bytes()
    assert "up to copy.db" in cli.run("backup", "copy.db").out
    assert Path(db).read_bytes() == before
    with connect(str(cli.folder / "copy.db"), "read") as copy:
        assert copy.version() == 2


@only_on("postgres")
def test_for_postgres_the_command_names_pg_dump(cli):
    assert "pg_dump" in cli.run("backup", "copy.db", code=2).log

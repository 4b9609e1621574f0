"""What holds for a migration from any format that was released."""

import fcntl
from pathlib import Path
from unittest import mock

import psycopg
import pytest

from squicrawl.model.errors import StoreError
from squicrawl.store import migrations, open_database
from squicrawl.store.schema import VERSION
from tests.cli import only_on
from tests.store.released import restore, shape_of

from_each_release = pytest.mark.parametrize("version", range(1, VERSION))


def open_unmigrated(db, version):
    with mock.patch.object(migrations, "VERSION", version):
        return open_database(db, "edit")


def contents(database):
    tables = ("crawls", "runs", "frontier", "queues", "memos", "pages", "sites", "links", "entries", "documents")
    return {table: set(database.query(f"select * from {table}")) for table in tables}


@from_each_release
def test_it_ends_with_the_schema_of_a_new_database(version, db, clock, tmp_path, request):
    """So a change to the schema without a part in its step fails here."""
    clock.now += 3600
    other = request.getfixturevalue("postgres_server").new_database() if "://" in db else str(tmp_path / "new.db")
    with open_database(restore(version, db)) as migrated, open_database(other, "crawl") as new:
        assert shape_of(migrated) == shape_of(new)


@from_each_release
def test_a_kill_at_the_very_end_of_a_step_leaves_the_old_format_whole(version, db, clock):
    def die(database, version):
        # With the connection gone, no code of ours can roll back or tidy up.
        database.close()
        raise KeyboardInterrupt

    clock.now += 3600
    with open_unmigrated(restore(version, db), version) as database:
        shape = shape_of(database)
        rows = contents(database)
    with mock.patch.object(type(database), "set_version", die), pytest.raises((KeyboardInterrupt, Exception)):
        open_database(db)
    with open_unmigrated(db, version) as database:
        assert shape_of(database) == shape
        assert contents(database) == rows
    with open_database(db) as database:
        assert database.version() == VERSION


@only_on("sqlite")
@pytest.mark.parametrize(("version", "lock"), [(1, "{}.lock"), (2, "{}-files/run-99.lock")])
def test_it_waits_for_an_older_run_that_holds_its_lock(version, lock, db):
    with open_unmigrated(restore(version, db), version) as database:
        if version == 2:
            database.query("update runs set id = 99, state = 0 where id = 1")
    path = Path(lock.format(db))
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(StoreError, match="older squicrawl is crawling"):
            open_database(db)
    open_database(db).close()


@only_on("postgres")
@pytest.mark.parametrize(("version", "going"), [(1, "outcome = null"), (2, "state = 0")])
def test_it_waits_for_an_older_worker_that_was_lately_heard_from(version, going, db, clock):
    clock.now += 3600
    with psycopg.connect(restore(version, db)) as connection:
        connection.execute(f"update runs set {going}, seen_at = {clock.wall()} where id = 1")
    with pytest.raises(StoreError, match="older squicrawl is crawling"):
        open_database(db)
    clock.now += 60
    open_database(db).close()

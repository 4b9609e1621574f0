"""A run's log is emptied in a thread, and neither its commits nor its requests wait for the disk meanwhile."""

import errno
import os
import sqlite3
import threading
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from squicrawl.model.errors import StoreError
from squicrawl.store import open_database
from squicrawl.store.backends import checkpoints
from squicrawl.store.backends.file_locks import locked
from squicrawl.store.backends.sqlite import Sqlite
from squicrawl.store.shared import waits
from tests.cli import only_on, until
from tests.loopback import page

pytestmark = only_on("sqlite")
LONG = 200_000
_NUMBERS = count()


@pytest.fixture
def run(db, monkeypatch):
    """The connection of a run whose log is soon long."""
    monkeypatch.setattr(checkpoints, "CHECKPOINT_AT", LONG)
    monkeypatch.setattr(checkpoints, "MAX_LOG_SIZE", 10 * LONG)
    monkeypatch.setattr(checkpoints, "_WAIT_FOR_READERS_MS", 10)
    open_database(db, "crawl").close()
    with open_database(db, "crawl") as database:
        database.register_run(1)
        yield database


def commit(database, size=10):
    with database.transaction():
        database.query("insert into turns values (?, 0)", f"{next(_NUMBERS)} {'x' * size}")


def log_size(db):
    return Path(f"{db}-wal").stat().st_size


def test_a_commit_never_makes_a_checkpoint_itself(run, db):
    before = Path(db).read_bytes()
    commit(run, 40_000_000)
    assert Path(db).stat().st_size == len(before)


def test_a_long_log_is_emptied_and_begun_again_with_no_further_commit(run, db):
    commit(run, LONG)
    commit(run)
    until(lambda: 0 < log_size(db) < LONG)
    assert run.value("select count(*) from turns") == 2


def test_commits_go_on_while_the_disk_is_slow_until_the_log_is_full(run, monkeypatch):
    is_syncing = threading.Event()
    may_return = threading.Event()

    def slow_fsync(descriptor):
        is_syncing.set()
        may_return.wait(40)

    monkeypatch.setattr(os, "fsync", slow_fsync)
    commit(run, LONG)
    commit(run)
    assert is_syncing.wait(40)
    commit(run)
    assert not run.is_flushing()
    assert not run.is_congested()
    commit(run, 10 * LONG)
    assert run.is_congested()
    may_return.set()
    until(lambda: not run.is_congested())
    assert run.value("select count(*) from turns") == 4


def test_a_run_pauses_while_a_reader_pins_a_full_log_and_goes_on_after(run, db):
    def is_relieved():
        commit(run)
        return not run.is_congested()

    with closing(sqlite3.connect(db)) as reader:
        reader.executescript("begin; select * from sites;")
        commit(run, 10 * LONG)
        assert not is_relieved()
        reader.rollback()
        until(is_relieved)


def test_a_checkpoint_that_fails_stops_the_run_with_the_cause(run, monkeypatch):
    def failing_fsync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", failing_fsync)
    commit(run, LONG)
    with pytest.raises(StoreError, match="No space left"):
        until(lambda: commit(run))


def test_no_turn_is_claimed_while_any_run_restarts_the_log(run, db):
    with locked(Path(f"{db}-wal")):
        assert waits.take_turn(run, "a.test", 1) > 0
    assert waits.take_turn(run, "a.test", 1) == 0


def test_a_crawl_puts_its_commits_off_during_a_flush_and_goes_on_fetching(db, simulate, clock, monkeypatch):
    began = clock.now
    commit_times = []
    transaction = Sqlite.transaction

    def noting_time(database, is_long=False):
        commit_times.append(clock.now)
        return transaction(database, is_long)

    def is_in_flush(time):
        return began + 3 < time < began + 8

    monkeypatch.setattr(Sqlite, "transaction", noting_time)
    monkeypatch.setattr(Sqlite, "is_flushing", lambda _: is_in_flush(clock.now))
    routes = {"start.test": page(*(f"/{letter}" for letter in "abcdefghijkl"))}
    crawl = simulate(routes, db=db, settings={"DOWNLOAD_DELAY": 1})
    assert not any(map(is_in_flush, commit_times))
    assert any(is_in_flush(hit.time) for hit in crawl.hits)
    assert crawl.figures()["indexed"] == 13

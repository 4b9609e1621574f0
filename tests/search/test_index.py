"""The index follows the database, and mends itself."""

import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import pytest

from squicrawl.search import index, upkeep, writer
from squicrawl.search.index import Folder
from squicrawl.search.results import WhyNone, search
from squicrawl.search.writer import Writer
from squicrawl.store import open_database
from squicrawl.store.shared import documents
from tests.search.pages import names, page, store

OTTER = page("http://a.test/otter", "an otter")
BEAVER = page("http://b.test/beaver", "a beaver")


def indexed_words(database):
    """Those of deleted documents too."""
    return {word for word, _ in Folder.of(database).searcher().terms_with_prefix("main", "")}


def live_documents(database):
    return upkeep.with_searcher(database, lambda searcher, is_fresh: searcher.num_docs)


def test_text_comes_back_as_it_was_stored_and_is_not_stored_twice(database):
    entry = page("http://a.test/", "One.\nTwo.", "T", "A\nB", language="en", published="2020-01-01", feed_title="F")
    entry = entry._replace(canonical="http://a.test/c", is_list=True)
    store(database, entry)
    change = documents.last_change(database)
    store(database, entry, gone=["http://never.test/"])
    assert list(documents.stored(database)) == [entry]
    assert documents.last_change(database) == change


def test_it_follows_any_changes(database, monkeypatch):
    monkeypatch.setattr(documents, "MIN_LOGGED", 0)
    monkeypatch.setattr(writer, "DOCUMENTS_PER_STEP", 3)
    rng = random.Random(1)
    words = {}
    for _ in range(8):
        for _ in range(rng.choice([1, 2, 12])):  # so many outrun the log
            changed = {f"http://a.test/{rng.randrange(12)}": rng.choice(["otter", "beaver"]) for _ in range(4)}
            gone = {f"http://a.test/{rng.randrange(12)}"} - changed.keys()
            store(database, *(page(*change) for change in changed.items()), gone=gone)
            words = {url: word for url, word in (words | changed).items() if url not in gone}
        hits = search(database, "otter", 20).hits
        assert {hit.url for hit in hits} == {url for url, word in words.items() if word == "otter"}
        assert live_documents(database) == documents.count(database) == len(words)
    assert database.value("select count(*) from text_changes") < 15


def replace_content(file, content):
    """As a new file. A thread of tantivy's may still be reading the old one, and dies of SIGBUS if that shrinks."""
    file.unlink()
    file.write_bytes(content)


def scramble(path, pattern):
    """The file keeps its length and its footer."""
    for file in path.glob(pattern):
        content = file.read_bytes()
        replace_content(file, bytes(byte ^ 0x55 for byte in content[:24]) + content[24:])


DAMAGE = {
    "missing": shutil.rmtree,
    "no segment": lambda path: [file.unlink() for file in path.glob("*.term")],
    "cut short": lambda path: [replace_content(file, b"x") for file in path.glob("*.term")],
    "scrambled words": lambda path: scramble(path, "*.term"),
    "scrambled postings": lambda path: scramble(path, "*.idx"),
    "scrambled columns": lambda path: scramble(path, "*.fast"),
    "no list of segments": lambda path: (path / "meta.json").write_text(""),
    "no cursor": lambda path: (path / "cursor.json").write_text(""),
    "another format": lambda path: Folder(path).save(Folder(path).cursor()._replace(format=0)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_built_anew(sqlite, damage):
    store(sqlite, OTTER)
    names(sqlite, "otter")
    DAMAGE[damage](Folder.of(sqlite).path)
    assert names(sqlite, "otter") == ["otter"]


def test_an_index_that_is_built_anew_gives_the_same_results(sqlite):
    rng = random.Random(1)
    for _ in range(4):
        numbers = rng.sample(range(40), 12)
        store(sqlite, *(page(f"http://s{n % 3}.test/{n}", "otter " * rng.randint(1, 5) + "x " * n) for n in numbers))
        kept_up = search(sqlite, "otter", 40).hits
    shutil.rmtree(Folder.of(sqlite).path)
    assert search(sqlite, "otter", 40).hits == kept_up


def test_a_database_that_went_back_to_a_backup_gets_a_new_index(tmp_path):
    path = tmp_path / "sites.db"
    backup = tmp_path / "backup"
    with open_database(str(path), "crawl") as database:
        store(database, page("http://a.test/heron", "a heron"))
    shutil.copy(path, backup)
    for animal in (OTTER, BEAVER):
        shutil.copy(backup, path)
        with open_database(str(path), "crawl") as database:
            store(database, animal)
            assert names(database, "otter OR beaver") == [animal.url.rpartition("/")[2]]


def test_a_kill_between_a_commit_and_its_cursor_doubles_nothing(sqlite):
    store(sqlite, OTTER)
    upkeep.refresh(sqlite)
    folder = Folder.of(sqlite)
    earlier = folder.cursor()
    store(sqlite, BEAVER)
    upkeep.refresh(sqlite)
    folder.save(earlier)
    assert live_documents(sqlite) == 2


def test_a_removal_shows_at_once_while_another_holds_the_index(sqlite, monkeypatch):
    monkeypatch.setattr(upkeep, "PATIENCE", 0)
    store(sqlite, OTTER, BEAVER)
    upkeep.refresh(sqlite)
    with closing(Writer.acquire(Folder.of(sqlite))):
        store(sqlite, gone=[OTTER.url])
        assert names(sqlite, "otter OR beaver") == ["beaver"]
        assert upkeep.refresh(sqlite, lag=60)
        assert not upkeep.refresh(sqlite)


def test_a_search_says_that_another_is_still_building_the_index(sqlite, monkeypatch):
    monkeypatch.setattr(upkeep, "BRIEF_WAIT", 0)
    store(sqlite, OTTER)
    with closing(Writer.acquire(Folder.of(sqlite))) as other:
        other.feed(sqlite)
        assert search(sqlite, "otter").why_none is WhyNone.INDEXING
        other.commit()
        assert names(sqlite, "otter") == ["otter"]


def test_a_writer_commits_only_for_someone_who_searches(sqlite):
    folder = Folder.of(sqlite)
    store(sqlite, OTTER)
    with closing(Writer.acquire(folder)) as other:
        other.step(sqlite)
        assert folder.searcher().num_docs == 0
        folder.mark_wanted()
        other.step(sqlite)
        assert folder.searcher().num_docs == 1


def test_a_purge_leaves_no_trace_here_or_on_another_machine(database, tmp_path):
    folders = [database.side_folder, tmp_path / "elsewhere"]
    store(database, OTTER, *(page(f"http://b.test/{n}", "beaver") for n in range(300)))
    for database.side_folder in folders:
        assert names(database, "otter") == ["otter"]
    store(database, gone=[OTTER.url])
    upkeep.purge(database)
    assert indexed_words(database) == {"beaver"}
    database.side_folder = folders[0]
    assert live_documents(database) == 300
    assert indexed_words(database) == {"beaver"}
    assert len(list(Folder.of(database).path.glob("*.term"))) == 1


def test_a_purge_leaves_no_trace_in_the_file(sqlite, tmp_path):
    secret = page("http://a.test/", random.Random(1).randbytes(20_000).hex())
    store(sqlite, secret, BEAVER)
    packed = sqlite.value("select text from documents where id = ?", secret.id)
    store(sqlite, gone=[secret.url])
    upkeep.purge(sqlite)
    assert not any(packed[9000:9020] in file.read_bytes() for file in tmp_path.glob("sites.db*") if file.is_file())


def test_changing_text_does_not_swell_the_index(sqlite):
    rng = random.Random(1)
    sizes = []
    for first in range(6):  # each pass leaves one more page as it is, which keeps its segment alive
        store(sqlite, *(page(f"http://a.test/{n}", rng.randbytes(900).hex(" ", 3)) for n in range(first, 40)))
        upkeep.refresh(sqlite)
        sizes.append(Folder.of(sqlite).size())
    assert max(sizes) < 1.5 * sizes[0]


def test_a_reader_who_may_not_write_beside_the_database_has_an_index_elsewhere(sqlite, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(index, "_is_writable", lambda path: "cache" in path.parts)
    store(sqlite, OTTER)
    assert names(sqlite, "otter") == ["otter"]
    assert Folder.of(sqlite).path.is_relative_to(tmp_path / "cache")


def test_a_follower_indexes_without_being_asked(db, database, monkeypatch):
    monkeypatch.setattr(upkeep, "_FOLLOWING_PAUSE", 0.01)
    stop = threading.Event()

    def opened():
        if stop.is_set():
            raise InterruptedError
        return open_database(db)

    def follow():
        with suppress(InterruptedError):
            upkeep.follow(opened)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    store(database, OTTER)
    for _ in range(1000):
        if (cursor := Folder.of(database).cursor()) and cursor.number:
            break
        time.sleep(0.01)
    stop.set()
    follower.join()
    assert "otter" in indexed_words(database)


def test_no_document_is_missed_when_writers_commit_at_once(db, database):
    def write(site):
        with open_database(db, "edit") as own:
            for number in range(15):
                store(own, page(f"http://s{site}.test/{number}", "otter"))

    with ThreadPoolExecutor() as pool, closing(Writer.acquire(Folder.of(database))) as indexer:
        writing = [pool.submit(write, site) for site in range(3)]
        while wait(writing, timeout=0.002).not_done:
            indexer.feed(database)
        upkeep.finish(database, indexer)
    assert live_documents(database) == documents.count(database) == 45

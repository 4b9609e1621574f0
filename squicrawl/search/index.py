"""The files of the search index: where they lie, how far they have got, and whether they are sound."""

import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import tantivy
from cachetools import TTLCache
from xxhash import xxh3_64_hexdigest

from squicrawl.model.errors import StoreError
from squicrawl.model.paths import typed_path
from squicrawl.search import checksums
from squicrawl.search.schema import FORMAT, SCHEMA, TOKENIZER
from squicrawl.store.database import SqlDatabase
from squicrawl.store.shared import documents

_SEGMENT_FILES = ("term", "idx", "pos", "fast", "fieldnorm", "store")  # by the endings that tantivy gives them
_WANTED_SECONDS = 30.0  # for so long after a search, more are expected

# A searcher is not kept for long, because it holds in memory every part of a file that it has read.
_shared: TTLCache[object, tantivy.Searcher] = TTLCache(maxsize=1, ttl=2.0)
_shared_lock = threading.Lock()


class Cursor(NamedTuple):
    """How far an index has got. It is saved after each commit, so the index may be ahead of it, but never behind."""

    change: int = 0  # the number, in the database's log of changes, of the last one whose removals were made
    stamp: int = 0  # of that change, which tells this database from another with the same numbers
    number: int = 0  # documents up to this one are in the index
    purge: int = 0  # a change that demands a purge, until that is done
    format: int = FORMAT

    def matches(self, database: SqlDatabase) -> bool:
        """Whether an index that has got so far can catch up with this database."""
        return self.format == FORMAT and (not self.change or documents.is_logged(database, self.change, self.stamp))


@dataclass(frozen=True)
class Folder:
    """The files of one index. `writer` changes them, and `upkeep` opens them for searches."""

    path: Path

    @classmethod
    def of(cls, database: SqlDatabase) -> Self:
        """With the database's other files. A user who may not write there has an index of their own."""
        usual = database.side_folder and database.side_folder / "index"
        if usual and _is_writable(usual):
            return cls(usual)
        name = xxh3_64_hexdigest(os.fsencode(usual or str(id(database))))
        in_cache = typed_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "squicrawl" / name
        if usual and in_cache.is_absolute() and _is_writable(in_cache):
            return cls(in_cache)
        return cls(Path(_temporary_folder().name, name))

    @property
    def _cursor_file(self) -> Path:
        return self.path / "cursor.json"

    def cursor(self) -> Cursor | None:
        try:
            return Cursor(**json.loads(self._cursor_file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def save(self, cursor: Cursor) -> None:
        partial = self._cursor_file.with_suffix(".part")
        partial.write_text(json.dumps(cursor._asdict()))
        partial.replace(self._cursor_file)

    def forget_cursor(self) -> None:
        """The next writer then builds the index anew."""
        self._cursor_file.unlink(missing_ok=True)

    def mark_wanted(self) -> None:
        """Tell the writer that someone is searching, so that it commits often."""
        with suppress(OSError):
            (self.path / "wanted").touch()

    def is_wanted(self) -> bool:
        try:
            return abs(time.time() - (self.path / "wanted").stat().st_mtime) < _WANTED_SECONDS
        except OSError:
            return False

    def is_sound(self) -> bool:
        """Reads every file, since a disk can damage one without a sign."""
        try:
            with self.as_store_errors():
                checksums.verify(self.path, self._committed_files(), only_changed=False)
                self.open().searcher()
        except StoreError:
            return False
        return True

    def open(self, create: bool = False) -> tantivy.Index:
        index = tantivy.Index(SCHEMA, str(self.path)) if create else tantivy.Index.open(str(self.path))
        index.register_tokenizer("words", TOKENIZER)
        index.config_reader("manual")
        return index

    def searcher(self) -> tantivy.Searcher:
        """A view of the latest commit, whose files have the right checksums."""
        with self.as_store_errors():
            checksums.verify(self.path, self._committed_files())
            return self.open().searcher()

    def shared_searcher(self) -> tantivy.Searcher:
        """The same, but searches that follow one another closely share it while its files are unchanged."""
        with self.as_store_errors():
            key = (self.path, *checksums.verify(self.path, self._committed_files()).items())
            with _shared_lock:
                if (searcher := _shared.get(key)) is None:
                    searcher = self.open().searcher()
                    _shared[key] = searcher
        return searcher

    def _committed_files(self) -> list[str]:
        """Other files may be half written."""
        names = []
        for segment in self._listed_segments():
            start = segment["segment_id"].replace("-", "")
            names += [f"{start}.{ending}" for ending in _SEGMENT_FILES]
            if segment["deletes"]:
                names.append(f"{start}.{segment['deletes']['opstamp']}.del")
        return names

    def _listed_segments(self) -> list[dict[str, Any]]:
        return list(json.loads((self.path / "meta.json").read_bytes())["segments"])

    def segments(self) -> list[tuple[int, int]]:
        """How many documents each holds and how many of them are deleted, in the order in which a searcher has them."""
        listed = self._listed_segments()
        deleted = [segment["deletes"]["num_deleted_docs"] if segment["deletes"] else 0 for segment in listed]
        return [(segment["max_doc"], count) for segment, count in zip(listed, deleted, strict=True)]

    def size(self) -> int:
        total = 0
        for file in self.path.glob("*"):
            with suppress(FileNotFoundError):  # merged away meanwhile
                total += file.stat().st_size
        return total

    @contextmanager
    def as_store_errors(self) -> Iterator[None]:
        """Turn what tantivy and the file system raise into a StoreError that names the index."""
        try:
            yield
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(f"cannot use the search index {self.path}: {cause}") from error


def drop_idle_searcher() -> None:
    """For a process that runs on after its searches."""
    with _shared_lock:
        _shared.expire()


def _is_writable(path: Path) -> bool:
    """Whether this user may write in a folder, or else make it."""
    nearest_existing = next(folder for folder in (path, *path.parents) if os.access(folder, os.F_OK))
    return os.access(nearest_existing, os.W_OK)


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """For a database in memory, or a user with no home to write in. It is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="squicrawl-")

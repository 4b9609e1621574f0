"""The search index: where it lies, what it holds of a document, and how far it has got."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

import tantivy
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from squicrawl.model.errors import StoreError
from squicrawl.model.paths import typed_path
from squicrawl.model.urls import host_of
from squicrawl.search.query import folder_of
from squicrawl.search.stemming import stemmer_for
from squicrawl.search.words import indexable
from squicrawl.store import documents
from squicrawl.store.database import Database

FORMAT = 1  # raise it with any change to what is indexed, and every index is built anew
TEXT_FIELDS = ("title", "main", "rest")
EVERY_DOCUMENT = "*"  # a tag
MAX_FOLDER_DEPTH = 12
_MAX_WORD_BYTES = 200


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in TEXT_FIELDS:
        builder.add_text_field(field, tokenizer_name="words")
    builder.add_text_field("tags", tokenizer_name="whitespace", index_option="basic")  # what filters ask for
    builder.add_integer_field("number", indexed=True, fast=True)
    for field in ("id", "site", "url_hash", "day"):
        builder.add_integer_field(field, fast=True)
    return builder.build()


def _word_splitter() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (tantivy.Filter.remove_long(_MAX_WORD_BYTES), tantivy.Filter.ascii_fold(), tantivy.Filter.lowercase()):
        builder = builder.filter(step)
    return builder.build()


SCHEMA = _schema()
_WORDS = _word_splitter()


def indexed_words(text: str) -> list[str]:
    return _WORDS.analyze(indexable(text))


def day_of(date: str) -> int:
    """An ISO date or timestamp as a number, such as 20260131."""
    return int(date[:10].replace("-", ""))


def entry_for(numbered: documents.StoredDocument) -> tantivy.Document:
    number, stored_at, document = numbered
    entry = tantivy.Document()
    entry.add_text("title", indexable(document.title or ""))
    entry.add_text("main", indexable(document.main))
    entry.add_text("rest", indexable(document.rest))
    entry.add_text("tags", _tags(document.url, document.language))
    entry.add_integer("number", number)
    entry.add_integer("id", document.id)
    entry.add_integer("site", document.site)
    entry.add_integer("url_hash", xxh3_64_intdigest(document.url.encode()) >> 1)
    entry.add_integer("day", day_of(document.published or stored_at))
    return entry


def _tags(url: str, language: str | None) -> str:
    """The host and those above it, the path and the folders above it, the language, and its stemmer."""
    labels = host_of(url).removesuffix(".").split(".")
    hosts = (f"host:{'.'.join(labels[start:])}" for start in range(len(labels)))
    folders = accumulate(f"/{name}" for name in folder_of(url).split("/")[1 : MAX_FOLDER_DEPTH + 1])
    return " ".join((EVERY_DOCUMENT, f"lang:{language}", f"stemmer:{stemmer_for(language)}", *hosts, *folders))


class Cursor(NamedTuple):
    """How far an index has got. It is saved after each commit, so the index may be ahead of it, but never behind."""

    change: int = 0  # the last one whose removals were made
    stamp: int = 0  # of that change
    number: int = 0  # documents up to this one are in the index
    purge: int = 0  # a change that demands a purge, until that is done
    format: int = FORMAT

    def fits(self, database: Database) -> bool:
        return self.format == FORMAT and (not self.change or documents.is_logged(database, self.change, self.stamp))


@dataclass(frozen=True)
class Folder:
    """The files of one index."""

    path: Path

    @classmethod
    def of(cls, database: Database) -> Self:
        """With the database's other files. A user who may not write there has an index of their own."""
        usual = database.side_folder and database.side_folder / "index"
        if usual and _is_writable(usual):
            return cls(usual)
        name = xxh3_64_hexdigest(os.fsencode(usual or str(id(database))))
        own = typed_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "squicrawl" / name
        return cls(own if usual and own.is_absolute() and _is_writable(own) else Path(_temporary_folder().name, name))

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

    def open(self, create: bool = False) -> tantivy.Index:
        index = tantivy.Index(SCHEMA, str(self.path)) if create else tantivy.Index.open(str(self.path))
        index.register_tokenizer("words", _WORDS)
        index.config_reader("manual")
        return index

    def searcher(self) -> tantivy.Searcher:
        """A view of the latest commit. None is kept: it would hold in memory every part of a file that it had read."""
        with self.clear_errors():
            return self.open().searcher()

    def segments(self) -> list[tuple[int, int]]:
        """How many documents each holds and how many of them are deleted, in the order in which a searcher has them."""
        listed = json.loads((self.path / "meta.json").read_bytes())["segments"]
        return [(one["max_doc"], one["deletes"]["num_deleted_docs"] if one["deletes"] else 0) for one in listed]

    def size(self) -> int:
        total = 0
        for file in self.path.glob("*"):
            with suppress(FileNotFoundError):  # merged away meanwhile
                total += file.stat().st_size
        return total

    @contextmanager
    def clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(f"cannot use the search index {self.path}: {cause}") from error


def _is_writable(path: Path) -> bool:
    """Whether this user may write in a folder, or else make it."""
    return os.access(next(folder for folder in (path, *path.parents) if os.access(folder, os.F_OK)), os.W_OK)


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """For a database in memory, or a user with no home to write in. It is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="squicrawl-")

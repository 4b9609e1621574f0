"""The stored text, kept in step with the search index."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from squicrawl.extract.packing import zstd
from squicrawl.frontier.records import Document
from squicrawl.model.urls import host_of, root_at
from squicrawl.store.database import Database, Indexed


class Heading(NamedTuple):
    number: int
    url: str
    root: str
    title: str | None


def update(database: Database, documents: Sequence[Document], gone: Collection[int] = ()) -> None:
    """Store `documents` in place of what their ids held, and remove the ids in `gone`."""
    fresh = {document.id: document for document in documents}
    if not fresh and not gone:
        return
    outdated = []
    sql = "select id, number, url, title, text from documents where id in (?)"
    for key, number, url, title, packed in database.query(sql, [*fresh, *gone]):
        content, chrome = _unpack(packed)
        if key in fresh and fresh[key][2:] == (url, title, content, chrome):
            del fresh[key]
        else:
            outdated.append(Indexed(number, host_of(url), title or "", content, chrome))
    if outdated:
        database.query("delete from documents where number in (?)", [document.number for document in outdated])
    rows = [(*document[:4], _pack(document)) for document in fresh.values()]
    database.put("documents", "id, site, url, title, text", rows)
    added = [
        Indexed(number, host_of(fresh[key].url), fresh[key].title or "", fresh[key].content, fresh[key].chrome)
        for key, number in database.query("select id, number from documents where id in (?)", list(fresh))
    ]
    database.index(added, outdated)


def stored(database: Database) -> Iterator[Document]:
    for key, site, url, title, packed in database.scan("id, site, url, title, text", "documents where true", "number"):
        yield Document(key, site, url, title, *_unpack(packed))


def headings(database: Database, numbers: list[int]) -> list[Heading]:
    rows = database.query("select number, url, title from documents where number in (?)", numbers)
    return [Heading(number, url, root_at(url), title) for number, url, title in rows]


def texts(database: Database, numbers: list[int]) -> dict[int, str]:
    rows = database.query("select number, text from documents where number in (?)", numbers)
    return {number: " ".join(_unpack(packed)).strip() for number, packed in rows}


def _pack(document: Document) -> bytes:
    return zstd.compress(f"{document.content}\n{document.chrome}".encode())


def _unpack(packed: bytes) -> tuple[str, str]:
    content, _, chrome = zstd.decompress(packed).decode().partition("\n")
    return content, chrome

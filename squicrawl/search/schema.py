"""What the index holds of a document. The writer fills these fields, and the rest of the package asks for them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate

import tantivy
from xxhash import xxh3_64_hexdigest

from squicrawl.model.documents import Document, address_of
from squicrawl.model.urls import host_of, root_at
from squicrawl.policy import copies
from squicrawl.search.query import path_prefix_of
from squicrawl.search.stemming import stemmer_for
from squicrawl.search.words import indexable
from squicrawl.store.shared.documents import StoredDocument

FORMAT = 4  # raise it with any change to what is indexed, and every index is built anew
TEXT_FIELDS = ("title", "main", "rest")
MAX_FOLDER_DEPTH = 12

# Tags are the words of a field that only filters read.
EVERY_DOCUMENT = "*"
LIST = "is:list"
HOME = "is:home"

_MAX_WORD_BYTES = 200
_OPENING_LENGTH = 40  # characters; lists cut their excerpts later than this
_DATED_FIRST = 1 << 40  # seconds added to a stated date, so that dated pages sort before all undated ones


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in TEXT_FIELDS:
        builder.add_text_field(field, tokenizer_name="words")
    builder.add_text_field("tags", tokenizer_name="whitespace", index_option="basic")
    for field in ("number", "site"):
        builder.add_integer_field(field, indexed=True, fast=True)
    for field in ("id", "day", "first_seen", "earliest_date", "stated_date", "address_length"):
        builder.add_integer_field(field, fast=True)
    return builder.build()


def _build_tokenizer() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (tantivy.Filter.remove_long(_MAX_WORD_BYTES), tantivy.Filter.ascii_fold(), tantivy.Filter.lowercase()):
        builder = builder.filter(step)
    return builder.build()


SCHEMA = _build_schema()
TOKENIZER = _build_tokenizer()


def indexed_words(text: str) -> list[str]:
    return TOKENIZER.analyze(indexable(text))


def index_record(stored: StoredDocument) -> tantivy.Document:
    document = stored.document
    record = tantivy.Document()
    record.add_text("title", indexable(document.title or ""))
    # What a list shows is mostly the text of other pages, so it weighs no more than a menu.
    record.add_text("rest" if document.is_list else "main", indexable(document.main))
    record.add_text("rest", indexable(document.rest))
    record.add_text("tags", " ".join(_tags(document)))
    record.add_integer("number", stored.number)
    record.add_integer("id", document.id)
    record.add_integer("site", document.site)
    record.add_integer("address_length", len(address_of(document.url)))

    first_seen = _seconds(stored.first_seen) or 0
    published = _seconds(document.published) if document.published else None
    # A date in the future must not keep a page among the newest.
    earliest_date = first_seen if published is None else min(published, first_seen)
    record.add_integer("first_seen", first_seen)
    record.add_integer("earliest_date", earliest_date)
    record.add_integer("stated_date", first_seen if published is None else published + _DATED_FIRST)
    record.add_integer("day", day_of(stored.first_seen if published is None else str(document.published)))
    return record


def day_of(date: str) -> int:
    """An ISO date or timestamp as a number, such as 20260131."""
    return int(date[:10].replace("-", ""))


def name_tag(name: str) -> str:
    """Of pages whose title, or a whole part of it, is this name."""
    return f"name:{_name_key(name)}"


def site_name_tag(name: str) -> str:
    """Of home pages whose title or host gives this name."""
    return f"site-name:{_name_key(name)}"


def opening_tags(document: Document) -> list[str]:
    """For each paragraph of the main text, the tag of the site's pages that open with it."""
    return [_opening_tag(document.site, paragraph) for paragraph in _paragraphs(document)]


def _paragraphs(document: Document) -> Iterator[str]:
    """The lines of the main text that are long enough to be a post's opening."""
    return (line for line in document.main.split("\n") if len(line) >= _OPENING_LENGTH)


def _opening_tag(site: int, paragraph: str) -> str:
    return xxh3_64_hexdigest(f"{site} {paragraph[:_OPENING_LENGTH]}".encode(errors="replace"))


def _name_key(name: str) -> str:
    """Without spaces, so that `sea otters` is the name of seaotters.example."""
    return "".join(indexed_words(name))


def _tags(document: Document) -> list[str]:
    tags = [EVERY_DOCUMENT, f"lang:{document.language}", f"stemmer:{stemmer_for(document.language)}"]
    labels = host_of(document.url).removesuffix(".").split(".")
    tags += (f"host:{'.'.join(labels[start:])}" for start in range(len(labels)))
    folders = path_prefix_of(document.url).split("/")[1 : MAX_FOLDER_DEPTH + 1]
    tags += accumulate(f"/{name}" for name in folders)
    tags += copies.text_keys(document) + copies.address_keys(document) + copies.story_keys(document)
    tags += map(name_tag, document.title_parts)
    if document.is_home:
        tags += [HOME, *map(site_name_tag, _site_names(document))]
    if document.is_list:
        tags.append(LIST)
    elif opening := next(_paragraphs(document), None):
        tags.append(_opening_tag(document.site, opening))
    return tags


def _site_names(home: Document) -> list[str]:
    names = [home.title or "", *home.title_parts]
    root = root_at(home.url)
    if host_of(home.url).removeprefix("www.") == root:
        names.append(root.partition(".")[0])
    return names


def _seconds(timestamp: str) -> int | None:
    """None for what is not an ISO date, which a pipeline of release 0.2.0 could store."""
    with suppress(ValueError, OverflowError):
        day_of(timestamp)  # raises for the rarer ISO forms, such as a week's number
        moment = datetime.fromisoformat(timestamp)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None

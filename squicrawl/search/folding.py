"""Gather the copies of a match into one result. `policy.copies` says what a copy is; this looks them up."""

from typing import NamedTuple

from squicrawl.model.documents import Document, address_of
from squicrawl.policy import copies
from squicrawl.search import clauses
from squicrawl.search.clauses import Clause
from squicrawl.search.corpus import Corpus, Match

_MAX_COPIES = 5000  # of one text, that are looked up at once
_MAX_READ = 20  # of those that may be copies, how many are read and compared


class Folded(NamedTuple):
    """One result, made of all the copies of a page that match the query."""

    shown: int  # the id of the original
    entry: int | None  # the id of the original's feed entry, whether or not that matches
    dated_by: int  # the id of the match whose date the result shows
    ids: frozenset[int]  # of the matches
    other_sites: int = 0  # how many have a copy


def fold_copies(corpus: Corpus, matching: Clause, document: Document) -> Folded:
    """`matching` is the query with its filters, which the document passes."""
    same_text = _shared_keys(corpus, copies.text_keys(document))
    suspects = _suspects(corpus, document)
    if not same_text and suspects is None:
        return Folded(document.id, None, document.id, frozenset([document.id]))

    matches: list[Match] = []
    if same_text:
        matches += _earliest_seen(corpus, matching, clauses.tagged(*same_text), _MAX_COPIES)
    if suspects is not None:
        suspected = _earliest_seen(corpus, matching, suspects, _MAX_READ)
        proven = {page.id for page in _copies_among(corpus, document, suspected)}
        matches += (match for match in suspected if match.id in proven)
    matches = sorted(set(matches), key=lambda match: (match.score, match.number))

    pages = corpus.documents(match.id for match in matches[:_MAX_READ])
    original = copies.original_among(pages if document in pages else [*pages, document])
    ids = frozenset([document.id, *(match.id for match in matches)])
    entry = _entry_of(corpus, original)
    is_dated_by_entry = entry is not None and entry.id in ids and not original.published
    return Folded(
        shown=original.id,
        entry=entry.id if entry else None,
        dated_by=entry.id if entry and is_dated_by_entry else original.id,
        ids=ids,
        other_sites=len({document.site, *(match.site for match in matches)} - {original.site}),
    )


def _shared_keys(corpus: Corpus, keys: list[str]) -> list[str]:
    """Those that more than one document has."""
    return [key for key in keys if corpus.count_tagged(key) > 1]


def _suspects(corpus: Corpus, document: Document) -> Clause | None:
    """The documents that may be copies, though their texts differ. None if there are none."""
    choices = []
    if addresses := _shared_keys(corpus, copies.address_keys(document)):
        choices.append(clauses.tagged(*addresses))
    if stories := _shared_keys(corpus, copies.story_keys(document)):
        choices.append(clauses.boolean(must=[clauses.tagged(*stories)], without=[clauses.on_site(document.site)]))
    return clauses.boolean(should=choices) if choices else None


def _earliest_seen(corpus: Corpus, matching: Clause, among: Clause, most: int) -> list[Match]:
    return corpus.find(clauses.boolean(must=[among, matching]), most, lowest="first_seen")


def _copies_among(corpus: Corpus, document: Document, matches: list[Match]) -> list[Document]:
    pages = corpus.documents(match.id for match in matches)
    return [page for page in pages if page.id == document.id or copies.are_copies(document, page)]


def _entry_of(corpus: Corpus, page: Document) -> Document | None:
    """A result shows its blog and date even if the words that matched are only on the page."""
    keys = _shared_keys(corpus, copies.address_keys(page))
    if page.feed_title is not None or not keys:
        return None
    addresses = {address_of(page.url), address_of(page.canonical or page.url)}
    others = _copies_among(corpus, page, corpus.find(clauses.tagged(*keys), _MAX_READ))
    entries = (other for other in others if other.feed_title is not None and address_of(other.url) in addresses)
    return next(entries, None)

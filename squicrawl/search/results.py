"""From a typed query to a page of ranked results."""

from collections import Counter
from dataclasses import dataclass

from squicrawl.search.matching import count, excerpt, marked
from squicrawl.search.query import Term, parse_query, terms_of
from squicrawl.search.words import fold, words_of
from squicrawl.store import documents
from squicrawl.store.database import Database

CANDIDATES = 500
SNIPPET_WIDTH = 180
FREE_RESULTS_PER_SITE = 3


@dataclass(slots=True)
class Result:
    url: str
    root: str
    title: str | None
    snippet: list[tuple[str, bool]]  # pieces of text, each with whether it is a match
    score: float


def search(database: Database, text: str, limit: int = 10, offset: int = 0) -> tuple[list[Result], int]:
    """The results asked for, and how many there are to page through."""
    query = parse_query(text)
    if query is None:
        return [], 0
    scores = dict(database.match(query, max(CANDIDATES, 2 * (offset + limit))))
    found = documents.headings(database, list(scores))
    lengths = {term: len(words_of(term.text)) for term in terms_of(query)}
    for heading in found:
        scores[heading.number] *= _title_boost(lengths, heading.title or "")
    found.sort(key=lambda heading: (-scores[heading.number], heading.url))
    ranked = _spread(found)
    shown = ranked[offset : offset + limit]
    texts = documents.texts(database, [heading.number for heading in shown])
    return [
        Result(url, root, title, marked(query, excerpt(query, texts.get(number, ""), SNIPPET_WIDTH)), scores[number])
        for number, url, root, title in shown
    ], len(ranked)


def _title_boost(lengths: dict[Term, int], title: str) -> float:
    """More for a title that holds all of the query, and more again if it holds little else."""
    folded = fold(title)
    present = [length for term, length in lengths.items() if count(term, folded)]
    if not present:
        return 1.0
    share_of_title = sum(present) / max(len(words_of(title)), 1)
    return 1 + len(present) / len(lengths) * (0.5 + min(share_of_title, 1))


def _spread(found: list[documents.Heading]) -> list[documents.Heading]:
    """Each URL once. After its first few results a site must let every other site have as many."""
    turns: Counter[str] = Counter()
    rounds: dict[str, tuple[int, documents.Heading]] = {}
    for heading in found:
        if heading.url not in rounds:
            rounds[heading.url] = turns[heading.root] // FREE_RESULTS_PER_SITE, heading
            turns[heading.root] += 1
    return [heading for _, heading in sorted(rounds.values(), key=lambda entry: entry[0])]

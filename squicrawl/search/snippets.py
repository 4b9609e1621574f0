"""The piece of a page's text that a result shows, and the query's words that the page lacks."""

from squicrawl.model.documents import Document
from squicrawl.search.matching import Forms, Marked, excerpt, marked, shows_match, spans_of
from squicrawl.search.query import Or, Query, Term, terms_of
from squicrawl.search.unspaced import pieces_of, runs_of

SNIPPET_WIDTH = 180
_HEADING_LINES = 4  # a page's heading may follow its site's name or its date
_MAX_READ = 2_000_000  # characters of a text that are read for its snippet, shared among the words sought
_MIN_SHARES = 10  # so that a query of few words does not read all of that


def snippet_of(document: Document, query: Query | None, forms: Forms) -> Marked:
    """From the main text, unless only the rest of the page has a match."""
    terms = list(terms_of(query)) if query else []
    unspaced_pieces = [piece for term in terms if runs_of(term) for piece in pieces_of(term)]
    sought = Or((*terms, *unspaced_pieces))
    word_count = sum(1 + len(forms.get(term, ())) for term in terms_of(sought))
    reach = _MAX_READ // max(word_count, _MIN_SHARES)

    def snippet_from(text: str) -> Marked:
        shown = excerpt(sought, text[:reach].replace("\n", " "), SNIPPET_WIDTH, forms)
        return marked(sought, shown, forms)

    from_main = snippet_from(_without_heading(document))
    if shows_match(from_main) or (from_main and spans_of(sought, document.title or "", forms)):
        return from_main
    from_rest = snippet_from(document.rest)
    return from_rest if shows_match(from_rest) or not from_main else from_main


def absent_from(document: Document, terms: list[Term], forms: Forms) -> list[Term]:
    text = f"{document.title or ''}\n{document.main}\n{document.rest}"[: _MAX_READ // max(len(terms), 1)]
    present = {term for _, term in spans_of(Or(tuple(terms)), text, forms, most=1)}
    return [term for term in terms if term not in present]


def _without_heading(document: Document) -> str:
    """The result shows the title already."""
    *first_lines, others = document.main.split("\n", _HEADING_LINES)
    kept = [line for line in first_lines if line not in (document.title or "")]
    return "\n".join([*kept, others])

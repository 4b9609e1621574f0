"""Score queries.tsv on a database that holds the three manuals."""

from pathlib import Path

from squicrawl.search.results import search
from squicrawl.store import open_database


def relevance(location):
    lines = Path(__file__).with_name("queries.tsv").read_text().splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    labels = {query: tuple(endings.split()) for query, endings in rows}  # a page may have several addresses
    with open_database(location) as database:
        tops = {query: [hit.url for hit in search(database, query, 3).hits] for query in labels}
    missed = [query for query, wanted in labels.items() if not any(url.endswith(wanted) for url in tops[query])]
    return "; missed: ".join([f"{len(labels) - len(missed)} of {len(labels)} in the top three", *missed])

"""Short ways to build tantivy's queries, which this package calls clauses to tell them from what a user types."""

from collections.abc import Collection, Iterable
from typing import TypeAlias

import tantivy
from tantivy import Occur

from squicrawl.search.schema import SCHEMA

Clause: TypeAlias = tantivy.Query


def boolean(must: Iterable[Clause] = (), should: Iterable[Clause] = (), without: Iterable[Clause] = ()) -> Clause:
    """With no `must`, one of `should` has to match."""
    groups = [(Occur.Must, must), (Occur.Should, should), (Occur.MustNot, without)]
    return Clause.boolean_query([(occur, clause) for occur, clauses in groups for clause in clauses])


def at_least(count: int, clauses: Iterable[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Should, clause) for clause in clauses], count)


def phrase(field: str, words: list[str]) -> Clause:
    if len(words) == 1:
        return Clause.term_query(SCHEMA, field, words[0], "freq")
    return Clause.phrase_query(SCHEMA, field, [*words])


def tagged(*tags: str) -> Clause:
    """The documents that have any of these tags."""
    return unscored(boolean(should=[Clause.term_query(SCHEMA, "tags", tag, "basic") for tag in tags]))


def on_site(site: int) -> Clause:
    return unscored(Clause.term_query(SCHEMA, "site", site, "basic"))


def one_of(field: str, values: Collection[int]) -> Clause:
    return unscored(Clause.term_set_query(SCHEMA, field, list(values)))


def unscored(clause: Clause) -> Clause:
    return Clause.const_score_query(clause, 0.0)

"""`search`: the best pages for a query, for a terminal or as JSON lines."""

import argparse
import json
import re
import sys
from typing import TYPE_CHECKING

from squicrawl.cli import StoreCommand, add_member_options, parse_roles
from squicrawl.model.errors import BadArgument
from squicrawl.model.text import printable

if TYPE_CHECKING:
    from squicrawl.search.results import Result, Results

_BOLD = ("\x1b[1m", "\x1b[0m")
_EXCLUDED_WORD = re.compile(r"-[^-\s][^=]+$")


class Command(StoreCommand):
    """Results go to standard output, and whatever else there is to say goes to standard error."""

    def syntax(self) -> str:
        return "QUERY [--limit N] [--newest] [--crawl NAME [--role ROLES]] [--json]"

    def short_desc(self) -> str:
        return "Search the stored pages and feed entries"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="results to show (default: 10)")
        parser.add_argument("--newest", action="store_true", help="order the matches by date")
        add_member_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON lines")
        _accept_excluded_words(parser)

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.api import Database
        from squicrawl.search.results import MAX_RESULTS, record_of

        words = [word for word in args if word != "--"]
        has_unknown_option = len(words) > 1 and any(re.match(r"--\w", word) for word in words)
        if has_unknown_option or not words:
            # This always raises, and names the option or says that the query is missing.
            self.expect_arguments(1, [word for word in words if word.startswith("--")])
        if not 1 <= opts.limit <= MAX_RESULTS:
            raise BadArgument(f"--limit must be from 1 to {MAX_RESULTS}")
        roles = () if opts.role is None else parse_roles(opts.role)
        with Database(self.settings["SQUICRAWL_DB"]) as database:
            results = database.results(" ".join(words), opts.limit, opts.crawl, roles, opts.newest)
        if opts.json:
            for hit in results.hits:
                print(json.dumps(record_of(hit), ensure_ascii=False))
            return
        if notes := _notes(results):
            print(*map(printable, notes), sep="\n", end="\n\n" if results.hits else "\n", file=sys.stderr)
        for hit in results.hits:
            print(_described(hit))


def _accept_excluded_words(parser: argparse.ArgumentParser) -> None:
    """Otherwise an excluded word such as -seal or -html would be read as the option -s or -h."""
    parse_option = parser._parse_optional

    def parse_unless_excluded(word: str) -> object:
        return None if _EXCLUDED_WORD.match(word) else parse_option(word)

    parser._parse_optional = parse_unless_excluded  # type: ignore[method-assign, assignment]


def _notes(results: "Results") -> list[str]:
    from squicrawl.search.results import PARTIAL_NOTE

    notes = []
    if results.why_none:
        notes.append(f"No results. {results.why_none}")
    if results.partial:
        notes.append(PARTIAL_NOTE)
    if results.missing:
        notes.append(f"Not found: {', '.join(results.missing)}")
    if results.suggestion:
        notes.append(f"Did you mean: {results.suggestion}")
    if results.hint:
        notes.append(results.hint)
    return notes


def _described(result: "Result") -> str:
    from squicrawl.search.results import bracketed

    about = [result.url, result.feed_title, (result.published or "")[:10]]
    if result.copies:
        about.append("1 copy elsewhere" if result.copies == 1 else f"{result.copies} copies elsewhere")
    if result.lacks:
        about.append(f"missing: {', '.join(result.lacks)}")
    snippet = bracketed(result.snippet, *_BOLD) if sys.stdout.isatty() else bracketed(result.snippet)
    return f"{result.title or result.url}\n  {' · '.join(filter(None, about))}\n  {snippet}\n"

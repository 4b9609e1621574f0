import argparse
import json
import re
import sys

from squicrawl.cli import StoreCommand
from squicrawl.model.errors import BadArgument


class Command(StoreCommand):
    def syntax(self) -> str:
        return "QUERY [--limit N] [--json]"

    def short_desc(self) -> str:
        return "Search the stored pages and feed entries"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="results to show (default: 10)")
        parser.add_argument("--json", action="store_true", help="print JSON lines")
        # Otherwise an excluded word such as -seal or -html would be read as the option -s or -h.
        classify = parser._parse_optional
        parser._parse_optional = lambda word: None if re.match(r"-[^-\s][^=]+$", word) else classify(word)  # type: ignore[method-assign, assignment]

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.search.results import MAX_RESULTS, PARTIAL_NOTE, bracketed, record_of, search
        from squicrawl.search.upkeep import FRESHNESS, refresh

        words = [word for word in args if word != "--"]
        if not words or (len(words) > 1 and any(re.match(r"--\w", word) for word in words)):
            self.exactly(1, [word for word in words if word.startswith("--")])
        if not 1 <= opts.limit <= MAX_RESULTS:
            raise BadArgument(f"--limit must be from 1 to {MAX_RESULTS}")
        with self.database() as database:
            refresh(database, lag=FRESHNESS)
            results = search(database, " ".join(words), opts.limit)
        if opts.json:
            for hit in results.hits:
                print(json.dumps(record_of(hit), ensure_ascii=False))
            return
        if results.why_none or results.partial:
            print(f"No results. {results.why_none}" if results.why_none else f"{PARTIAL_NOTE}\n", file=sys.stderr)
        marks = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() else ()
        for hit in results.hits:
            source = " · ".join(filter(None, (hit.url, hit.feed_title, (hit.published or "")[:10])))
            print(f"{hit.title or hit.url}\n  {source}\n  {bracketed(hit.snippet, *marks)}\n")

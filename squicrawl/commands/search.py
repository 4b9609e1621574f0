import argparse
import json
import re
import sys

from squicrawl.cli import StoreCommand
from squicrawl.model.errors import BadArgument

MAX_LIMIT = 5000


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
        from squicrawl.search.results import search

        words = [word for word in args if word != "--"]
        if not words or (len(words) > 1 and any(re.match(r"--\w", word) for word in words)):
            self.exactly(1, [word for word in words if word.startswith("--")])
        if not 1 <= opts.limit <= MAX_LIMIT:
            raise BadArgument(f"--limit must be from 1 to {MAX_LIMIT}")
        with self.database() as database:
            results, _ = search(database, " ".join(words), opts.limit)
        before, after = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() and not opts.json else ("[", "]")
        for result in results:
            snippet = "".join(f"{before}{text}{after}" if is_match else text for text, is_match in result.snippet)
            if opts.json:
                record = {"url": result.url, "root": result.root, "title": result.title, "snippet": snippet}
                print(json.dumps(record | {"score": float(f"{result.score:.4g}")}, ensure_ascii=False))
            else:
                print(f"{result.title or result.url}\n  {result.url}\n  {snippet}\n")
        if not results and not opts.json:
            print("No results.", file=sys.stderr)

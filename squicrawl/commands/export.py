import argparse
import io
import sys
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO
from urllib.parse import quote

from squicrawl.cli import StoreCommand, add_crawl_option, crawl_id, replacing
from squicrawl.model.errors import BadArgument
from squicrawl.model.progress import progress
from squicrawl.model.units import seconds_in

if TYPE_CHECKING:
    from squicrawl.store.database import Database

_FORMATS = (".jsonl", ".csv")
_MORE_FORMATS = {"sites": (".opml",), "feeds": (".opml",), "entries": (".atom", ".html")}


class Command(StoreCommand):
    def syntax(self) -> str:
        return "pages|urls|sites|links|text|entries|feeds [-o FILE] [--crawl NAME] [--since WHEN] [--limit N]"

    def short_desc(self) -> str:
        return "Write out the database, as JSON lines, CSV, OPML or a planet"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        formats = ".jsonl or .csv, with .gz or not; for sites and feeds also .opml; for entries .atom or .html"
        parser.add_argument("-o", "-O", "--output", metavar="FILE", help=formats)
        add_crawl_option(parser)
        parser.add_argument("--since", type=_moment, metavar="WHEN", help="a date, or an age such as 7d")
        parser.add_argument("--limit", type=_count, metavar="N", help="at most N records; of entries, the newest")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store import exporting

        (name,) = self.exactly(1, args)
        if name not in exporting.NAMES:
            raise BadArgument(f"cannot export {name!r}; choose from {', '.join(exporting.NAMES)}")
        output = None if opts.output in (None, "-") else Path(opts.output)
        suffix = _format_of(output, name) if output else ".jsonl"
        with self.database() as database:
            crawl = crawl_id(database, opts.crawl)
            with replacing(output) if output else _standard_output() as file:
                if output and suffix in _MORE_FORMATS["entries"]:
                    file.write(_planet(database, crawl, opts, output, suffix))
                else:
                    _write(database, name, crawl, opts, suffix, file)


def _write(
    database: "Database", name: str, crawl: int | None, opts: argparse.Namespace, suffix: str, file: TextIO
) -> None:
    from squicrawl import exports
    from squicrawl.store import exporting

    if suffix == ".opml":
        records = exporting.subscriptions(database, crawl, opts.since, of_sites_too=name == "sites")
    else:
        records = exporting.records(database, name, crawl, opts.since, opts.limit)
    if file is not sys.stdout or (sys.stderr.isatty() and file.seekable()):  # a pager may be using the terminal
        records = progress(records, f"Exporting {name}")
    if suffix == ".opml":
        exports.write_opml(islice(records, opts.limit), file)
    elif suffix == ".csv":
        exports.write_csv(records, exporting.fields_of(database, name, crawl, opts.since), file)
    else:
        exports.write_json_lines(records, file)


def _planet(database: "Database", crawl: int | None, opts: argparse.Namespace, output: Path, suffix: str) -> str:
    from squicrawl.store.planet import posts
    from squicrawl.web.planet import DEFAULT_TITLE, planet_atom, planet_page

    newest, title = posts(database, crawl, opts.since, opts.limit), opts.crawl or DEFAULT_TITLE
    if suffix == ".atom":
        return planet_atom(newest, title)
    atom = output.with_suffix(".atom")
    return planet_page(newest, title, quote(atom.name) if atom.is_file() else None)


def _format_of(output: Path, name: str) -> str:
    suffix = Path(output.name.lower().removesuffix(".gz")).suffix.replace(".jl", ".jsonl")
    if suffix not in (formats := (*_FORMATS, *_MORE_FORMATS.get(name, ()))):
        raise BadArgument(f"cannot write {name} to {output}; use {' or '.join(formats)}, with .gz or not")
    return suffix


def _standard_output() -> AbstractContextManager[TextIO]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return nullcontext(sys.stdout)


def _moment(text: str) -> int:
    """Seconds since 1970. A date with no zone is in UTC, as all exported times are."""
    if (age := seconds_in(text)) is not None:
        return max(int(time.time()) - age, 0)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip())
        return max(int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()), 0)
    raise argparse.ArgumentTypeError(f"{text!r} is neither a date such as 2027-01-31 nor an age such as 12h or 7d")


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text[:30]) <= sys.maxsize):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)

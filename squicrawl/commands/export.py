"""The `export` command. `store/exporting/` gives the records, and `squicrawl/exports.py` writes them."""

import argparse
import io
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from squicrawl.cli import StoreCommand, add_crawl_option, add_theme_options, crawl_id, replacing
from squicrawl.model.errors import BadArgument
from squicrawl.model.progress import progress
from squicrawl.model.text import counted, printable
from squicrawl.model.units import seconds_in

if TYPE_CHECKING:
    from squicrawl.store.database import Database
    from squicrawl.store.exporting import Selection

_FORMATS = (".jsonl", ".json", ".csv")
_FOLDER = "/"  # in the place of a suffix
_MORE_FORMATS = {"sites": (".opml",), "feeds": (".opml",), "entries": (".atom", ".html")}


class Command(StoreCommand):
    def syntax(self) -> str:
        from squicrawl.store.exporting import EXPORTS

        return f"{'|'.join(EXPORTS)} [-o FILE] [--crawl NAME] [--since WHEN] [--limit N]"

    def short_desc(self) -> str:
        return "Write out the database, as JSON lines, CSV, OPML or a planet"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        formats = ".jsonl, .json or .csv, with .gz or not; for sites and feeds also .opml; for entries .atom or .html"
        formats += ", or FOLDER/ for a whole planet"
        parser.add_argument("-o", "-O", "--output", metavar="FILE", help=formats)
        add_crawl_option(parser)
        parser.add_argument("--since", type=_moment, metavar="WHEN", help="a date, or an age such as 7d")
        parser.add_argument("--limit", type=_count, metavar="N", help="at most N records; of entries, the newest")
        add_theme_options(parser)
        parser.add_argument("--url", metavar="URL", help="where a planet's folder is served, for the links in its feed")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store.exporting import EXPORTS, Selection

        (name,) = self.exactly(1, args)
        if name not in EXPORTS:
            raise BadArgument(f"cannot export {name!r}; choose from {', '.join(EXPORTS)}")
        output = None if opts.output in (None, "-") else Path(opts.output)
        is_folder = name == "entries" and output is not None and (opts.output.endswith("/") or output.is_dir())
        suffix = _FOLDER if is_folder else _format_of(output, name) if output else ".jsonl"
        is_planet = suffix in (_FOLDER, *_MORE_FORMATS["entries"])
        if not is_planet and (opts.title, opts.templates, opts.url) != (None, None, None):
            raise BadArgument("--title, --templates and --url are for a planet: export entries -o FOLDER/")
        with self.database() as database:
            selection = Selection(crawl_id(database, opts.crawl), opts.since, opts.limit)
            if output is None:
                _write(database, name, selection, suffix, _standard_output())
            elif is_planet:
                _write_planet(database, selection, opts, output, suffix)
            else:
                with replacing(output) as file:
                    count = _write(database, name, selection, suffix, file)
                print(f"Wrote {counted(count, 'record')} to {printable(str(output))}", file=sys.stderr)


def _write(database: "Database", name: str, selection: "Selection", suffix: str, file: TextIO) -> int:
    """Write one export in the format that the suffix names, and return the number of its records."""
    from squicrawl import exports
    from squicrawl.store import exporting
    from squicrawl.store.exporting.feeds import subscriptions

    if suffix == ".opml":
        records = subscriptions(database, selection, of_sites_too=name == "sites")
        records = islice(records, selection.limit)
    else:
        records = exporting.records(database, name, selection)
    may_be_paged = file is sys.stdout and not (sys.stderr.isatty() and file.seekable())
    if not may_be_paged:  # a line of progress would spoil a pager's screen
        records = progress(records, f"Exporting {name}")
    if suffix == ".opml":
        return exports.write_opml(records, file)
    if suffix == ".csv":
        return exports.write_csv(records, exporting.fields_of(database, name, selection), file)
    if suffix == ".json":
        return exports.write_json_array(records, file)
    return exports.write_json_lines(records, file)


def _write_planet(
    database: "Database", selection: "Selection", opts: argparse.Namespace, output: Path, suffix: str
) -> None:
    from squicrawl.web.planet.publishing import Publisher
    from squicrawl.web.theme import Theme

    publisher = Publisher(database, selection, Theme(opts.title, opts.templates), opts.crawl, opts.url)
    if suffix == _FOLDER:
        published = publisher.write_folder(output)
    else:
        text, published = publisher.render_file(output, is_feed=suffix == ".atom")
        with replacing(output) as file:
            file.write(text)
    print(f"Wrote {counted(published.posts, 'post')} to {printable(opts.output)}", file=sys.stderr)
    for note in published.notes:
        print(note, file=sys.stderr)


def _format_of(output: Path, name: str) -> str:
    suffix = Path(output.name.lower().removesuffix(".gz")).suffix.replace(".jl", ".jsonl")
    if suffix not in (formats := (*_FORMATS, *_MORE_FORMATS.get(name, ()))):
        choice = f"{', '.join(formats)}, with .gz or not{', or FOLDER/' if name == 'entries' else ''}"
        raise BadArgument(f"cannot write {name} to {output}; use one of {choice}")
    return suffix


def _standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return sys.stdout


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

"""The `export` command. `store/exporting/` gives the records, and `squicrawl/exports.py` writes them."""

import argparse
import io
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from squicrawl.cli import StoreCommand, add_crawl_option, add_theme_options, crawl_id, parse_roles, replacing
from squicrawl.model.errors import BadArgument
from squicrawl.model.progress import progress
from squicrawl.model.text import counted, printable

if TYPE_CHECKING:
    from squicrawl.store.database import SqlDatabase
    from squicrawl.store.exporting import Selection

_FORMATS = (".jsonl", ".json", ".csv")
_FOLDER = "FOLDER/"  # in the place of a suffix
_MORE_FORMATS = {
    "sites": (".opml",),
    "feeds": (".opml",),
    "links": (".graphml",),
    "entries": (".atom", ".html", _FOLDER),
}


class Command(StoreCommand):
    """Writes one kind of record, in the format that the file's name asks for, or else as JSON lines."""

    def syntax(self) -> str:
        from squicrawl.store.exporting import EXPORTS

        return f"{'|'.join(EXPORTS)} [-o FILE] [--crawl NAME] [--since WHEN] [--limit N]"

    def short_desc(self) -> str:
        return "Write out the database, as JSON, CSV, OPML, GraphML or a planet"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        formats = ".jsonl, .json or .csv, with .gz or not; for sites and feeds also .opml; for entries .atom or .html"
        formats += ", or FOLDER/ for a whole planet; for links .graphml"
        parser.add_argument("-o", "-O", "--output", metavar="FILE", help=formats)
        add_crawl_option(parser)
        parser.add_argument("--since", metavar="WHEN", help="a date, or an age such as 7d")
        parser.add_argument("--limit", type=_count, metavar="N", help="at most N records; of entries, the newest")
        parser.add_argument("--state", type=_names, default=(), help="only the sites in these states, between commas")
        parser.add_argument("--role", metavar="ROLES", help="with --crawl, only the sites that are seed, near or other")
        add_theme_options(parser)
        parser.add_argument("--url", metavar="URL", help="where a planet's folder is served, for the links in its feed")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.api import selection_of

        (name,) = self.expect_arguments(1, args)
        roles = () if opts.role is None else parse_roles(opts.role)
        selection = selection_of(name, opts.crawl, opts.since, opts.limit, opts.state, roles)
        output = None if opts.output in (None, "-") else Path(opts.output)
        suffix = _format_of(opts.output, name) if output else ".jsonl"
        is_planet = suffix in _MORE_FORMATS["entries"]
        if not is_planet and (opts.title, opts.templates, opts.url) != (None, None, None):
            raise BadArgument("--title, --templates and --url are for a planet: export entries -o FOLDER/")
        with self.database() as database:
            selection = replace(selection, crawl=crawl_id(database, opts.crawl))
            if output is None:
                _write(database, name, selection, suffix, _standard_output())
            elif is_planet:
                _write_planet(database, selection, opts, output, suffix)
            else:
                with replacing(output) as file:
                    written = _write(database, name, selection, suffix, file)
                print(f"Wrote {written} to {printable(str(output))}", file=sys.stderr)


def _write(database: "SqlDatabase", name: str, selection: "Selection", suffix: str, file: TextIO) -> str:
    """Write one export in the format that the suffix names, and return in words how much it held."""
    from squicrawl import exports
    from squicrawl.store import exporting
    from squicrawl.store.exporting.feeds import subscriptions

    if suffix == ".graphml":
        return _write_graph(database, selection, file)
    if suffix == ".opml":
        records = subscriptions(database, selection, of_sites_too=name == "sites")
        records = islice(records, selection.limit)
    else:
        records = exporting.records(database, name, selection)
    may_be_paged = file is sys.stdout and not (sys.stderr.isatty() and file.seekable())
    if not may_be_paged:  # a line of progress would spoil a pager's screen
        records = progress(records, f"Exporting {name}")
    if suffix == ".opml":
        count = exports.write_opml(records, file)
    elif suffix == ".csv":
        count = exports.write_csv(records, exporting.fields_of(database, name, selection), file)
    elif suffix == ".json":
        count = exports.write_json_array(records, file)
    else:
        count = exports.write_json_lines(records, file)
    return counted(count, "record")


def _write_graph(database: "SqlDatabase", selection: "Selection", file: TextIO) -> str:
    from squicrawl.graphml import GraphMLWriter
    from squicrawl.store import exporting

    of_sites = replace(selection, since=None, limit=None)  # --since and --limit apply only to the links
    site_fields = exporting.fields_of(database, "sites", of_sites)
    graph = GraphMLWriter(file, site_fields, exporting.fields_of(database, "links", selection))
    sites = graph.write_sites(progress(exporting.records(database, "sites", of_sites), "Exporting sites"))
    links = graph.write_links(progress(exporting.records(database, "links", selection), "Exporting links"))
    graph.finish()
    return f"{counted(sites, 'site')} and {counted(links, 'link')}"


def _write_planet(
    database: "SqlDatabase", selection: "Selection", opts: argparse.Namespace, output: Path, suffix: str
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


def _format_of(output: str, name: str) -> str:
    formats = (*_FORMATS, *_MORE_FORMATS.get(name, ()))
    if _FOLDER in formats and (output.endswith("/") or Path(output).is_dir()):
        return _FOLDER
    suffix = Path(output.lower().removesuffix(".gz")).suffix.replace(".jl", ".jsonl")
    if suffix not in formats:
        raise BadArgument(f"cannot write {name} to {output}; use one of {', '.join(formats)}, with .gz or not")
    return suffix


def _standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return sys.stdout


def _names(text: str) -> list[str]:
    return text.lower().replace(",", " ").split() or [text]


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text[:30]) <= sys.maxsize):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)

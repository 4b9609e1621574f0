"""What all commands share. It stands outside `commands`, where Scrapy takes every class for a command."""

import argparse
import gc
import gzip
import io
import logging
import os
import shutil
import sys
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TextIO

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.settings import Settings

from squicrawl import settings as defaults
from squicrawl.model.errors import FAILURE_LOGGER, BadArgument, Problem
from squicrawl.model.program import program_name
from squicrawl.model.sites import Role
from squicrawl.model.text import printable

if TYPE_CHECKING:
    from squicrawl.store.crawls import Crawl
    from squicrawl.store.database import Access, Database
    from squicrawl.store.members import Members

_OPTIONS_OF_A_CRAWL = ("logfile", "loglevel", "nolog", "profile", "pidfile", "pdb")  # Scrapy gives them to all
_GZIP_LEVEL = 4  # nearly as small as the usual 6, in half the time


def leave(problem: Problem, settings: Settings | None = None) -> NoReturn:
    """One line and the exit status. A scheduled run has the line in its log too."""
    message = printable(str(problem))
    if settings and settings["LOG_FILE"] and logging.root.handlers:
        logging.getLogger("squicrawl").error(message)
    print(f"error: {message}", file=sys.stderr)
    sys.exit(problem.exit_status)


class NamedCommand(ScrapyCommand):
    """A command whose help names the program that was run, where Scrapy always says `scrapy`."""

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.usage = f"{program_name()} {self.name} {self.syntax()}"


class OneLineErrors(NamedCommand):
    """A command that does its job in `work`, and ends on a `Problem` with one line and its exit status."""

    requires_project = True
    # A user's own project has not read our settings module.
    default_settings: ClassVar[dict[str, Any]] = {
        name: value for name, value in vars(defaults).items() if name.startswith("SQUICRAWL_")
    }
    settings: Settings

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.error = lambda message: leave(BadArgument(message))  # type: ignore[method-assign]

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            super().process_options(args, opts)
        except UsageError as error:
            leave(BadArgument(str(error)))

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        gc.freeze()  # what imports have made lives to the end, and no collection, not even that at exit, need look at it
        logging.getLogger(FAILURE_LOGGER).addFilter(lambda _: False)  # `leave` says the same, once
        try:
            self.work(args, opts)
            sys.stdout.flush()
        except Problem as problem:
            leave(problem, self.settings)
        except BrokenPipeError:  # as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            sys.exit(130)
        except OSError as error:
            leave(Problem(f"{error.filename or 'cannot go on'}: {error.strerror or error}"), self.settings)

    @abstractmethod
    def work(self, args: list[str], opts: argparse.Namespace) -> None: ...

    def exactly(self, count: int, args: list[str]) -> list[str]:
        """The positional arguments, which must be so many."""
        unknown = [word for word in args if word.startswith("-")] or args[count:]
        if unknown or len(args) < count:
            fault = f"unknown argument {unknown[0].partition('=')[0]!r}" if unknown else "an argument is missing"
            raise BadArgument(f"{fault}; usage: {self.name} {self.syntax()}")
        return args


class StoreCommand(OneLineErrors):
    """A command that works on the database, and runs no spider."""

    requires_crawler_process = False

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        for option in parser._actions:  # argparse has no public way to them
            if option.dest in _OPTIONS_OF_A_CRAWL:
                option.help = argparse.SUPPRESS
            elif option.dest == "set":
                option.help = "a setting, such as SQUICRAWL_DB=other.db"

    def database(self, access: "Access" = "read") -> "Database":
        from squicrawl.store import open_database

        return open_database(self.settings["SQUICRAWL_DB"], access)


def add_crawl_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--crawl", metavar="NAME", help="that crawl alone; `crawls` lists the names")


def add_member_options(parser: argparse.ArgumentParser) -> None:
    """The options that `chosen_members` reads."""
    parser.add_argument("--crawl", metavar="NAME", help="only that crawl's members; `crawls` lists the names")
    parser.add_argument("--role", metavar="ROLES", help=f"with --crawl, only sites of these roles: {','.join(Role)}")


def chosen_members(database: "Database", opts: argparse.Namespace) -> "Members | None":
    """What `--crawl` and `--role` mean: None if neither was given."""
    from squicrawl.store.members import Members

    if opts.crawl is not None:
        return Members(database, named_crawl(database, opts.crawl), parse_roles(opts.role))
    if opts.role is not None:
        raise BadArgument("--role needs --crawl, since a site has its role in one crawl")
    return None


def parse_roles(typed: str | None) -> frozenset[Role]:
    """What `--role` means: every role if it was not given."""
    if typed is None:
        return frozenset(Role)
    names = set(typed.lower().replace(",", " ").split())
    if not names or not names <= set(Role):
        raise BadArgument(f"--role must be some of {', '.join(Role)}, between commas, not {typed!r}")
    return frozenset(map(Role, names))


def add_theme_options(parser: argparse.ArgumentParser) -> None:
    """The two values that `web.theme.Theme` takes."""
    parser.add_argument("--title", metavar="TEXT", help="your name for the pages")
    parser.add_argument("--templates", metavar="FOLDER", help="files that replace our templates or style sheet")


def crawl_id(database: "Database", name: str | None) -> int | None:
    """What `--crawl` means: None if it was not given."""
    return None if name is None else named_crawl(database, name).id


def named_crawl(database: "Database", name: str) -> "Crawl":
    from squicrawl.store import crawls

    return crawls.required(database, name)


def listed(names: Sequence[str], most: int, total: int | None = None) -> str:
    """The first few of `total`, which is by default the number given."""
    more = (total or len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is whole. It is gzipped if its name says so."""
    target = Path(os.path.realpath(path))  # a symbolic link stays one
    partial = target.parent / f".{target.name}.{os.getpid()}.part"
    try:
        is_stream = path.exists() and not path.is_file()  # a pipe or a device must not be replaced
        with (path if is_stream else partial).open("wb") as raw:
            stream = gzip.GzipFile(path.name, "wb", _GZIP_LEVEL, raw) if path.suffix.lower() == ".gz" else raw
            with io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="") as file:
                yield file
        if not is_stream:
            with suppress(OSError):  # there may be no file yet
                shutil.copymode(target, partial)
            partial.replace(target)
    except OSError as error:
        raise Problem(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()

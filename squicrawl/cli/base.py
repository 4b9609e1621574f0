"""The base classes of our commands, which turn a `Problem` into one line and an exit status."""

import argparse
import gc
import logging
import os
import sys
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.settings import Settings

from squicrawl import settings as defaults
from squicrawl.model.errors import FAILURE_LOGGER, BadArgument, Problem
from squicrawl.model.program import program_name
from squicrawl.model.text import printable

if TYPE_CHECKING:
    from squicrawl.store.database import Access, SqlDatabase

_OPTIONS_OF_A_CRAWL = ("logfile", "loglevel", "nolog", "profile", "pidfile", "pdb")  # Scrapy gives them to all
_INTERRUPTED_STATUS = 130  # as shells report Ctrl-C


def exit_with(problem: Problem, settings: Settings | None = None) -> NoReturn:
    """End the process with one line and the problem's exit status. A scheduled run has the line in its log too."""
    message = printable(str(problem))
    if settings and settings["LOG_FILE"] and logging.root.handlers:
        logging.getLogger("squicrawl").error(message)
    print(f"error: {message}", file=sys.stderr)
    sys.exit(problem.exit_status)


def _drop_record(record: logging.LogRecord) -> bool:
    """A filter for the log's report of a failure, since `exit_with` says the same."""
    return False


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
        parser.error = lambda message: exit_with(BadArgument(message))  # type: ignore[method-assign]

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            super().process_options(args, opts)
        except UsageError as error:
            exit_with(BadArgument(str(error)))

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        gc.freeze()  # what imports made lives to the end, so no collection need look at it, not even the one at exit
        failure_logger = logging.getLogger(FAILURE_LOGGER)
        failure_logger.addFilter(_drop_record)
        try:
            self.work(args, opts)
            sys.stdout.flush()
        except Problem as problem:
            exit_with(problem, self.settings)
        except BrokenPipeError:
            # The reader has gone, as with `| head`. Python flushes again at exit, which must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED_STATUS)
        except OSError as error:
            exit_with(Problem(f"{error.filename or 'cannot go on'}: {error.strerror or error}"), self.settings)
        finally:
            failure_logger.removeFilter(_drop_record)

    @abstractmethod
    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        """Do the command's job. Raise a `Problem` for whatever the user should be told in one line."""

    def expect_arguments(self, count: int, args: list[str]) -> list[str]:
        """Return the positional arguments. Raises BadArgument for an unknown option, or unless there are `count`."""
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

    def database(self, access: "Access" = "read") -> "SqlDatabase":
        from squicrawl.store import open_database

        return open_database(self.settings["SQUICRAWL_DB"], access)

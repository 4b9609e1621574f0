"""The options that several commands take, and what they mean."""

import argparse
from typing import TYPE_CHECKING

from squicrawl.model.errors import BadArgument
from squicrawl.model.sites import Role

if TYPE_CHECKING:
    from squicrawl.store.crawl.crawls import Crawl
    from squicrawl.store.database import SqlDatabase
    from squicrawl.store.reports.members import Members


def add_crawl_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--crawl", metavar="NAME", help="that crawl alone; `crawls` lists the names")


def add_member_options(parser: argparse.ArgumentParser) -> None:
    """The options that `chosen_members` reads."""
    parser.add_argument("--crawl", metavar="NAME", help="only that crawl's members; `crawls` lists the names")
    parser.add_argument("--role", metavar="ROLES", help=f"with --crawl, only sites of these roles: {','.join(Role)}")


def chosen_members(database: "SqlDatabase", opts: argparse.Namespace) -> "Members | None":
    """What `--crawl` and `--role` mean: None if neither was given."""
    from squicrawl.store.reports.members import Members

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


def check_spider_name(name: str, known: list[str]) -> None:
    """Scrapy would answer a mistyped name with a traceback."""
    if name not in known:
        raise BadArgument(f"there is no spider {name!r}; choose from {', '.join(sorted(known))}")


def add_theme_options(parser: argparse.ArgumentParser) -> None:
    """The two values that `web.theme.Theme` takes."""
    parser.add_argument("--title", metavar="TEXT", help="your name for the pages")
    parser.add_argument("--templates", metavar="FOLDER", help="files that replace our templates or style sheet")


def crawl_id(database: "SqlDatabase", name: str | None) -> int | None:
    """What `--crawl` means: None if it was not given."""
    return None if name is None else named_crawl(database, name).id


def named_crawl(database: "SqlDatabase", name: str) -> "Crawl":
    from squicrawl.store.crawl import crawls

    return crawls.required(database, name)

"""Scrapy's `parse`, which must leave no crawl in the database."""

import argparse

from scrapy.commands import parse

from squicrawl.cli import NamedCommand


class Command(NamedCommand, parse.Command):
    """Runs Scrapy's command with a database in memory."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.spiders.interactive import turn_off_storage

        assert self.settings is not None
        turn_off_storage(self.settings)
        super().run(args, opts)

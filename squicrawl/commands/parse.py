"""Scrapy's `parse`, which must leave no crawl in the database."""

import argparse

from scrapy.commands import parse

from squicrawl.cli import NamedCommand


class Command(NamedCommand, parse.Command):
    """Runs Scrapy's command with a database in memory."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.spiders.trial import leave_no_trace

        assert self.settings is not None
        leave_no_trace(self.settings)
        super().run(args, opts)

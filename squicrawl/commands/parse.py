"""Scrapy's `parse`, which must leave no crawl in the database."""

import argparse

from scrapy.commands import parse


class Command(parse.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.spiders.trial import STORE_NOTHING

        assert self.settings is not None
        self.settings.setdict(STORE_NOTHING, "cmdline")
        super().run(args, opts)

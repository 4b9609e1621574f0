"""What all commands share. It stands outside `commands`, where Scrapy takes every class for a command."""

from squicrawl.cli.base import NamedCommand, OneLineErrors, StoreCommand, exit_with
from squicrawl.cli.options import (
    add_crawl_option,
    add_member_options,
    add_theme_options,
    check_spider_name,
    chosen_members,
    crawl_id,
    named_crawl,
    parse_roles,
)
from squicrawl.cli.writing import listed, replacing

__all__ = [
    "NamedCommand",
    "OneLineErrors",
    "StoreCommand",
    "add_crawl_option",
    "add_member_options",
    "add_theme_options",
    "check_spider_name",
    "chosen_members",
    "crawl_id",
    "exit_with",
    "listed",
    "named_crawl",
    "parse_roles",
    "replacing",
]

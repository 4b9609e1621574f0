"""The targets of `block`, as people type them and as published blocklists spell them."""

import csv
import re
from pathlib import Path

from w3lib.encoding import html_to_unicode

from squicrawl.model.errors import BadArgument
from squicrawl.model.suffixes import is_shared_by_sites
from squicrawl.model.urls import Target
from squicrawl.seeds.table import lines_of, possible_headings, read_table
from squicrawl.seeds.typed import FILE_NAME, required_seed, split_seeds

_MAX_FILE_NAME = 255  # the system refuses to look up a longer one
_MARKUP_OR_JSON = re.compile(r'\s*(?:<[?!a-zA-Z][^:>]*[\s>]|[{[]\s*[{"])')
_COMMENT = re.compile(r"\s*(?:[#!]|\[Adblock)")
# A line of a hosts file, such as "0.0.0.0 ads.example". Its other names, such as "localhost", are not public.
_HOSTS_LINE = re.compile(r"\s*(?:0\.0\.0\.0|127\.0\.[01]\.1|255\.255\.255\.255|[\da-f]*::\S*)\s+([^#]+)")
_PUBLIC_NAME = re.compile(r"(?!localhost\.)\S+\.[^\d\s]\S*")
# An ad blocker's rules: ||ads.example^ blocks a host, and ads.example##.banner hides an element.
_ADBLOCK_RULE = re.compile(r"\s*\|\|([^\s^]+)\^\s*")
_ELEMENT_RULE = re.compile(r"\s*[\w.,~-]+#[@?$]?#")
# The wildcards that mean no more than the name without them: *.ads.example, .ads.example and ads.example/shop/*.
_ANY_HOST_UNDER = re.compile(r"(?:(?<![^\s,;\"])|(?<=://))\*?\.([\w-]+(?:\.[\w-]+)*)")
_ANYTHING_IN_A_FOLDER = re.compile(r"/\*(?![^\s,;\"])")


def typed_targets(words: list[str]) -> list[Target]:
    """The targets on the command line."""
    for word in words:
        if FILE_NAME.fullmatch(word) or (len(word) <= _MAX_FILE_NAME and Path(word).is_file()):
            raise BadArgument(f"{word!r} looks like a file; to block what it lists, use --file {word}")
    names = (name for word in words for name in split_seeds(word) or [word])
    return list(map(_typed_target, names))


def _typed_target(name: str) -> Target:
    target = required_seed(_without_wildcard(name)).target
    # Without its tracking parameters or its fragment, the URL of one page could stand for a whole site.
    # An empty query keeps it the URL of one page.
    if ("?" in name or "/#" in name) and "?" not in target.url:
        return target._replace(url=f"{target.url}?")
    return target


def listed_targets(body: bytes, name: str) -> list[Target]:
    """The targets in a file: a list, a table, a hosts file or an ad blocker's rules."""
    text = html_to_unicode(None, body)[1]
    try:
        if "\0" in text or _MARKUP_OR_JSON.match(text):
            raise BadArgument("this is not a list; give one target on each line, or a CSV file")
        lines = [_plain_line(number, line) for number, line in enumerate(lines_of(text), 1)]
        lines = _roots_of_exported_sites(lines) or lines
        targets = [seed.target for seed in read_table("\n".join(lines))]
    except (BadArgument, csv.Error) as error:
        raise BadArgument(f"{name}: {error}") from error
    if not targets:
        raise BadArgument(f"{name} holds no host name or URL")
    return targets


def _roots_of_exported_sites(lines: list[str]) -> list[str] | None:
    """The column `root`, if this is a table of `export sites`. A site that never answered has no `url`."""
    for number, delimiter, cells in possible_headings(lines):
        headings = [cell.lower() for cell in cells]
        # Exports of pages have a `root` too, but not as their first column, and they have no `first_seen`.
        if headings[0] == "root" or {"root", "first_seen"} <= set(headings):
            column = headings.index("root")
            rows = csv.reader(lines[number:], delimiter=delimiter, skipinitialspace=True)
            roots = [row[column] if column < len(row) else "" for row in rows]
            return [""] * number + roots  # so that an error names the right line
    return None


def _plain_line(number: int, line: str) -> str:
    """The line as a plain list would have it."""
    if _COMMENT.match(line):
        return ""
    if _ELEMENT_RULE.match(line):
        raise BadArgument(f"line {number}: this rule hides a part of a page; only ||host^ rules name what to block")
    if hosts := _HOSTS_LINE.match(line):
        return " ".join(filter(_PUBLIC_NAME.fullmatch, hosts[1].split()))
    rule = _ADBLOCK_RULE.fullmatch(line)
    try:
        return _without_wildcard(rule[1] if rule else line)
    except BadArgument as error:
        raise BadArgument(f"line {number}: {error}") from None


def _without_wildcard(text: str) -> str:
    """A host stands for those below it anyway, and a folder for all that is in it."""
    if "*" not in text and not text.startswith("."):
        return text
    text = text.replace("*://", "http://")
    text = _ANY_HOST_UNDER.sub(_whole_host, text)
    text = _ANYTHING_IN_A_FOLDER.sub("/", text)
    words = re.split(r"[\s,;]", text.partition(" #")[0])
    if patterns := [word for word in words if "*" in word and "." in word]:
        raise BadArgument(f"{patterns[0][:80]!r} is a pattern; name a site, a host or a path")
    return text


def _whole_host(wildcard: re.Match[str]) -> str:
    host = wildcard[1]
    if is_shared_by_sites(host):
        raise BadArgument(f"each name under {host} is a site of its own; list the ones to block, or use -a deny=")
    return host

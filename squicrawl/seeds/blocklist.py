"""The targets of `block`, as people type them and as published blocklists spell them."""

import csv
import re
from pathlib import Path

from w3lib.encoding import html_to_unicode

from squicrawl.model.errors import BadArgument
from squicrawl.model.urls import Target, root_of
from squicrawl.seeds.table import lines_of, read_table
from squicrawl.seeds.typed import FILE_NAME, required_seed, split_seeds

_MARKUP_OR_JSON = re.compile(r'\s*(?:<[?!a-zA-Z][^:>]*[\s>]|[{[]\s*[{"])')
_COMMENT = re.compile(r"\s*(?:[#!]|\[Adblock)")
_HOSTS_LINE = re.compile(r"\s*(?:0\.0\.0\.0|127\.0\.[01]\.1|255\.255\.255\.255|[\da-f]*::\S*)\s+([^#]+)")
_PUBLIC_NAME = re.compile(r"(?!localhost\.)\S+\.[^\d\s]\S*")
_ADBLOCK_RULE = re.compile(r"\s*\|\|([^\s^]+)\^\s*")
_ELEMENT_RULE = re.compile(r"\s*[\w.,~-]+#[@?$]?#")
_EXPORTED_SITES = re.compile(r'"?root"?([,;\t])')
_ANY_HOST_UNDER = re.compile(r"(?:(?<![^\s,;\"])|(?<=://))\*?\.([\w-]+(?:\.[\w-]+)*)")
_ANYTHING_IN_A_FOLDER = re.compile(r"/\*(?![^\s,;\"])")


def typed_targets(words: list[str]) -> list[Target]:
    for word in words:
        if FILE_NAME.fullmatch(word) or (len(word) < 256 and Path(word).is_file()):
            raise BadArgument(f"{word!r} looks like a file; to block what it lists, use --file {word}")
    names = (name for word in words for name in split_seeds(word) or [word])
    return [required_seed(_without_wildcard(name)).target for name in names]


def listed_targets(body: bytes, name: str) -> list[Target]:
    """Of a list, a table or a hosts file."""
    text = html_to_unicode(None, body)[1]
    try:
        if "\0" in text or _MARKUP_OR_JSON.match(text):
            raise BadArgument("this is not a list; give one target on each line, or a CSV file")
        lines = [_plain_line(number, line) for number, line in enumerate(lines_of(text), 1)]
        if heading := _EXPORTED_SITES.match(lines[0]):  # a site that never answered has no `url` there
            lines = [row[0] for row in csv.reader(lines, delimiter=heading[1]) if row]
        targets = [seed.target for seed in read_table("\n".join(lines))]
    except (BadArgument, csv.Error) as error:
        raise BadArgument(f"{name}: {error}") from error
    if not targets:
        raise BadArgument(f"{name} holds no host name or URL")
    return targets


def _plain_line(number: int, line: str) -> str:
    if _COMMENT.match(line):
        return ""
    if _ELEMENT_RULE.match(line):
        raise BadArgument(f"line {number}: this rule hides a part of a page; only ||host^ rules name what to block")
    if hosts := _HOSTS_LINE.match(line):
        return " ".join(filter(_PUBLIC_NAME.fullmatch, hosts[1].split()))
    try:
        return _without_wildcard(rule[1] if (rule := _ADBLOCK_RULE.fullmatch(line)) else line)
    except BadArgument as error:
        raise BadArgument(f"line {number}: {error}") from None


def _without_wildcard(text: str) -> str:
    """A host stands for those below it anyway, and a folder for all that is in it."""
    if "*" not in text and not text.startswith("."):
        return text
    text = _ANYTHING_IN_A_FOLDER.sub("/", _ANY_HOST_UNDER.sub(_whole_host, text.replace("*://", "http://")))
    if patterns := [word for word in re.split(r"[\s,;]", text.partition(" #")[0]) if "*" in word and "." in word]:
        raise BadArgument(f"{patterns[0][:80]!r} is a pattern; name a site, a host or a folder")
    return text


def _whole_host(wildcard: re.Match[str]) -> str:
    if is_shared_by_sites(host := wildcard[1]):
        raise BadArgument(f"each name under {host} is a site of its own; list the ones to block, or use -a deny=")
    return host


def is_shared_by_sites(host: str) -> bool:
    """As a top-level domain or a hosting platform is."""
    return root_of(f"any.{host}").startswith("any.")

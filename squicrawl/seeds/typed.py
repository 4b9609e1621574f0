"""Seeds as people type them: URLs and bare host names, between spaces or commas."""

import re

from squicrawl.model.errors import BadArgument
from squicrawl.model.plan import Seed
from squicrawl.model.secrets import has_login
from squicrawl.model.text import printable
from squicrawl.model.urls import typed_target

# What looks like the name of a file. None of these endings is a top-level domain.
FILE_NAME = re.compile(r"(?i)[\w.-]*\.(?:txt|csv|tsv|lst|list|jsonl?|opml|xml|html?|xlsx?|conf|log|gz)|\.{0,2}/.*")
# Spaces always separate seeds. Commas do so before a scheme or a space, or at the end.
_SEPARATOR = re.compile(r"(?i)\s+|(?<![,;])[,;]++(?=https?://|feed:|\s|$)")
# A comma also ends a host name. It is part of a URL once the path or query has begun.
_BEFORE_COMMA = re.compile(r"(?:feed:(?://)?)?(?:https?://)?[^/?,;]*+/?(?=[,;])", re.IGNORECASE)


def parse_seeds(text: str) -> list[Seed]:
    return [required_seed(word) for word in split_seeds(text)]


def split_seeds(text: str) -> list[str]:
    words = []
    for word in _SEPARATOR.split(text):
        start = 0
        while first := _BEFORE_COMMA.match(word, start):
            words.append(first[0])
            start = first.end() + 1
        words.append(word[start:])
    return [word for word in words if word]


def seed_of(word: str) -> Seed | None:
    target = typed_target(word)
    if target is None:
        return None
    has_no_scheme = not re.match(r"(?i)(?:feed:(?://)?)?https?://", word)
    return Seed(target, has_no_scheme, has_login=has_login(word))


def required_seed(word: str) -> Seed:
    if seed := seed_of(word):
        return seed
    without_login = re.sub(r"//[^/@]*@", "//", word)
    shown = printable(without_login)[:80]
    raise BadArgument(f"{shown!r} is not an http(s) URL or a host name")

"""Read values out of markup in one pass, with no DOM. The markup is UTF-8."""

import re
from collections import Counter
from itertools import islice

import frostwork

MAX_TAGS = 200_000
# A pass costs at most the size of the markup times the depth of its elements. Under these limits, that is little.
MAX_NESTING_TAGS = 16_000
MAX_NESTING_SIZE = 1_000_000
_MAX_TAGS_TIMES_SIZE = 8_000 * MAX_NESTING_SIZE

# These cannot hold one of their own kind, so markup that has no others is never deep.
_FLAT_ELEMENTS = b"a|area|base|frame|iframe|img|link|meta|noembed|noframes|script|style|title"
_NESTING_TAG = re.compile(rb"(?i)</?(?=[a-z])(?!(?:%s)[\t\n\f\r />])" % _FLAT_ELEMENTS)


class Scanner:
    """CSS selectors, compiled once. Calling it gives a list of values for each."""

    def __init__(self, **selectors: str) -> None:
        self._schema = frostwork.Page()
        for name, selector in selectors.items():
            self._schema.field_all(name, selector)

    def __call__(self, markup: bytes) -> dict[str, list[str]]:
        return self._schema.extract(markup, "utf-8").to_dict()


def may_be_deep(markup: bytes) -> bool:
    if len(markup) < 2 * MAX_NESTING_TAGS:  # too short for so many tags
        return False
    most_tags = min(MAX_NESTING_TAGS, _MAX_TAGS_TIMES_SIZE // len(markup))
    return len(markup) > MAX_NESTING_SIZE or markup.count(b"<") > most_tags


def cut(markup: bytes) -> bytes:
    """Without the tags past the limit."""
    if markup.count(b"<") <= MAX_TAGS:
        return markup
    return markup[: next(islice(re.finditer(b"<", markup), MAX_TAGS, None)).start()]


def flattened(markup: bytes) -> bytes:
    """The same links and text with no nesting: each tag that could nest becomes an empty element."""
    return _NESTING_TAG.sub(b"<br ", markup)


def without(values: list[str], unwanted: list[str], filler: str = "") -> list[str]:
    """Stands in for "not inside", which a selector cannot say: `filler` replaces one value for each unwanted one."""
    if not unwanted:
        return values
    left, kept = Counter(unwanted), values.copy()
    for index, value in enumerate(values):
        if left.get(value):
            left[value] -= 1
            kept[index] = filler
    return kept

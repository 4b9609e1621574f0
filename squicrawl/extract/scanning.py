"""Read values out of markup in one pass, with no DOM. The markup is UTF-8."""

import re
from collections import Counter
from itertools import islice

import frostwork

MAX_TAGS = 200_000
# A pass costs at most the size of the markup times the depth of its elements. Under both limits, that is little.
MAX_NESTING_TAGS = 8_000
MAX_NESTING_SIZE = 1_000_000

# These cannot hold one of their own kind, so markup that has no others is never deep.
_FLAT_ELEMENTS = b"a|area|base|frame|iframe|img|link|meta|noembed|noframes|script|style|title"
_NESTING_TAG = re.compile(rb"(?i)</?(?=[a-z])(?!(?:%s)[\t\n\f\r />])" % _FLAT_ELEMENTS)


class Scanner:
    """CSS selectors, compiled once. Calling it gives a list of values for each."""

    def __init__(self, **selectors: str) -> None:
        self._names = tuple(selectors)
        self._schema = frostwork.Page()
        for name, selector in selectors.items():
            self._schema.field_all(name, selector)

    def __call__(self, markup: bytes) -> dict[str, list[str]]:
        return self._schema.extract(markup, "utf-8").to_dict()


def may_be_deep(markup: bytes) -> bool:
    return len(markup) > MAX_NESTING_SIZE or markup.count(b"<") > MAX_NESTING_TAGS


def cut(markup: bytes) -> bytes:
    """Without the tags past the limit."""
    excess = next(islice(re.finditer(b"<", markup), MAX_TAGS, None), None)
    return markup[: excess.start()] if excess else markup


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

"""Markup that would cost an HTML parser quadratic time or gigabytes, made harmless before it is parsed."""

import re
from collections import Counter
from itertools import islice

MAX_TAGS = 200_000
MAX_DEPTH = 300
_HARMLESS_SIZE = 32_000
_TAG = re.compile(r"<(/?)(?!(?:a|area|br|dd|dt|hr|img|input|li|link|meta|option|p|td|th|tr)\b)([a-z][\w-]*)", re.I)
_OVERLOADED_TAG = re.compile(r"<\w[^<>=]*+(?:=[^<>=]*+){1000,}+>")


def tamed(markup: str) -> str:
    """Without the tags past the limit, those nested hundreds deep, and those with a thousand attributes."""
    if len(markup) < _HARMLESS_SIZE:
        return markup
    if len(markup) > 3 * MAX_TAGS and markup.count("<") > MAX_TAGS:
        markup = markup[: next(islice(re.finditer("<", markup), MAX_TAGS, None)).start()]
    # A thirty-second part of the page is enough to clear nearly all.
    sample = "".join([markup[start : start + 256] for start in range(0, len(markup), 8192)])
    if sample.count("=") > 10 * sample.count("<") + 100:
        markup = _OVERLOADED_TAG.sub(" ", markup)
    if _nested_past(MAX_DEPTH // 6, sample) and (names := _nested_past(MAX_DEPTH, markup)):
        markup = re.sub(rf"</?(?:{'|'.join(names)})(?![\w-])[^<>]*+>", " ", markup)
    return markup


def _nested_past(limit: int, markup: str) -> set[str]:
    """Elements that close by themselves, or hold nothing, cannot nest and are not counted."""
    depths: Counter[str] = Counter()
    names = set()
    for closing, name in _TAG.findall(markup):
        if not closing:
            depths[name] += 1
            if depths[name] > limit:
                names.add(name)
        elif depths[name]:
            depths[name] -= 1
    return names

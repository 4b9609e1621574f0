"""The markup of a page as it was served, and how to parse it at a bounded cost. `extract.html` reads the tree."""

import re
from itertools import islice
from typing import NamedTuple

import turbohtml
from frostwork.encoding import decode

MAX_TAGS = 200_000
_SHORTEST_TAG = len("<p>")
# A tree costs at most the size of the markup times the depth of its elements. Under these limits, that is little.
MAX_NESTING_TAGS = 16_000
MAX_NESTING_SIZE = 1_000_000
_MAX_TAGS_TIMES_SIZE = 8_000 * MAX_NESTING_SIZE

# These cannot hold one of their own kind, so markup that has no others is never deep.
_FLAT_ELEMENTS = b"a|area|base|frame|frameset|html|iframe|img|link|meta|noembed|noframes|script|style|title"
_NESTING_TAG = re.compile(rb"(?i)</?(?=[a-z])(?!(?:%s)[\t\n\f\r />])" % _FLAT_ELEMENTS)
_INLINE_ELEMENTS = b"abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|q|s|samp|small|span|strong|sub|sup|tt|u|var"
_INLINE_TAG = re.compile(rb"(?i)</?(?:%s)(?=[\s/>])" % _INLINE_ELEMENTS)
_SELF_CLOSED = re.compile(rb"(<(script|iframe)\s[^<>]*+(?<=/)>)")


class PageSource(NamedTuple):
    """All that is needed to read one HTML page."""

    markup: bytes | str
    url: str
    encoding: str = "utf-8"  # of the page as it was served, which its links' queries are sent in
    refresh: str = ""  # its Refresh header

    def flattened(self) -> "PageSource":
        """The same links and words with no nesting: each tag that could nest becomes an empty element."""
        markup = _INLINE_TAG.sub(b"<img ", self._utf8())  # unlike <br>, this breaks no word
        return self._replace(markup=_NESTING_TAG.sub(b"<br ", markup).decode(errors="replace"))

    def bounded(self) -> "PageSource":
        """Flattened if it may be deep, and so safe to read in a process that has no limits."""
        return self.flattened() if self.may_be_deep() else self

    def may_be_deep(self) -> bool:
        """Whether it is large enough, or has tags enough, for a tree that is costly to build."""
        size = len(self.markup)
        if size < _SHORTEST_TAG * MAX_NESTING_TAGS:  # too short for so many tags
            return False
        most_tags = min(MAX_NESTING_TAGS, _MAX_TAGS_TIMES_SIZE // size)
        return size > MAX_NESTING_SIZE or _count_tags(self._utf8()) > most_tags

    def parse(self) -> turbohtml.Document:
        markup = self._utf8()
        page = turbohtml.parse(markup, encoding="utf-8", positions=False)
        # In XHTML these may close themselves, and a parser of HTML then takes the rest of the page for their content.
        has_swallowed = page.select_one("script[src]:not(:empty)") or page.select_one("iframe:not(:empty)")
        if has_swallowed and _SELF_CLOSED.search(markup):
            page = turbohtml.parse(_SELF_CLOSED.sub(rb"\1</\2>", markup), encoding="utf-8", positions=False)
        for template in page.find_all("template"):
            template.extract()
        return page

    def _utf8(self) -> bytes:
        """Without the tags past the limit."""
        markup = self.markup
        if isinstance(markup, bytes) and self.encoding != "utf-8":
            markup = decode(markup, self.encoding)
        if isinstance(markup, str):
            markup = markup.encode(errors="replace")
        if len(markup) <= _SHORTEST_TAG * MAX_TAGS or _count_tags(markup) <= MAX_TAGS:
            return markup
        first_too_many = next(islice(re.finditer(b"<", markup), MAX_TAGS, None))
        return markup[: first_too_many.start()]


def _count_tags(markup: bytes) -> int:
    """At most so many. `bytes.count` looks at each byte, and takes nearly half as long as parsing does."""
    return len(markup) - len(markup.replace(b"<", b""))

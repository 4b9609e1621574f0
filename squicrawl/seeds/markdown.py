"""Seeds from a Markdown list, such as the lists of blogs that people keep in a README."""

import re
from collections.abc import Iterator

from squicrawl.extract.html import read_markup

_MARKED_UP_LINK = re.compile(
    r"(?im)^[ \t>]*+(?:(?:[-*+] |\d+[.)] |\||\[).*?(?<![,;\t])(?<![,;\t]\")|[^,;\t\n]*?\]\()(?:https?|feed)://"
)
_BARE_URL = re.compile(r"(?i)(?:https?|feed)://(?:[^\s<>()\[\]\"|]|\([^\s()]*\))+")
_HOST_NAME = re.compile(r"(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?(?:/\S*)?")
_NOTE = re.compile(r"(?: [-\u2013\u2014]|:) (?=\w)")
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z\d]*(?:\s[^<>]*)?/?>")
_CLOSING_PUNCTUATION = ".,;:!?*`'"


def is_markdown(text: str) -> bool:
    """Whether a URL stands in a link, a list item or a table row, and not in a CSV cell of its own."""
    return _MARKED_UP_LINK.search(text) is not None


def markdown_links(text: str, base: str) -> Iterator[str]:
    """Links, bare URLs, and host names alone or before a note. Images, code and comments are left out."""
    from markdown_it import MarkdownIt

    # Emphasis would split a bare URL at its underscores, and an indented list is no code.
    blocks = MarkdownIt().enable("table").disable(["emphasis", "code"]).parse(text)
    is_heading = is_link_text = False
    for token in (token for block in blocks for token in block.children or [block]):
        match token.type:
            case "link_open":
                is_link_text = True
                if _BARE_URL.match(href := str(token.attrs["href"])):
                    yield href
            case "link_close":
                is_link_text = False
            case "heading_open" | "heading_close":
                is_heading = not is_heading and token.markup.startswith("#")  # in a plain list, this is a comment
            case "html_block" | "html_inline":
                yield from (link.url for link in read_markup(token.content, base).links)
                if token.block and not token.content.startswith("<!--"):  # it runs on to the next empty line
                    yield from markdown_links(_TAG.sub("", token.content).replace("<", " "), base)
            case "text" if not is_link_text and not is_heading:
                yield from (url.rstrip(_CLOSING_PUNCTUATION) for url in _BARE_URL.findall(token.content))
                name, *note = _NOTE.split(token.content, 1)
                if _HOST_NAME.fullmatch(name) and "://" not in "".join(note):  # before a URL, it is a title
                    yield name

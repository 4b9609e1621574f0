"""Seeds from a Markdown list, such as the lists of blogs that people keep in a README."""

import re
from collections.abc import Iterator

from squicrawl.extract.html import read_markup

_MARKED_UP_LINK = re.compile(
    r"""(?imx)
    ^[ \t>]*+
    (?:
        (?:[-*+][ ]|\d+[.)][ ]|\||\[)  # a list item, a table row or a link begins the line
        .*?(?<![,;\t])(?<![,;\t]")  # and the URL does not begin a CSV cell
        |[^,;\t\n]*?\]\(  # or else the URL is the target of a link
    )
    (?:https?|feed)://"""
)
_BARE_URL = re.compile(r"(?i)(?:https?|feed)://(?:[^\s<>()\[\]\"|]|\([^\s()]*\))+")
_HOST_NAME = re.compile(r"(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?(?:/\S*)?")
_BEFORE_REMARK = re.compile(r"(?: [-\u2013\u2014]|:) (?=\w)")
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z\d]*(?:\s[^<>]*)?/?>")
_CLOSING_PUNCTUATION = ".,;:!?*`'"


def is_markdown(text: str) -> bool:
    """Whether a URL stands in a link, a list item or a table row, and not in a CSV cell of its own."""
    return _MARKED_UP_LINK.search(text) is not None


def markdown_links(text: str, base: str) -> Iterator[str]:
    """Links, bare URLs, and host names alone or before a note. Images, code and comments are left out."""
    from markdown_it import MarkdownIt  # most crawls never need it

    # Emphasis would split a bare URL at its underscores, and an indented list is no code.
    parser = MarkdownIt().enable("table").disable(["emphasis", "code"])
    tokens = (token for block in parser.parse(text) for token in block.children or [block])
    is_heading = False
    is_link_text = False
    for token in tokens:
        match token.type:
            case "link_open":
                is_link_text = True
                if _BARE_URL.match(href := str(token.attrs["href"])):
                    yield href
            case "link_close":
                is_link_text = False
            case "heading_open" | "heading_close":
                # A line after # is a comment in a plain list. One that is underlined may be a seed above a ruler.
                is_heading = token.type == "heading_open" and token.markup.startswith("#")
            case "html_block" | "html_inline":
                yield from (link.url for link in read_markup(token.content, base).links)
                if token.block and not token.content.startswith("<!--"):  # it runs on to the next empty line
                    yield from markdown_links(_TAG.sub("", token.content).replace("<", " "), base)
            case "text" if not is_link_text and not is_heading:
                yield from _links_in_text(token.content)


def _links_in_text(text: str) -> Iterator[str]:
    yield from (url.rstrip(_CLOSING_PUNCTUATION) for url in _BARE_URL.findall(text))
    name, *remark = _BEFORE_REMARK.split(text, maxsplit=1)
    # Before a URL, a name such as "vue.js" is that URL's title.
    if _HOST_NAME.fullmatch(name) and "://" not in "".join(remark):
        yield name

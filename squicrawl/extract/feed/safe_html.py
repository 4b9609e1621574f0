"""An entry's HTML, made safe to put into a planet's page or feed. `Entry.safe_content` is the main user.

turbohtml first repairs the markup and adapts it to its new place. Safety rests on nh3 alone, which runs last.
"""

import html
import re

import nh3
import turbohtml
from turbohtml import Element, Text

from squicrawl.extract.feed.fields import permalink
from squicrawl.model.text import has_email, mask_emails
from squicrawl.model.urls import host_of

MAX_SIZE = 1_000_000  # characters; a longer post is cut

# <article> and <section> are left out, so that no post can close the elements that a planet wraps it in.
_HTML_TAGS = """a abbr audio b bdi bdo blockquote br caption cite code col colgroup dd del details dfn div dl dt em
    figcaption figure h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp small source span strike
    strong sub summary sup table tbody td tfoot th thead tr tt u ul var video wbr"""
_MATH_TAGS = """math mfrac mi mn mo mover mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder
    munderover semantics"""
_DROPPED_WITH_CONTENT = """annotation annotation-xml button datalist noembed noframes script select style svg template
    textarea title"""
_ATTRIBUTES = {
    "*": {"dir", "lang", "title"},
    "a": {"href"},
    "audio": {"src"},
    "img": {"alt", "height", "src", "width"},
    "math": {"display"},
    "ol": {"start", "type"},
    "source": {"src", "type"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan", "scope"},
    "video": {"poster", "src"},
}
_CLEANER = nh3.Cleaner(
    tags={*_HTML_TAGS.split(), *_MATH_TAGS.split()},
    clean_content_tags=set(_DROPPED_WITH_CONTENT.split()),
    attributes=_ATTRIBUTES,
    set_tag_attribute_values={"audio": {"controls": ""}, "video": {"controls": ""}},
    url_schemes={"http", "https"},
    url_relative="deny",
    link_rel=None,
)
_BLOCKS = "address, article, aside, center, fieldset, footer, form, header, hgroup, main, nav, section"
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original")  # where a script was to find an image's address
_EMOJI = ".wp-smiley[alt], .emoji[alt]"  # without the blog's style sheet they would be huge, and `alt` is the character
_INVISIBLE_SIZES = ("0", "1")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MAX_URL = 8_192
_SHOWS_SOMETHING = re.compile(r"<(?:img|audio|video)\b|(?:\A|>)\s*+[^<\s]")


def safe_html(markup: str, base: str, post_url: str) -> str | None:
    """Markup that runs nothing, loads only images and media, and closes all that it opens. None if it shows nothing.

    Relative links are resolved against `base`, and those to a place within the post against `post_url`.
    """
    post = turbohtml.parse_fragment(_CONTROLS.sub("", markup[:MAX_SIZE]), positions=False)
    post.remove("[hidden]")
    for block in post.select(_BLOCKS):
        block.wrap(Element("div"))  # the sanitiser drops its tags, and its text would run into the next block's
    for frame in post.select("iframe, embed, object"):
        _replace_with_link(frame, base)
    for image in post.select("img"):
        _fix_image(image, base)
    for attribute in ("href", "src", "poster"):
        for element in post.select(f"[{attribute}]"):
            _make_absolute(element, attribute, base, post_url)
    cleaned = _CLEANER.clean(post.inner_html[: 2 * MAX_SIZE])
    # Dropping a tag can leave a nesting that a browser would rearrange, and stray end tags with it. A second pass has
    # nothing left to drop, so it only rearranges the nesting as a browser would.
    cleaned = _CLEANER.clean(cleaned)
    result = mask_emails(_CONTROLS.sub("", cleaned)).strip()
    return result if _SHOWS_SOMETHING.search(result) else None


def text_as_html(text: str) -> str:
    """Plain text as HTML, with its paragraphs and line breaks."""
    paragraphs = re.split(r"\n\s*\n", html.escape(text.strip()))
    if len(paragraphs) == 1:
        return paragraphs[0]
    return "".join("<p>" + paragraph.replace("\n", "<br>") + "</p>" for paragraph in paragraphs)


def _replace_with_link(frame: Element, base: str) -> None:
    """An embedded player is often all that a post holds, so the reader gets a way to it."""
    address = (frame.attr("src") or frame.attr("data") or "").strip()
    url = _absolute(address, base) if address else None
    if url and not _is_invisible(frame):
        label = frame.attr("title") or f"Embedded from {host_of(url)}"
        frame.replace_with(Element("a", {"href": url}, [Text(label)]))
    elif frame.tag == "iframe":
        frame.extract()


def _fix_image(image: Element, base: str) -> None:
    """Show an image that a script was to load, and drop one that only counts its readers."""
    first_of_set = (image.attr("srcset") or "").strip().partition(" ")[0]
    addresses = [*map(image.attr, _LAZY_SOURCES), image.attr("src"), first_of_set]
    urls = (_absolute(address, base) for address in addresses if address and address.strip())
    url = next(filter(None, urls), None)
    if _is_invisible(image):
        image.extract()
    elif url and not image.matches(_EMOJI):
        image.attrs["src"] = url
    else:
        image.replace_with(Text(image.attr("alt") or ""))


def _is_invisible(element: Element) -> bool:
    return element.attr("width") in _INVISIBLE_SIZES and element.attr("height") in _INVISIBLE_SIZES


def _make_absolute(element: Element, attribute: str, base: str, post_url: str) -> None:
    address = (element.attr(attribute) or "").strip()
    is_within_post = not address or address.startswith("#")
    if url := _absolute(address, post_url if is_within_post else base):
        element.attrs[attribute] = url
    else:
        del element.attrs[attribute]


def _absolute(address: str, base: str) -> str | None:
    url = permalink(address or base, base) if len(address) <= _MAX_URL else None
    return None if url is None or has_email(url) else url

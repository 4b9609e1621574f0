"""An HTML page: its title, directives, links and visible text."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from squicrawl.text import clean, clean_title
from squicrawl.urls import Target, origin_of, resolve, target_of

MAX_LINKS = 20_000
MAX_TAGS = 200_000  # a tree takes a hundred times the memory of markup that is nothing but tags
FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json", "application/rdf+xml")
LANDMARKS = frozenset(("nav", "header", "footer", "aside", "main", "article"))
_BLOCKS = frozenset(["p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "ul", "ol", "dl", "table"])
_BLOCK_STARTS = frozenset(["li", "br", "hr", "td", "th", "dt", "dd", "option", "button", "figcaption", "section"])
_CHROME = frozenset(["nav", "footer", "aside"])
_UNSEEN = frozenset(["iframe", "noembed", "noframes", "title"])
_TELLING = _BLOCKS | _BLOCK_STARTS | _CHROME | _UNSEEN | {"a"}
_BREAK = "\x1e"
_REFRESH = re.compile(r"""(?is)\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""")
_SCRIPT = re.compile(rb"<(?:script|SCRIPT)")
_STRETCH = 8192
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*)")
_FLAT_TAGS = frozenset("a area br dd dt frame hr iframe img input li link meta option p td th tr".split())  # noqa: SIM905
_OVERLOADED_TAG = re.compile(r"<\w[^<>=]*+(?:=[^<>=]*+){1000,}+>")

_cached_target = lru_cache(maxsize=40_000)(target_of)


class Html:
    def __init__(self, markup: str, url: str, encoding: str = "utf-8") -> None:
        self.url = self.base = url
        self.title: str | None = None
        self.feeds: list[Target] = []
        self.directives: list[tuple[str, str]] = []  # (meta name, content)
        self.has_scripts = False
        self._encoding = encoding
        self._tree = LexborHTMLParser(_flattened(markup))
        self._embedded: list[tuple[str | None, LexborNode]] = []
        self._images: list[str] = []
        self._read_elements()

    def _read_elements(self) -> None:
        feeds, bases = [], []
        for node in self._tree.css("meta,link,base,title,script,style,img,area,frame,iframe"):
            tag, attributes = node.tag, node.attributes
            if tag == "img":
                self._images.append(attributes.get("src") or "")
            elif tag in ("script", "style"):
                self.has_scripts |= tag == "script" and "json" not in (attributes.get("type") or "")
                node.decompose(recursive=False)
            elif tag == "meta":
                content = attributes.get("content") or ""
                if name := attributes.get("name"):
                    self.directives.append((name.lower(), content))
                elif (attributes.get("http-equiv") or "").lower() == "refresh" and (to := _REFRESH.match(content)):
                    self._embedded.append((to[to.lastindex or 0], node))
            elif tag == "link":
                relations, kind = (attributes.get("rel") or "").lower().split(), (attributes.get("type") or "").lower()
                if "alternate" in relations and _is_feed(kind, attributes.get("href") or ""):
                    feeds.append(attributes.get("href") or "")
                elif "blogroll" in relations:
                    self._embedded.append((attributes.get("href"), node))
            elif tag == "title":
                if self.title is None and (parent := node.parent) and parent.tag != "svg":
                    self.title = clean_title(node.text())
            elif tag == "base":
                bases.append(attributes.get("href"))
            else:
                self._embedded.append((attributes.get("href" if tag == "area" else "src"), node))
        if base := next(filter(None, bases), None):
            self.base = resolve(base, self.url) or self.url
        self.feeds = [feed for href in feeds if (feed := target_of(href, self.base, self._encoding))]

    @cached_property
    def links(self) -> dict[Target, LexborNode]:
        """Each place linked to, in document order, with the first element that allows following it."""
        base, encoding = self.base, self._encoding
        origin = origin_of(base) + "/"
        scheme = "https://-/" if base[4] == "s" else "http://-/"
        folder = base[: base.partition("?")[0].rindex("/") + 1]
        anchors = [(node.attributes.get("href"), node) for node in self._tree.tags("a")]
        links: dict[Target, LexborNode] = {}
        for href, node in anchors + self._embedded:
            if not href:
                continue
            if "#" in href:
                href = href[: href.index("#") + 1]
            # The least of the base that decides the result, so that the cache serves every page with this link.
            if href[0] == "/":
                context = scheme if href[1:2] == "/" else origin
            elif href.startswith(("http://", "https://")):
                context = scheme
            else:
                context = folder if href[0].isalnum() and ":" not in href else base
            target = (_cached_target if len(href) < 500 else target_of)(href, context, encoding)
            if target and (first := links.setdefault(target, node)) is not node and is_nofollow(first):
                links[target] = node
        return links if len(links) <= MAX_LINKS else dict(islice(links.items(), MAX_LINKS))

    @cached_property
    def raw_text(self) -> str:
        """All text as it stands in the markup. Cheap, and good enough to compare pages."""
        return self._tree.body.text() if self._tree.body else ""

    @property
    def images(self) -> str:
        return " ".join(self._images)

    @property
    def is_shell(self) -> bool:
        """Whether there is next to nothing here until scripts have run."""
        if not self.has_scripts or len(self.raw_text) > 5000 or len(self.links) > 5:
            return False
        notices = sum(len(node.text().split()) for node in self._tree.tags("noscript"))
        return len(self.raw_text.split()) - notices < 20 and len("".join(self.raw_text.split())) < 120 + 10 * notices

    @cached_property
    def blocks(self) -> tuple[list[str], list[str]]:
        """The visible text block by block: the content, and what the markup calls navigation."""
        body = self._tree.body
        if body is None:
            return [], []
        _ = self.links, self.raw_text  # read before the tree is taken apart
        chrome = body.css("body>header,[role=navigation],[role=contentinfo]")
        unseen = body.css("[hidden]")
        for tag, node in [(tag, node) for node in body.traverse() if (tag := node.tag) in _TELLING]:
            if tag == "a":
                if (previous := node.prev) is not None and previous.tag == "a":
                    node.insert_before(" ")
            elif tag in _UNSEEN or tag in _CHROME:
                (chrome if tag in _CHROME else unseen).append(node)
            else:
                node.insert_before(_BREAK)
                if tag in _BLOCKS:
                    node.insert_after(_BREAK)
        for node in (*unseen, *chrome):
            if node.parent:  # it may be on both lists
                node.insert_before(_BREAK)
                node.decompose(recursive=False)
        return list(_split(body.text())), list(_split(_BREAK.join(node.text() for node in dict.fromkeys(chrome))))

    @property
    def text(self) -> str:
        content, chrome = self.blocks
        return clean(" ".join(content + chrome))


def may_be_shell(body: bytes) -> bool:
    """A first look that spares nearly every page from being parsed for `Html.is_shell`."""
    return body.count(b"</a>", -20_000) < 20 and _SCRIPT.search(body) is not None


def is_nofollow(node: LexborNode) -> bool:
    relations = node.attrs.get("rel")
    return relations is not None and "nofollow" in relations.lower().replace(",", " ").split()


def place_of(node: LexborNode) -> str:
    """The nearest landmark element around a link, or an empty string."""
    for _ in range(6):
        parent = node.parent
        if parent is None:
            break
        if (tag := (node := parent).tag) in LANDMARKS:
            return tag or ""
    return ""


def _is_feed(kind: str, href: str) -> bool:
    # JSON Feed 1.0 used the plain JSON type, which also marks APIs.
    return kind.startswith(FEED_TYPES) or (kind == "application/json" and "feed" in href)


def _split(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, text.split(_BREAK)))


def _flattened(markup: str) -> str:
    """Drop the tags past the limit, and those nested hundreds deep, whose tree takes quadratic time to build."""
    tags = markup.count("<")
    if tags > MAX_TAGS:
        markup = markup[: next(islice(re.finditer("<", markup), MAX_TAGS, None)).start()]
    if len(markup) > 100_000 and markup.count("=") > 10 * tags:
        markup = _OVERLOADED_TAG.sub(" ", markup)
    if tags < 2000:
        return markup
    # A rough depth, from counts alone, clears nearly every page.
    ends = range(_STRETCH, len(markup) + _STRETCH, _STRETCH)
    unclosed = (markup.count("<", end - _STRETCH, end) - 2 * markup.count("</", end - _STRETCH, end) for end in ends)
    if max(accumulate(unclosed)) < 1000:
        return markup
    depths: Counter[str] = Counter()
    too_deep = set()
    for closing, name in _TAG.findall(markup):
        depth = depths[name] = max(0, depths[name] - 1) if closing else depths[name] + 1
        if depth > 300:
            too_deep.add(name)
    if names := "|".join(name for name in too_deep if name.lower() not in _FLAT_TAGS):
        markup = re.sub(rf"</?(?:{names})(?![\w-])[^<>]*+>", " ", markup)
    return markup

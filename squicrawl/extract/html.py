"""An HTML page: its title, directives, links and visible text."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from squicrawl.extract.taming import tamed
from squicrawl.model.text import clean, clean_title
from squicrawl.model.urls import Target, origin_of, resolve, target_of

MAX_LINKS = 20_000
_MAX_BASE = 4096  # each link would hold a copy of it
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

_cached_target = lru_cache(maxsize=30_000)(target_of)


class Html:
    def __init__(self, markup: str, url: str, encoding: str = "utf-8") -> None:
        self.url = self.base = url
        self.title: str | None = None
        self.feeds: list[Target] = []
        self.directives: list[tuple[str, str]] = []  # (meta name, content)
        self.has_scripts = False
        self._encoding = encoding
        self._tree = LexborHTMLParser(tamed(markup), options=LexborDocumentOptions.WO_EVENTS)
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
            self.base = (len(base) <= _MAX_BASE and resolve(base, self.url)) or self.url
        self.feeds = [feed for href in feeds if (feed := target_of(href, self.base, self._encoding))]

    @cached_property
    def links(self) -> dict[Target, LexborNode]:
        """Each place linked to, with the first element that leads there."""
        base, encoding = self.base, self._encoding
        origin = origin_of(base) + "/"
        scheme = "https://-/" if base[4] == "s" else "http://-/"
        folder = base[: base.partition("?")[0].rindex("/") + 1]
        links: dict[Target, LexborNode] = {}
        for href, node in self._hrefs().items():
            # The least of the base that decides the result, so that the cache serves every page with this link.
            if href[0] == "/":
                context = scheme if href[1:2] == "/" else origin
            elif href.startswith(("http://", "https://")):
                context = scheme
            else:
                context = base if href[0] in "?#" or href[0] <= " " or ":" in href else folder
            target = (_cached_target if len(href) < 500 else target_of)(href, context, encoding)
            if target:
                links.setdefault(target, node)
        return links if len(links) <= MAX_LINKS else dict(islice(links.items(), MAX_LINKS))

    def _hrefs(self) -> dict[str, LexborNode]:
        """Each once, whatever its fragment. Those not to be followed come last, so that another link wins."""
        hrefs: dict[str, LexborNode] = {}
        unfollowed = []
        for node in self._tree.tags("a"):
            attributes = node.attributes
            if href := attributes.get("href"):
                if "rel" in attributes and is_nofollow(node):
                    unfollowed.append((href, node))
                else:
                    hrefs.setdefault(href[: href.index("#") + 1] if "#" in href else href, node)
        for href, node in self._embedded + unfollowed:
            if href:
                hrefs.setdefault(href, node)
        return hrefs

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

    visible_text = text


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

"""Tell the main text of a parsed page from the rest. `extract.page_text` asks."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import chain, filterfalse

from turbohtml import Element, Node

from squicrawl.extract.text import joined, lines_of
from squicrawl.lists import read_list

# These are tuned on the main text of 181 news articles, and checked on three blogs and on manuals.
_MIN_PROSE = 60  # characters; shorter lines are mostly labels and links
_MIN_SHARE_IN_CONTENT = 0.8  # of the prose of a page's paragraphs
_MIN_SHARE_IN_PARAGRAPHS = 0.2  # of all its prose; with less, its paragraphs do not show where the content is
_WEIGHT_IN_BOILERPLATE = 0.1  # of prose such as comments, which may be longer than the story

# A walk for tags is several times quicker than a selector that lists them.
_LANDMARK_TAGS = ("nav", "aside", "footer", "dialog", "figcaption", "svg", "button", "select")
_LANDMARK_ROLES = "[role]:is([role=navigation], [role=complementary], [role=dialog])"
_BOILERPLATE_WORDS = read_list("boilerplate")
_BOILERPLATE_TAGS = ("header", "form")
_MAY_BE_BOILERPLATE = (*_BOILERPLATE_TAGS, "div", "section", "ul", "p")
_BLOCK_TAGS = frozenset((*_MAY_BE_BOILERPLATE, "article", "main", "blockquote", "dl", "pre"))
_BLOCK_OR_BREAK = ", ".join((*_BLOCK_TAGS, "li", "br"))
_MAX_CLASSES = 500  # characters of a class attribute that are looked at
_CLASS_WORD = re.compile(r"(?<!\S)(?:tag|category)-\S*|([A-Za-z][a-z]*)")  # a post's tags name its subject


def clear_landmarks(page: Node) -> None:
    """Empty the navigation, side bars and footers. If they were removed, the text around them would run together."""
    for landmark in [*page.iter_elements(_LANDMARK_TAGS), *page.select(_LANDMARK_ROLES)]:
        landmark.clear()


def take_main_text(page: Node, visible_lines: list[str]) -> tuple[str, str]:
    """The main text and the rest. A page with no main text has all of its text as that."""
    lines = _without_boilerplate(_content_of(page, visible_lines))
    main = joined(lines)
    if not main:
        return joined(visible_lines), ""
    taken = set(lines)
    return main, joined(filterfalse(taken.__contains__, visible_lines))


def _content_of(page: Node, visible_lines: list[str]) -> Node:
    """The innermost element that holds nearly all the prose: a story, or all the sections of a manual."""
    own_prose = _prose_by_parent(page)
    visible_prose = _prose_size(visible_lines)
    if 2 * own_prose.total() < visible_prose:
        own_prose += _prose_in_divs_by_parent(page)
    if own_prose.total() <= _MIN_SHARE_IN_PARAGRAPHS * visible_prose:
        return page
    paths = {parent: _path_to(parent) for parent in own_prose}
    # What stands around all the prose, as a <form> does on some sites, sets no part of it apart.
    paths_through = Counter(chain.from_iterable(paths.values()))
    boilerplate = {each for each, count in paths_through.items() if count < len(paths) and _is_boilerplate(each)}

    total = 0.0
    held_prose = dict.fromkeys(paths_through, 0.0)
    for parent, path in paths.items():
        weight = 1 if boilerplate.isdisjoint(path) else _WEIGHT_IN_BOILERPLATE
        prose = weight * own_prose[parent]
        total += prose
        for element in path:
            held_prose[element] += prose

    # Those that hold enough lie one inside the other, and were entered from the outside in.
    holders = [element for element, prose in held_prose.items() if prose >= _MIN_SHARE_IN_CONTENT * total]
    return holders[-1] if holders and not _is_boilerplate(holders[-1]) else page


def _path_to(node: Node) -> list[Element]:
    """The elements from the outermost in the <body> down to the node. The class names of <body> describe the site."""
    path = [each for each in (node, *node.ancestors) if isinstance(each, Element)]
    path.reverse()
    return path[2:]  # without <html> and <body>


def _prose_by_parent(page: Node) -> Counter[Node]:
    """The size of the long paragraphs that stand directly in each element. Some pages end them with <br>.

    It is counted in bytes, since a few characters of Chinese say as much as many letters.
    """
    sizes: Counter[Node] = Counter()
    for element in page.iter_elements(("p", "pre", "br")):
        paragraph = element.previous_sibling if element.tag == "br" else element
        if element.tag == "br" and isinstance(paragraph, Element) and paragraph.tag in _BLOCK_TAGS:
            continue  # this <br> ends no paragraph, and those inside the block are counted where they stand
        size = len(paragraph.text.strip().encode()) if paragraph else 0
        if size > _MIN_PROSE:
            sizes[element.parent or page] += size
    return sizes


def _prose_in_divs_by_parent(page: Node) -> Counter[Node]:
    """The same, for a story whose paragraphs are <div>s. A <div> of text that stands alone is a teaser or a notice."""
    sizes: dict[Node, list[int]] = defaultdict(list)
    for div in page.find_all("div"):
        size = 0 if div.select_one(_BLOCK_OR_BREAK) else len(div.text.strip().encode())
        if size > _MIN_PROSE:
            sizes[div.parent or page].append(size)
    return Counter({parent: sum(of_divs) for parent, of_divs in sizes.items() if len(of_divs) > 1})


def _without_boilerplate(content: Node) -> list[str]:
    """The lines of the content. If the boilerplate has half of their prose, its names are not believed."""
    lines = lines_of(content)
    blocks = list(filter(_is_boilerplate, content.iter_elements(_MAY_BE_BOILERPLATE)))
    if not blocks:
        return lines
    for block in blocks:
        block.clear()
    trimmed = lines_of(content)
    return trimmed if 2 * _prose_size(trimmed) > _prose_size(lines) else lines


def _prose_size(lines: list[str]) -> int:
    return sum([size for size in map(len, lines) if size > _MIN_PROSE])


def _is_boilerplate(block: Element) -> bool:
    if block.tag in _BOILERPLATE_TAGS:
        return True
    name = block.attr("id")
    if name and _is_boilerplate_word(name):
        return True
    classes = block.attr("class")
    return classes is not None and _has_boilerplate_word(classes[:_MAX_CLASSES])


@lru_cache(maxsize=5_000)
def _has_boilerplate_word(classes: str) -> bool:
    return any(_is_boilerplate_word(word.lower()) for word in _CLASS_WORD.findall(classes))


def _is_boilerplate_word(word: str) -> bool:
    return word in _BOILERPLATE_WORDS or word.removesuffix("s") in _BOILERPLATE_WORDS

"""Parked domains and servers' default pages: one small page that many unrelated sites share but for their names."""

import re
from collections.abc import Collection, Iterable
from typing import Protocol

from squicrawl.model.urls import Target, host_of, root_at, site_id
from squicrawl.policy.content import Page, without_stamps

MIN_SITES = 5  # of different names
# A page with more is a real one, which may be syndicated.
MAX_LINKS, MAX_WORDS = 30, 700
MAX_MARKUP, _MAX_RAW_TEXT = 100_000, 30_000
_FORM_LETTER_WORDS = 20
_SHORTEST_NAME = 4  # a shorter one is too often a word of the text
_REMEMBERED = 10_000
_NAME = "\0"
_NUMBERS_AND_HOSTS = re.compile(r"\d+|(?<![\w-])[\w-]+(?:\.[\w-]+)+")


class LinkingPage(Page, Protocol):
    @property
    def links(self) -> Collection[Target]: ...
    @property
    def link_count(self) -> int: ...
    @property
    def is_shell(self) -> bool: ...


def template_of(url: str, page: LinkingPage) -> int | None:
    """A fingerprint of a page without its site's name. None if it has too much or too little to be a placeholder."""
    if len(page.links) > MAX_LINKS or page.link_count > 2 * MAX_LINKS or len(page.raw_text) > _MAX_RAW_TEXT:
        return None
    words = page.raw_text.split()
    if not 0 < len(words) <= MAX_WORDS:
        return None
    text = _without_names(" ".join(words), url)
    if _NAME not in text and page.is_shell:
        return None
    if _NAME in text and len(words) >= _FORM_LETTER_WORDS + len(page.links):
        # A form letter about the domain itself. Its price and its advertisers may differ from copy to copy.
        return site_id(_NUMBERS_AND_HOSTS.sub("", without_stamps(text)))
    links = " ".join(link.url.partition("//")[2].partition("?")[0] for link in page.links)
    return site_id(without_stamps(text) + _without_names(f"{page.title} {links} {page.images}", url))


def are_many(roots: Iterable[str]) -> bool:
    """One name under several suffixes is one owner's."""
    return len(set(map(_name_of, roots))) >= MIN_SITES


class Templates:
    """The sites that this run has lately seen each template on."""

    def __init__(self) -> None:
        self._names: dict[int, tuple[str, ...]] = {}

    def count(self, template: int, root: str) -> int:
        """Note a sighting. Returns how many unrelated sites have the template, up to MIN_SITES."""
        names = self._names.pop(template, ())
        if len(names) < MIN_SITES and (name := _name_of(root)) not in names:
            names += (name,)
        self._names[template] = names
        if len(self._names) > _REMEMBERED:
            del self._names[next(iter(self._names))]
        return len(names)


def _name_of(root: str) -> str:
    return root if root[-1].isdigit() else root.partition(".")[0]


def _without_names(text: str, url: str) -> str:
    root = root_at(url)
    text = text.lower().replace(host_of(url), root).replace(f"www.{root}", root).replace(root, _NAME)
    name = _name_of(root)
    return text.replace(name, "") if len(name) >= _SHORTEST_NAME else text

"""Parked domains and servers' default pages: one small page that many unrelated sites share but for their names.

A page's record has the fingerprint of its template. The spiders and the store count the sites that share one.
"""

from collections.abc import Iterable

from cachetools import LRUCache

from squicrawl.extract.fingerprints import name_of_site

MIN_SITES = 5  # of different names. A judgement: fewer may be one owner's sites, which share an honest page
_REMEMBERED = 10_000  # templates


def are_many(roots: Iterable[str]) -> bool:
    """One name under several suffixes is one owner's."""
    return len(set(map(name_of_site, roots))) >= MIN_SITES


class Templates:
    """The sites that this run has lately seen each template on."""

    def __init__(self) -> None:
        self._names: LRUCache[int, tuple[str, ...]] = LRUCache(_REMEMBERED)

    def add_sighting(self, template: int, root: str) -> int:
        """Returns how many unrelated sites have the template, up to MIN_SITES."""
        names = self._names.get(template, ())
        name = name_of_site(root)
        if len(names) < MIN_SITES and name not in names:
            names += (name,)
            self._names[template] = names
        return len(names)

"""Find the pages that a query names: by their URL, or a home page by its site's host or name."""

from collections import Counter

from squicrawl.model.documents import address_of
from squicrawl.model.urls import host_of, typed_target
from squicrawl.policy.copies import address_key
from squicrawl.search import clauses
from squicrawl.search.corpus import Corpus, Match
from squicrawl.search.schema import indexed_words, name_tag, site_name_tag

_MAX_NAMESAKES = 5  # a judgement: a title that more sites share, such as `Home` or `Blog`, names none of them
_SAMPLE = 20  # pages with a name in their title, among which its site is sought


def pages_named(corpus: Corpus, text: str) -> list[Match]:
    text = text.strip()
    if " " not in text and (target := typed_target(text)) and (pages := _pages_at(corpus, target.url)):
        return pages
    if not indexed_words(text) or corpus.count_tagged(site_name_tag(text)) > _SAMPLE:
        return []
    homes = corpus.find(clauses.tagged(site_name_tag(text)), _SAMPLE) or _home_by_inner_titles(corpus, text)
    return homes if len({home.site for home in homes}) <= _MAX_NAMESAKES else []


def _pages_at(corpus: Corpus, url: str) -> list[Match]:
    address = address_of(url)
    matches = corpus.find(clauses.tagged(address_key(address)), _SAMPLE, lowest="address_length")
    # The key is also that of the pages that name this address as canonical, rightly or not.
    pages = corpus.documents(match.id for match in matches)
    there = {page.id for page in pages if address_key(address_of(page.url)) == address_key(address)}
    if there or "/" in address:
        return [match for match in matches if match.id in there]
    return _home_of(corpus, host_of(url))


def _home_of(corpus: Corpus, host: str) -> list[Match]:
    """A host's root may only redirect, as to `/en/`, so its home page is the one with the shortest address."""
    return corpus.find(clauses.tagged(f"host:{host.removeprefix('www.')}"), _SAMPLE, lowest="address_length")[:1]


def _home_by_inner_titles(corpus: Corpus, name: str) -> list[Match]:
    """A home page may be titled `Home`, while most other pages of the site have its name in their titles."""
    if corpus.count_tagged(name_tag(name)) < 2:
        return []
    has_name = clauses.tagged(name_tag(name))
    matches = corpus.find(has_name, _SAMPLE)
    for site, pages in Counter(match.site for match in matches).most_common(1):
        on_site = clauses.on_site(site)
        named_on_site = clauses.boolean(must=[has_name, on_site])
        if pages > 1 and corpus.count(named_on_site) > corpus.count(on_site) / 2:
            named = corpus.documents(match.id for match in matches if match.site == site)
            # If the titles are all the same, this is one page under several addresses, and the name is that page's.
            if len({page.title for page in named}) > 1:
                return _home_of(corpus, host_of(named[0].url))
    return []

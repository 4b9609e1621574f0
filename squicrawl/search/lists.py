"""Leave out of the results a list of posts, such as a tag page, that matches only by what it quotes of a stored post.

This is judged when a query is answered, and not when a page is indexed. So it does not matter which of the two was
stored first, and a list is found by a post's words again as soon as the post is gone.
"""

from collections.abc import Mapping
from enum import Enum, auto
from itertools import islice

from squicrawl.model.documents import Document
from squicrawl.search import clauses
from squicrawl.search.clauses import Clause
from squicrawl.search.corpus import Corpus
from squicrawl.search.matching import Forms, Span, spans_of
from squicrawl.search.query import And, Or, Query, Term
from squicrawl.search.schema import LIST, TEXT_FIELDS, indexed_words, opening_tags
from squicrawl.search.unspaced import pieces_of

# These were tuned on the posts and lists of eight real blogs.
_PASSAGE_WORDS = 5  # so many words in a row on two pages of a site are a quotation
_PASSAGE_REACH = 80  # characters on each side of a match, which hold that many words
_MAX_LABEL = 40  # characters that may stand on a line with a post's title, such as its date
_MIN_TITLE_WORDS = 3  # a shorter line may be the same as a title by chance
_OPENING_LINES = 6  # a post's first paragraph may follow its title, date and tags
_MIN_OPENING = 25  # bytes, which say about as much in any script
_MAX_OPENING = 40  # characters
_MAX_PAGES_WITH_OPENING = 8  # a paragraph that opens so many pages is the site's notice, and no post's opening

# These bound the work for one page.
_MAX_MENTIONS = 40  # of one term; a list that has no text of its own in so many is taken to have none
_MAX_POSTS_WITH_PASSAGE = 20
_MAX_COMPARED = 12
_MAX_TITLES = 50
_MAX_PARAGRAPHS = 60


class _Found(Enum):
    """Where a page has what a query asks for."""

    NOWHERE = auto()
    IN_QUOTES = auto()
    IN_OWN_TEXT = auto()


class ListJudge:
    """Tells the ranking which matches to leave out. It lasts for one request, as lists repeat the same passages."""

    def __init__(
        self, corpus: Corpus, query: Query | None, forms: Forms, best_of_site: Mapping[int, list[int]]
    ) -> None:
        """`best_of_site` has the ids of each site's best matches, which are the posts that a list may quote."""
        self._best_of_site = best_of_site
        self._corpus = corpus
        self._query = query
        self._forms = forms
        self._is_list: dict[int, bool] = {}
        self._passage_is_in_post: dict[tuple[int, bool, str], bool] = {}
        self._titles: dict[tuple[int, str], list[str]] = {}

    def only_quotes(self, page: Document) -> bool:
        """Whether it is a list that would not match without the site's other pages. With no query, any list is."""
        if self._query is None:
            return self.is_list(page)
        if not self.is_list(page) and not self._may_list_titles(page):
            return False
        return self._where(self._query, page) is _Found.IN_QUOTES

    def is_list(self, page: Document) -> bool:
        """By its structure, or by what it repeats of the site's other pages."""
        if page.id not in self._is_list:
            self._is_list[page.id] = page.is_list or self._shows_a_match(page) or self._is_made_of_openings(page)
        return self._is_list[page.id]

    def _shows_a_match(self, page: Document) -> bool:
        return any(_shows(page, post) for post in self._other_matches(page))

    def _may_list_titles(self, page: Document) -> bool:
        """A page with a text of its own may still name posts, as a home page does below its welcome."""
        if page.published:
            return False
        titles = (_title_shown(post, page) for post in self._other_matches(page))
        min_words = 1 if page.is_home else _MIN_TITLE_WORDS
        return any(len(indexed_words(title)) >= min_words for title in titles)

    def _other_matches(self, page: Document) -> list[Document]:
        others = [key for key in self._best_of_site.get(page.site, [])[:_MAX_COMPARED] if key != page.id]
        return [other for other in self._corpus.documents(others) if not other.is_list]

    def _is_made_of_openings(self, page: Document) -> bool:
        quoted = self._pages_opened_by(page)
        if len(quoted) != 1:
            return len(quoted) > 1 and not page.published  # the posts of a series repeat one another too
        # A post also shares its opening with the list that shows it first, but it goes on where an excerpt ends.
        is_excerpt = len(opening_tags(page)) == 1
        return is_excerpt and any(self._continues(post, page) for post in self._corpus.documents(quoted[0]))

    def _continues(self, post: Document, excerpt: Document) -> bool:
        goes_on = len(post.main) > 2 * len(excerpt.main) and len(opening_tags(post)) > 1
        return goes_on and not post.is_home and len(self._pages_opened_by(post)) < 2

    def _pages_opened_by(self, page: Document) -> list[list[int]]:
        """For the first two of the page's paragraphs that open other pages, the ids of those pages."""
        tags = list(dict.fromkeys(opening_tags(page)[:_MAX_PARAGRAPHS]))
        counts = {tag: self._corpus.count_tagged(tag) for tag in tags}
        if tags:
            counts[tags[0]] -= 1  # the first paragraph opens the page itself
        shared = (tag for tag, count in counts.items() if 0 < count < _MAX_PAGES_WITH_OPENING)
        found = (self._corpus.find(clauses.tagged(tag), _MAX_PAGES_WITH_OPENING) for tag in shared)
        others = ([match.id for match in matches if match.id != page.id] for matches in found)
        return list(islice(filter(None, others), 2))

    def _where(self, query: Query, page: Document) -> _Found:
        if isinstance(query, Term):
            return self._where_term(query, page)
        if not isinstance(query, And | Or):
            return _Found.IN_OWN_TEXT  # a filter
        # An And is only quoted as soon as one part is. An Or is the page's own as soon as one part is.
        deciding = _Found.IN_QUOTES if isinstance(query, And) else _Found.IN_OWN_TEXT
        found = _Found.NOWHERE
        for part in sorted(query.parts, key=_longest_first):
            place = self._where(part, page)
            if place is deciding:
                return place
            if place is not _Found.NOWHERE:
                found = place
        return found

    def _where_term(self, term: Term, page: Document) -> _Found:
        if spans_of(term, page.title or "", self._forms):
            return _Found.IN_OWN_TEXT
        text = f"{page.main}\n{page.rest}"
        mentions = [span for span, _ in spans_of(term, text, self._forms)[:_MAX_MENTIONS]]
        if not mentions:
            pieces = pieces_of(term)
            return self._where(And(tuple(pieces)), page) if len(pieces) > 1 else _Found.NOWHERE
        for span in mentions:
            if not self._is_title(page, text, span) and not (self.is_list(page) and self._is_quoted(page, text, span)):
                return _Found.IN_OWN_TEXT
        return _Found.IN_QUOTES

    def _is_quoted(self, page: Document, text: str, span: Span) -> bool:
        """Whether a post has the words that lead up to this mention, or those that follow it."""
        start, end = span
        mention = indexed_words(text[start:end])
        further = max(_PASSAGE_WORDS - len(mention), 0)
        before = indexed_words(text[max(start - _PASSAGE_REACH, 0) : start])
        after = indexed_words(text[end : end + _PASSAGE_REACH])
        passages = [mention + after[:further], before[max(len(before) - further, 0) :] + mention]
        return any(self._is_in_a_post(page, passage) for passage in passages if len(passage) >= _PASSAGE_WORDS)

    def _is_in_a_post(self, page: Document, passage: list[str]) -> bool:
        """Whether a page of the same site that is no list has this passage."""
        key = (page.site, page.is_home, " ".join(passage))
        if key not in self._passage_is_in_post:
            # What a site repeats around all its posts, such as its motto, is its home page's own.
            fields = ("title", "main") if page.is_home else TEXT_FIELDS
            has_passage = clauses.boolean(should=[clauses.phrase(field, passage) for field in fields])
            self._passage_is_in_post[key] = any(
                not self.is_list(post) for post in self._posts(page.site, has_passage, _MAX_POSTS_WITH_PASSAGE)
            )
        return self._passage_is_in_post[key]

    def _is_title(self, page: Document, text: str, span: Span) -> bool:
        """Whether this mention stands in a post's title, which may be too short for a quotation."""
        start, end = span
        line_start = text.rfind("\n", 0, start) + 1
        line_end = text.find("\n", end)
        line = _spaced(text[line_start : line_end if line_end >= 0 else len(text)])
        titles = self._titles_with(page.site, indexed_words(text[start:end]))
        return any(title in line and len(line) - len(title) <= _MAX_LABEL for title in titles)

    def _titles_with(self, site: int, words: list[str]) -> list[str]:
        key = (site, " ".join(words))
        if key not in self._titles:
            posts = self._posts(site, clauses.phrase("title", words), _MAX_TITLES) if words else []
            parts = (_spaced(part) for post in posts if not self.is_list(post) for part in post.title_parts)
            self._titles[key] = [part for part in parts if f" {key[1]} " in part]
        return self._titles[key]

    def _posts(self, site: int, clause: Clause, most: int) -> list[Document]:
        on_site = clauses.boolean(must=[clauses.on_site(site), clause], without=[clauses.tagged(LIST)])
        return self._corpus.documents(match.id for match in self._corpus.find(on_site, most))


def _shows(page: Document, post: Document) -> bool:
    """Whether a page has a post's title and its opening."""
    title = _title_shown(post, page)
    # The post may in turn name the page, as its tag or as the next post. A tag is the shorter by far.
    if not title or len(title) < 2 * len(_title_shown(page, post)):
        return False
    lines = post.main.split("\n", _OPENING_LINES)[:_OPENING_LINES]
    openings = (line[:_MAX_OPENING] for line in lines if title not in line)
    return any(len(opening.encode()) >= _MIN_OPENING and opening in page.main for opening in openings)


def _title_shown(post: Document, page: Document) -> str:
    """The part of a post's title that stands as a line on the page, other than their site's name; or nothing."""
    own_parts = (part for part in post.title_parts if part not in page.title_parts)
    title = max(own_parts, key=len, default="")
    is_shown = title and any(f"\n{title}\n" in f"\n{text}\n" for text in (page.main, page.rest))
    return title if is_shown else ""


def _spaced(text: str) -> str:
    """The words with a space on each side, so that one text is found in another by whole words."""
    return f" {' '.join(indexed_words(text))} "


def _longest_first(query: Query) -> int:
    """Long words are rare, so they have few mentions to judge."""
    return -len(query.text) if isinstance(query, Term) else 0

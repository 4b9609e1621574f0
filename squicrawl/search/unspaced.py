"""Queries in Chinese and Japanese, which are typed with no spaces between their words.

No dictionary says where the words end. Instead a page must have each character together with a neighbour from the
query, as it does if it has each of the words. `scoring` puts that to the index.
"""

import re
from typing import NamedTuple

from squicrawl.search.query import Term
from squicrawl.search.words import UNSPACED

_HAN = "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
_MAX_WORD = 3  # characters; a term that is no longer is taken for one word


class ScriptRun(NamedTuple):
    """A stretch of a term in one script. In Japanese, a change of script is nearly always the end of a word."""

    text: str
    word_length: int  # the characters of its script's usual short word
    is_required: bool = True

    @property
    def pieces(self) -> list[str]:
        """Each stretch that may be a word."""
        starts = range(max(len(self.text) - self.word_length, 0) + 1)
        return [self.text[start : start + self.word_length] for start in starts]


def runs_of(term: Term) -> list[ScriptRun]:
    """Empty for a term that must be found as it stands."""
    if term.is_quoted or term.is_prefix or term.text.isascii() or len(term.text) <= _MAX_WORD:
        return []
    scripts = rf"([{_HAN}]+)|([{_HIRAGANA}]+)|([{_KATAKANA}]+)|((?:(?![{_HAN}{_HIRAGANA}{_KATAKANA}])[^\W_][+#]*)+)"
    found = re.findall(scripts, term.text)
    if not any(han or hiragana or katakana for han, hiragana, katakana, _ in found):
        return []
    # Among other scripts, hiragana mostly spells particles and endings, which a page need not share with the query.
    is_only_hiragana = all(hiragana for _, hiragana, _, _ in found)
    runs = []
    for han, hiragana, katakana, other in found:
        if hiragana:
            runs.append(ScriptRun(hiragana, 3, is_required=is_only_hiragana))
        elif other:
            runs.append(ScriptRun(other, len(other)))
        else:
            runs.append(ScriptRun(han, 2) if han else ScriptRun(katakana, 3))
    return runs


def pieces_of(term: Term) -> list[Term]:
    """The words of a term such as `sea-otter`, and each stretch that may be a word of a script without spaces."""
    if runs := runs_of(term):
        return [Term(piece) for run in runs if run.is_required for piece in run.pieces]
    if term.is_quoted or term.is_prefix:
        return [term]
    # Naming the unspaced scripts makes a pattern slow to compile, so only terms that may use them pay for that.
    unspaced = "\u3005" if term.text.isascii() else UNSPACED
    piece = rf"(?=([{unspaced}]{{2}}))|(?:__)?[^\W_{unspaced}]+(?:\+\+|#|__)?"
    return [Term(found[1] or found[0]) for found in re.finditer(piece, term.text)] or [term]

"""What counts as a word, for queries, snippets and `hunt`, and how a text is made ready for the index."""

import re
import unicodedata
from functools import lru_cache

# Scripts written without spaces between words. Each character is indexed alone, and a word is found as a phrase.
UNSPACED = (
    "\u0e00-\u0eff\u1780-\u17ff\u3005-\u3007\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
LIGATURES = {"ﬃ": "ffi", "ﬄ": "ffl", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬆ": "st", "ß": "ss", "æ": "ae", "œ": "oe"}
_SPELT_OUT = str.maketrans(LIGATURES)
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "ς": "σ"}
_ACCENT = re.compile("[\u0300-\u036f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_ASCII = bytes(range(128))
# The index folds Latin letters by itself. These are accents, Greek, Cyrillic with marks, and styled letters.
_UNFOLDED = re.compile("[\u0300-\u040f\u0450-\u04ff\u1f00-\u1fff\u2100-\u214f\uff66-\uff9d\U0001d400-\U0001d7ff]+")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# The index drops punctuation, so the signs that make a name of their own (c#, c++, __init__) become words. Each pattern
# begins with its sign, which lets the search skip ahead.
_SIGNS = {
    "#": (re.compile(r"#(?<=\w#)(?![\w#])"), " ǂsharp "),
    "+": (re.compile(r"\+\+(?<=\w\+\+)"), " ǂplusplus "),
    "_": (re.compile(r"__(?<!\w__)(?=[^\W_]\w{0,60}__)"), " ǂdunder "),
}


def fold(text: str) -> str:
    """Without case or accents, and character for character, so that a match has the same place in both."""
    if text.isascii():
        return text.lower()
    return _NOT_ASCII.sub(lambda run: "".join(map(_fold_character, run[0])), text).lower()


@lru_cache(maxsize=30_000)
def _fold_character(character: str) -> str:
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", character))).lower()
    return _STROKED.get(plain, plain) if len(plain) == 1 else character


def words_of(text: str) -> list[str]:
    """Folded, and with each character of an unspaced script as a word."""
    return _WORD.findall(fold(text).translate(_SPELT_OUT))


def indexable(text: str) -> str:
    """The text with those few changes that the index cannot make for itself. Most texts need none."""
    for sign, (pattern, word) in _SIGNS.items():
        if sign in text:
            text = pattern.sub(word, text)
    if text.isascii():
        return text
    # The few characters beyond ASCII are far quicker to search than the whole text.
    beyond_ascii = text.encode().translate(None, _ASCII).decode()
    if _UNFOLDED.search(beyond_ascii):
        text = _UNFOLDED.sub(lambda run: fold(_ACCENT.sub("", run[0])), text)
        beyond_ascii = text
    if _UNSPACED_RUN.search(beyond_ascii):
        text = _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
    return text

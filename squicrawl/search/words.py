"""What counts as a word, for the index, for queries and for `hunt` alike."""

import re
import unicodedata
from functools import lru_cache

from xxhash import xxh3_64_hexdigest

# Scripts written without spaces between words. Each character is indexed alone, and a word is found as a phrase.
UNSPACED = (
    "\u0e00-\u0eff\u1780-\u17ff\u3005-\u3007\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_WORD = re.compile(r"[^\W_]{1,100}")
_ACCENT = re.compile("[\u0300-\u036f]")
_ASCII_PUNCTUATION = {code: " " for code in range(128) if not chr(code).isalnum()}
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "ς": "σ"}


def fold(text: str) -> str:
    """Without case or accents, and character for character, so that a match has the same place in both."""
    if text.isascii():
        return text.lower()
    return _NOT_ASCII.sub(lambda run: "".join(map(_fold_character, run[0])), text).lower()


@lru_cache(maxsize=30_000)
def _fold_character(character: str) -> str:
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", character))).lower()
    return _STROKED.get(plain, plain) if len(plain) == 1 else character


def indexable(text: str) -> str:
    """The text as the index reads it."""
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", fold(text).replace("ß", "ss"))


def words_of(text: str) -> list[str]:
    text = indexable(text).lower()
    if text.isascii() and len(max(words := text.translate(_ASCII_PUNCTUATION).split() or [""], key=len)) <= 100:
        return words if words[0] else []
    return _WORD.findall(text)


def site_token(host: str) -> str:
    """A word that stands for `site:host`. It begins with a private-use character, so no query word is like it."""
    return "\ue000" + xxh3_64_hexdigest(host.encode(errors="replace"))[:12]


def site_tokens(host: str) -> list[str]:
    labels = host.removesuffix(".").split(".")
    return [site_token(".".join(labels[start:])) for start in range(len(labels))]

"""The other forms of a word, for `scoring`.

The index holds words as they were written, and a query asks for each form that shares the stem. That halves the cost
and size of indexing, against an index of both stems and exact forms.
"""

import re
from functools import cache
from itertools import takewhile

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

STEMMERS = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "nn": "norwegian",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
}
_SHORT_STEM = 3  # letters; a stem that is no longer keeps its last consonant in all its forms
# Indexed words have lost their accents, but these stemmers know some common endings only with them.
_ACCENTED_ENDINGS = {
    "french": ((r"ee(?=s?\b)", "ée"), (r"(?<=[lrstv]it)e(?=s?\b)", "é"), (r"ier(?=es?\b)", "ièr")),
    "italian": ((r"(?<=[lrstv]it)a\b", "à"),),
    "portuguese": ((r"cao\b", "ção"), (r"coes\b", "ções")),
    "spanish": ((r"ion\b", "ión"),),
}


def stemmer_for(language: str | None) -> str | None:
    """A page whose language is not known is taken to be in English."""
    return STEMMERS.get(language or "en")


def shared_start(word: str, stemmer: str) -> str:
    """What the forms of a word begin with. A stem's last letter may differ among them, as in study and studies."""
    stem = "".join(_stems([word], stemmer))
    is_settled = len(stem) <= _SHORT_STEM and (len(stem) < _SHORT_STEM or stem[-1] not in "aeiouy")
    letters = zip(word, stem if is_settled else stem[:-1], strict=False)
    shared = takewhile(lambda pair: pair[0] == pair[1], letters)
    return "".join(letter for letter, _ in shared) or word


def forms_among(candidates: list[str], word: str, stemmer: str) -> list[str]:
    """The other words that have this one's stem."""
    stem, *stems = _stems([word, *candidates], stemmer)
    return [form for form, its_stem in zip(candidates, stems, strict=True) if its_stem == stem and form != word]


def is_stop_word(word: str) -> bool:
    return not _stop_word_filter().analyze(word)


def _stems(words: list[str], stemmer: str) -> list[str]:
    text = " ".join(words)
    for ending, accented in _ACCENTED_ENDINGS.get(stemmer, ()):
        text = re.sub(ending, accented, text)
    return _stemming(stemmer).analyze(text)


@cache
def _stemming(stemmer: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer(stemmer)).build()


@cache
def _stop_word_filter() -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword("english")).build()

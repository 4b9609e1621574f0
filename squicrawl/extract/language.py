"""The language of a text, by turbohtml's detector and by what the page declares. Pages and feed entries both ask."""

import re

from turbohtml.detect import detect_language

from squicrawl.lists import read_list

# Tuned on 1,062 pages of Debian's installation guide in 19 languages, and on real blogs with much code.
_MIN_CONFIDENCE = 0.8
_MIN_SIZE = 40  # bytes
_SAMPLES = 3
_SAMPLE_LENGTH = 120
# Writers in other scripts quote much code and many names, so a minority of a text's bytes decides for their script.
_MIN_SHARE_OF_SCRIPT = 0.3
_MIN_SHARE_OF_DECLARED_SCRIPT = 0.05
# These are rare in other languages.
_ENGLISH_WORDS = (" the ", " of ", " and ", " that ", " with ", " you ", " this ", " from ", " which ", " they ")
_MIN_ENGLISH_WORDS = 5

_LATIN_OR_NO_LETTER = re.compile(r"[\x00-\u036f\u1e00-\u2e7f\U0001f000-\U0001faff]+")
_ROWS = [row.split() for row in read_list("language-codes")]
_CODES = frozenset(row[0] for row in _ROWS)
_CODE_OF_DETECTED = {row[1]: row[0] for row in _ROWS if len(row) > 1}
_DETECTABLE = frozenset(_CODE_OF_DETECTED.values())
_OTHER_SPELLINGS = {"nb": "no", "iw": "he", "in": "id", "fil": "tl"} | _CODE_OF_DETECTED


def known_languages() -> frozenset[str]:
    return _CODES


def language_code(tag: str) -> str | None:
    """The ISO 639-1 code in a language tag such as `zh-CN` or `pt_BR`. None for a list of several."""
    primary = tag.strip().lower().replace("_", "-").partition("-")[0]
    code = _OTHER_SPELLINGS.get(primary, primary)
    return code if code in _CODES and "," not in tag else None


def language_of(text: str, declared: str | None = None) -> str | None:
    """An ISO 639-1 code, or None. Templates often declare the wrong one, so `declared` counts only in doubt."""
    sample = _sample_of(text)
    if declared in (None, "en") and _is_plainly_english(sample):
        return "en"
    detected = _by_other_script(sample, declared) or _detect(sample)
    if declared and declared not in _DETECTABLE and detected != "en":
        # The detector takes a language that it does not know, such as Galician, for its nearest neighbour.
        return declared
    return detected or declared


def _sample_of(text: str) -> str:
    """Stretches from the start, the middle and the end, so that one quotation cannot decide."""
    step = max(len(text) // _SAMPLES, _SAMPLE_LENGTH)
    starts = range(0, len(text), step)[:_SAMPLES]
    return " ".join(text[start : start + _SAMPLE_LENGTH] for start in starts)


def _is_plainly_english(sample: str) -> bool:
    """Most English pages pass this test, which costs a fraction of what the detector does."""
    is_latin = _size(sample) - len(sample) < _MIN_SHARE_OF_DECLARED_SCRIPT * len(sample)
    return is_latin and sum(map(sample.count, _ENGLISH_WORDS)) >= _MIN_ENGLISH_WORDS


def _by_other_script(sample: str, declared: str | None) -> str | None:
    """The language of the part that is not in Latin letters, if there is enough of it."""
    if sample.isascii():
        return None
    part = _LATIN_OR_NO_LETTER.sub(" ", sample)
    share = _size(part.replace(" ", "")) / _size(sample)
    if share >= _MIN_SHARE_OF_SCRIPT:
        return _detect(part) or declared
    is_declared = declared and share >= _MIN_SHARE_OF_DECLARED_SCRIPT and _detect(part, min_size=0) == declared
    return declared if is_declared else None


def _detect(text: str, min_size: int = _MIN_SIZE) -> str | None:
    if _size(text) < min_size:
        return None
    match = detect_language(text)
    return _CODE_OF_DETECTED.get(match.language or "") if match.confidence >= _MIN_CONFIDENCE else None


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))

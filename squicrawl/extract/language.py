"""The language of a text, by Compact Language Detector 2."""

import pycld2  # type: ignore[import-untyped, unused-ignore]

MIN_SIZE = 40  # bytes of letters
MIN_PERCENT = 50
_SAMPLES, _SAMPLE_LENGTH = 3, 200
_STRETCH = 1500  # of raw text for one sample, since much of it is white space
_ISO_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}
_UNKNOWN = "un"


def known_languages() -> set[str]:
    return {_ISO_CODES.get(code, code) for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}


def language_of(text: str, is_raw: bool = False) -> str | None:
    """An ISO 639-1 code. None if the text is too short, too mixed, or in a language that has no such code."""
    step = max(len(text) // _SAMPLES, _SAMPLE_LENGTH)
    stretches = (
        text[start : start + (min(step, _STRETCH) if is_raw else _SAMPLE_LENGTH)] for start in range(0, len(text), step)
    )
    sample = " ".join(" ".join(stretch.split())[:_SAMPLE_LENGTH] for stretch in stretches)
    if not sample.isprintable():  # the detector refuses controls and noncharacters
        sample = "".join(filter(str.isprintable, sample))
    is_reliable, size, ((_, code, percent, _), *_) = pycld2.detect(sample, isPlainText=True)
    code = _ISO_CODES.get(code, code)
    is_sure = is_reliable and size >= MIN_SIZE and percent >= MIN_PERCENT
    return str(code) if is_sure and len(code) == 2 and code != _UNKNOWN else None

"""What happens to text from the web before it is stored or shown."""

import re
import time

_LETTER = "a-zA-Z0-9\u00c0-\u052f"
_EMAIL = re.compile(rf"(?<![{_LETTER}._%+-])[{_LETTER}._%+-]++@(?:[{_LETTER}-]++\.)+[a-zA-Z]{{2,}}")
# Controls would steer a terminal, bidi overrides would reorder its line, and lone surrogates cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u00ad\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
MAX_TITLE = 300


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def clean(text: str) -> str:
    """One line of printable text with no e-mail address in it."""
    text = text.strip() if text.isprintable() and "  " not in text else printable(" ".join(text.split()))
    return _EMAIL.sub("…", text) if "@" in text else text


def has_email(url: str) -> bool:
    """A handle such as /@ann@host.example is not an address."""
    if "@" not in url and "%40" not in url:
        return False
    url = url.replace("%40", "@")
    return any(url[found.start() - 1] != "@" for found in _EMAIL.finditer(url))


def clean_title(text: str) -> str | None:
    return clean(text)[:MAX_TITLE] or None


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed_counts(counts: dict[str, int], most: int = 6) -> str:
    shown = [f"{count:,} {reason}" for reason, count in list(counts.items())[:most]]
    return ", ".join(shown + [f"{sum(list(counts.values())[most:]):,} other"] * (len(counts) > most))

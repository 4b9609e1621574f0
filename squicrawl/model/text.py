"""What happens to text from the web before it is stored or shown."""

import re
import time
import unicodedata
from itertools import filterfalse
from string import punctuation
from urllib.parse import quote, unquote

MAX_TITLE = 300
MASK = "…"  # stands for an e-mail address

_LETTER = "a-zA-Z0-9\u00c0-\u052f"
# These end the names of files such as logo@2x.png, and none is a top-level domain.
_FILE_TYPE = (
    r"(?i:a?png|jpe?g|jxl|gif|webp|avif|heic|svg|ico|bmp|tiff?|mp[34]|webm|woff2?|ttf"
    r"|[cm]?js|json|css|[sx]?html?|xml|php|pdf|txt|tar|t?gz|service|socket|timer)\b"
)
_SCALED_IMAGE = rf"\d[\d.]{{0,3}}x[\w.-]{{0,64}}\.{_FILE_TYPE}"
_AT_DOMAIN = re.compile(rf"(@(?!{_SCALED_IMAGE})(?:[{_LETTER}-]++\.)+(?!{_FILE_TYPE})[a-zA-Z]{{2,}})")
# Matched on reversed text. With an @ before it, a name is a handle such as @ann@social.example.
_MAILBOX = re.compile(rf"[{_LETTER}._%+-]++(?!@)")
# Controls would steer a terminal, bidi overrides would reorder its line, and lone surrogates cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u00ad\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_USUAL_BYTES = bytes(range(ord(" "), ord("~") + 1)) + b"\n"
_SPACES = re.compile("  +")
_INVISIBLE_CATEGORIES = frozenset(("Zs", "Cf", "Mn", "Me"))
_BLANK_GLYPHS = "\u115f\u1160\u2800\u3164\uffa0"  # Hangul fillers and the empty Braille cell


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def clean(text: str) -> str:
    """One line of printable text with no e-mail address in it."""
    text = text.strip() if text.isprintable() and "  " not in text else _one_line(text)
    return mask_emails(text)


def clean_lines(text: str) -> str:
    """As `clean` for each line, without those that are then empty. It is many times quicker on a long text."""
    # The few characters that are not plain ASCII are far quicker to look through than the whole text.
    unusual = text.encode(errors="surrogatepass").translate(None, _USUAL_BYTES).decode(errors="surrogatepass")
    if not unusual.isprintable():
        for character in filterfalse(str.isprintable, set(unusual)):
            text = text.replace(character, " " if character.isspace() else printable(character))
    if "  " in text:
        text = _SPACES.sub(" ", text)
    lines = filter(None, map(str.strip, text.split("\n")))
    return mask_emails("\n".join(lines))


def mask_emails(text: str) -> str:
    return _masked(text) if "@" in text else text


def clean_title(text: str) -> str | None:
    title = clean(text)[:MAX_TITLE]
    return title if any(map(_is_visible, title)) else None


def has_email(url: str) -> bool:
    return without_email(url) != url


def without_email(url: str) -> str:
    """The URL with each address masked, even one that is percent-encoded twice, as in a link within a link."""
    if "@" not in url and "%40" not in url and "%2540" not in url:
        return url
    decoded = unquote(unquote(url))
    if (masked := _masked(decoded)) == decoded:
        return url
    return MASK.join(quote(part, punctuation.replace("#", ""), errors="replace") for part in masked.split(MASK))


def _one_line(text: str) -> str:
    # Each replacement is many times quicker than splitting into words, which few texts then need.
    text = text.replace("\n", " ").replace("\t", " ").replace("\r", " ").replace("\xa0", " ").replace("\xad", "")
    if not text.isprintable():
        text = _UNPRINTABLE.sub("", " ".join(text.split()))
    return _SPACES.sub(" ", text.strip())


def _masked(text: str) -> str:
    """Domains are sought first, and mailboxes backwards from them, since a search for `@` is quick."""
    pieces = _AT_DOMAIN.split(text)
    for at in range(1, len(pieces), 2):
        if mailbox := _MAILBOX.match(pieces[at - 1][::-1]):
            pieces[at - 1] = pieces[at - 1][: -mailbox.end()]
            pieces[at] = MASK
    return "".join(pieces)


def _is_visible(character: str) -> bool:
    return unicodedata.category(character) not in _INVISIBLE_CATEGORIES and character not in _BLANK_GLYPHS


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed_counts(counts: dict[str, int], most: int = 6) -> str:
    """As in `12 timeout, 3 HTTP 404, 5 other`: the first few by name, and the rest summed."""
    entries = list(counts.items())
    shown = [f"{count:,} {reason}" for reason, count in entries[:most]]
    if rest := entries[most:]:
        shown.append(f"{sum(count for _, count in rest):,} other")
    return ", ".join(shown)

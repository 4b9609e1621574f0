"""Addresses and times as a person would write them. The templates have these as filters."""

import re
from datetime import UTC, datetime
from urllib.parse import unquote

_AUTHORITY = re.compile(r"(?<=://)[^/]+")
_PUNYCODE_LABEL = re.compile(r"(?<![^.])xn--([a-z\d-]+)")
_ESCAPED_TEXT = re.compile(r"(?i)(?:%[89a-f][\da-f]|%20)+")  # other escapes, such as %2F, have a meaning


def url(address: str) -> str:
    with_readable_host = _AUTHORITY.sub(lambda found: host(found[0]), address, count=1)
    return _ESCAPED_TEXT.sub(_decoded, with_readable_host)


def _decoded(escapes: re.Match[str]) -> str:
    """The escapes stay if they are not UTF-8, or if their text would be invisible or reorder what follows."""
    text = unquote(escapes[0], errors="surrogateescape")
    return text if text.isprintable() else escapes[0]


def host(name: str) -> str:
    return _PUNYCODE_LABEL.sub(_in_unicode, name)


def _in_unicode(label: re.Match[str]) -> str:
    try:
        text = label[1].encode().decode("punycode")
    except UnicodeError:
        return label[0]
    return text if text.isprintable() and not text.isascii() else label[0]


def day(when: str | float) -> str:
    moment = _moment(when)
    return f"{moment.day} {moment:%b %Y}"


def minute(when: str | float) -> str:
    return f"{day(when)}, {_moment(when):%H:%M}"


def _moment(when: str | float) -> datetime:
    return datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when, UTC)

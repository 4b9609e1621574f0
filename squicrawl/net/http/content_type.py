"""One Content-Type from several, as "extract a MIME type" in the Fetch standard gives it."""

import re

_VALUE = re.compile(rb'(?:"(?:[^"\\]|\\.)*+"?|[^",])++')  # a comma within quotes does not end it
_TOKEN = rb"[\w!#$%&'*+.^`|~-]++"
_ESSENCE = re.compile(rb"(%b/%b)\s*+(?:;|$)" % (_TOKEN, _TOKEN))
_CHARSET = re.compile(rb"(?i);\s*+charset=[^;]++")


def content_type_of(headers: list[bytes]) -> bytes:
    """The last value that names a type, with the charset of an earlier one of that type. Empty if there is none."""
    chosen = b""
    chosen_essence = b""
    charset = b""
    for value in map(bytes.strip, _VALUE.findall(b",".join(headers))):
        found = _ESSENCE.match(value)
        if not found or found[1] == b"*/*":
            continue
        own_charset = _CHARSET.search(value)
        if found[1].lower() != chosen_essence:
            chosen_essence = found[1].lower()
            charset = own_charset[0] if own_charset else b""
        chosen = value if own_charset else value + charset
    return chosen

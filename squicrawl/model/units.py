"""Durations and sizes, as people type them."""

import re

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4}
_QUANTITY = r"(?i)\s*(\d{1,15}(?:\.\d+)?)\s*"


def seconds_in(text: str) -> int | None:
    """The seconds in `30s`, `90m`, `12h`, `7d` or `2w`, or None if the text is no duration."""
    found = re.fullmatch(_QUANTITY + r"([smhdw])\s*", text)
    return round(float(found[1]) * _SECONDS[found[2].lower()]) if found else None


def bytes_in(text: str) -> int | None:
    """The bytes in `20GB`, `1.5 GiB`, `500M` or a plain number, or None if the text is no size."""
    found = re.fullmatch(_QUANTITY + r"(?:([kmgt])(i?))?b?\s*", text)
    if not found:
        return None
    number, prefix, is_binary = found.groups()
    base = 1024 if is_binary else 1000
    power = _POWERS[prefix.lower()] if prefix else 0
    return round(float(number) * float(base**power))

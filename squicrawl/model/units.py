"""Durations and sizes, as people type them."""

import re

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_QUANTITY = r"(?i)\s*(\d{1,15}(?:\.\d+)?)\s*"


def seconds_in(text: str) -> int | None:
    """Of `30s`, `90m`, `12h`, `7d` or `2w`."""
    found = re.fullmatch(_QUANTITY + r"([smhdw])\s*", text)
    return round(float(found[1]) * _SECONDS[found[2].lower()]) if found else None


def bytes_in(text: str) -> int | None:
    """Of `20GB`, `1.5 GiB`, `500M` or a plain number."""
    found = re.fullmatch(_QUANTITY + r"(?:([kmgt])(i?))?b?\s*", text)
    if not found:
        return None
    power = " kmgt".index((found[2] or " ").lower())
    return round(float(found[1]) * float((1024 if found[3] else 1000) ** power))

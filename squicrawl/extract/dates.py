"""Dates as feeds, sitemaps and pages write them."""

import re
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

_RFC_822 = re.compile(r"(?:\w{3}, )?\d\d? [A-Za-z]{3} [12]\d{3} \d\d:\d\d(?::\d\d)? (?:[+-]\d{4}|GMT|UTC?|[ECMP][SD]T)")
_ISO_MONTH = re.compile(r"\d{4}(?:-\d\d)?")
# What generators write for a post without a date: the year 1 or -1, or the start of Unix time.
_NO_DATE = re.compile(r"^000[01]-|[A-Za-z] -?000[01]\b|^1970-01-01|\b0?1 Jan 1970")
_WEEKDAY = re.compile(r"^[^\W\d]+\.?,\s*")  # in any language
_ZONE_BEFORE_OFFSET = re.compile(r"\b(?:GMT|UTC)(?=[+-]\d)")  # dateutil would turn the sign round, as POSIX does
_ZONE_HOURS = {
    "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4,
    "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "IST": 5.5,
    "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
# As servers abbreviate them when set to German, Dutch, French, Spanish, Portuguese or Italian.
_FOREIGN_MONTHS = {
    "Jan": "janv ene gen", "Feb": "fév févr fev", "Mar": "mär märz mrz mrt mars", "Apr": "avr abr",
    "May": "mai mei mag", "Jun": "juin juni giu", "Jul": "juil juli lug", "Aug": "août ago",
    "Sep": "set", "Oct": "okt out ott", "Dec": "dez déc dic",
}  # fmt: skip
_MONTHS = {name: month for month, names in _FOREIGN_MONTHS.items() for name in names.split()}
_WORD = re.compile(r"([^\W\d]+)\.?")
_LONGEST = 100  # characters


def parse_date(text: str) -> str | None:
    """A UTC timestamp that sorts. A date with no zone is taken as UTC, and one such as 01/02/2024 is not guessed at."""
    moment = _moment_in(text)
    return _timestamp(moment.astimezone(UTC)) if moment else None


def parse_stated_date(text: str) -> str | None:
    """As `parse_date`, for a date that readers will compare with the page's own.

    It must name a day. If UTC would make that another day, the timestamp keeps its offset.
    """
    moment = None if _ISO_MONTH.fullmatch(text.strip()) else _moment_in(text)
    if moment is None:
        return None
    in_utc = moment.astimezone(UTC)
    return _timestamp(in_utc if in_utc.date() == moment.date() else moment)


def _moment_in(text: str) -> datetime | None:
    text = " ".join(text.split())
    if means_no_date(text) or len(text) > _LONGEST:
        return None
    try:
        moment = _standard_date(text) or _loose_date(text)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        moment.astimezone(UTC)  # raises at the ends of the calendar
    except (ValueError, ArithmeticError):
        return None
    return moment


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def means_no_date(text: str) -> bool:
    return not text or _NO_DATE.search(text) is not None


def _standard_date(text: str) -> datetime | None:
    try:
        if _RFC_822.fullmatch(text):
            return parsedate_to_datetime(text)
        if _ISO_MONTH.fullmatch(text):  # a year or a month stands for its first day
            return datetime.fromisoformat(f"{text}-01-01"[:10])
        return datetime.fromisoformat(text.upper())
    except ValueError:
        return None


def _loose_date(text: str) -> datetime:
    from dateutil.parser import parse  # slow to import, and most crawls never need it

    text = _ZONE_BEFORE_OFFSET.sub("", _WEEKDAY.sub("", text))
    text = _WORD.sub(lambda word: _MONTHS.get(word[1].lower(), word[0]), text)
    is_year_first = text[:4].isdigit()
    # Two readings with other defaults agree only if the text itself settles the year, the month and the day.
    one = parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
    other = parse(text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=not is_year_first)
    if one != other:
        raise ValueError(f"ambiguous date: {text}")
    return one


def _zone(name: str | None, offset: int | None) -> timezone:
    return timezone(timedelta(hours=_ZONE_HOURS.get(name or "", 0)) if offset is None else timedelta(seconds=offset))

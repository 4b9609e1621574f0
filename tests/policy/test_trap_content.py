"""Chains of pages that only their content tells apart."""

import calendar
import json
import random
import uuid
from datetime import date, datetime, timedelta

import pytest

from squicrawl.extract.html import read_markup
from squicrawl.model.reasons import Reason
from squicrawl.policy.traps import FIGURES_DEPTH, Traps
from tests.loopback import prose

MENU = "<nav><a href=/>Home</a> <a href=/about>About us</a></nav><footer>Call 555 0199. Since 1987.</footer>"


def day(n):
    return date(2027, 1, 1) + timedelta(n)


def month(n):
    return date(2027 + n // 12, n % 12 + 1, 1)


def grid_with_weeks(n):
    weeks = calendar.Calendar().monthdatescalendar(month(n).year, month(n).month)
    rows = (f"<tr><th>{week[0]:%V}" + "".join(f"<td>{each.day}" for each in week) for week in weeks)
    return f"<table>{''.join(rows)}</table>"


def table(rows):
    return "<table>" + "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) for row in rows) + "</table>"


def pages_read(markup_of, most, url="http://a.test/view?n={}"):
    """Follow a chain, saving and loading what is learnt at each step."""
    saved, repeats, rng = {}, 0, random.Random(1)
    for n in range(most):
        traps, here = Traps(saved), url.format(n)
        if traps.refusal(here, n, repeats):
            return n
        traps.note_request(here)
        repeats = traps.observe(here, n, repeats, read_markup(markup_of(n, rng) + MENU, here))
        saved = json.loads(json.dumps(traps.dump()))
    return most


CALENDARS = {
    "a counter": lambda n: f"<title>Month {n}</title><p>No events in month {n}",
    "month names": lambda n: f"<title>{month(n):%B %Y}</title><p>Nothing in {month(n):%B %Y}",
    "numbered months": lambda n: f"<title>{month(n):%Y-%m}</title><p>Nothing in {month(n):%m/%Y}",
    "days": lambda n: f"<title>{day(n)}</title><p>Nothing on {day(n):%A, %B %d, %Y} ({day(n):%d.%m.%y})",
    "weeks": lambda n: f"<title>Diary</title><p>{day(7 * n):%d %b} - {day(7 * n + 6):%d %b %Y}<p>Nothing",
    "Japanese days": lambda n: f"<title>予定</title><p>{day(n).year}年{day(n).month}月{day(n).day}日 なし",
    "a grid": lambda n: calendar.HTMLCalendar().formatmonth(month(n).year, month(n).month),
    "a grid with weeks": grid_with_weeks,
}
DECORATIONS = {
    "a hex id": lambda n, rng: f"Request {rng.getrandbits(64):x}",
    "a UUID": lambda n, rng: f"Trace {uuid.UUID(int=rng.getrandbits(128))}",
    "a decimal id": lambda n, rng: f"Request {rng.randrange(10**12)}",
    "a time": lambda n, rng: f"Made {datetime(2027, 1, 1) + timedelta(seconds=1.37 * n):%Y-%m-%dT%H:%M:%S.%f}Z",
    "a duration": lambda n, rng: f"Made in {rng.random():.4f} seconds, {rng.randrange(500)} ms of them in queries",
    "a counting pixel": lambda n, rng: f"Hit {n * 7919:08}<img src=/p.gif?r={rng.getrandbits(64):x}>",
    "quotations in turn": lambda n, rng: prose(n % 50, 15),
    "quotations at random": lambda n, rng: prose(rng.randrange(50), 15),
    "numbered quotations": lambda n, rng: f"No. {(k := rng.randrange(50))}: {prose(k, 15)} ({1700 + k})",
}
HONEST = {
    "a log": lambda n, rng: f"<title>Log</title><p>{day(n)}: {rng.randrange(30)} degrees, {rng.randrange(9)} mm",
    "one reading a day": lambda n, rng: f"<title>Log</title><p>{day(n):%A %d %B %Y}: {rng.randrange(20)} degrees",
    "a log of mostly dry days": lambda n, rng: f"<p>{day(n)}: {rng.choice([0, rng.randrange(200)])} mm",
    "a log with a request id": lambda n, rng: f"<p>Level {rng.random():.2f} m<p>{rng.getrandbits(64):x}",
    "a steady count": lambda n, rng: f"<p>Day {n}: {3 * n + 40} km so far",
    "draws": lambda n, rng: "<title>Draw</title>" + table([sorted(rng.sample(range(1, 50), 6))]),
    "a table for each month": lambda n, rng: table((d, rng.randrange(25)) for d in range(1, 31)),
    "times of sunrise": lambda n, rng: f"<p>{day(n)}<p>Sunrise {7 - n // 60 % 3}:{-n % 60:02}",
    "lists of checksums": lambda n, rng: table([f"{rng.getrandbits(64):x}"] for _ in range(10)),
    "photographs": lambda n, rng: f"<img src=/i/{rng.getrandbits(64):x}.jpg>",
    "one word": lambda n, rng: f"<p>{prose(n, 1)}",
    "one word in a vast menu": lambda n, rng: f"<p>{prose(n, 1)}<p>" + prose("menu", 700).replace(" ", ","),
}


@pytest.mark.parametrize("dates", CALENDARS)
def test_an_empty_calendar_is_left_whatever_else_changes_on_it(dates):
    spent = {
        name: pages_read(lambda n, rng, extra=extra: f"{CALENDARS[dates](n)}<p>{extra(n, rng)}", 100)
        for name, extra in DECORATIONS.items()
    }
    assert [name for name, requests in spent.items() if requests == 100] == []


@pytest.mark.parametrize("kind", HONEST)
def test_pages_that_differ_in_little_are_read_whole(kind):
    assert pages_read(HONEST[kind], 366) == 366


@pytest.mark.parametrize("name", ["week", "draw", "calendar"])
def test_the_name_of_a_parameter_does_not_matter(name):
    url = f"http://a.test/?{name}={{}}"
    assert pages_read(HONEST["draws"], 300, url) == 300
    assert pages_read(lambda n, rng: CALENDARS["month names"](n), 300, url) < 50


def test_made_up_numbers_do_not_go_on_for_ever():
    traps, url, repeats = Traps(), "http://a.test/n", 0
    for n in range(40):
        repeats = traps.observe(url, FIGURES_DEPTH + n, repeats, read_markup(f"<p>{n * 37} visitors", url))
    assert traps.refusal(url, FIGURES_DEPTH + 40, repeats) == Reason.TRAP_REPEATS


def test_what_is_kept_of_a_site_stays_small():
    traps = Traps()
    assert traps.refusal("http://a.test/?a=1", 1, 1) is None
    assert traps.dump() == {}
    for n in range(500):
        url = f"http://a.test/{prose(n, 1)}?{prose(-n, 1)}=1"
        traps.note_request(url)
        traps.observe(url, 1, 0, read_markup(f"<p>{prose(n * (n % 2), 5)}", url))
    assert len(json.dumps(traps.dump())) < 3000

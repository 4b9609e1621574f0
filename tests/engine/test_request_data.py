"""A request of the user's, over a stop and a resume."""

import collections
import dataclasses
import datetime
import enum
import threading

import pytest
from scrapy import Request

from tests.engine.parts import HOME, WEB, own_items, seen, spider_with


@dataclasses.dataclass
class Dish:
    name: str


class Size(enum.IntEnum):
    LARGE = 3


class MarkedRequest(Request):
    attributes = (*Request.attributes, "mark")

    def __init__(self, *args, mark=None, **kwargs):
        super().__init__(*args, **kwargs)
        self.mark = mark


def yielding(kind=Request, **arguments):
    """A spider whose seed leads to one request, with `report` as its callback."""

    def parse_start_url(self, response):
        yield kind(HOME + "a", **{"callback": self.report} | arguments)

    def report(self, response, value=None):
        yield {"value": value, "request": response.request}

    return spider_with(rules=[], parse_start_url=parse_start_url, report=report)


def resumed(simulate, db, spider):
    simulate(WEB, db=db, spider=spider, max_pages=1)
    return own_items(simulate(WEB, db=db, spider=spider))


@pytest.mark.parametrize(
    "value",
    ["text", Dish("soup"), (1, 2), {1: 2}, b"\0", Size.LARGE, datetime.date(2027, 1, 1), collections.Counter("aab")],
    ids=repr,
)
def test_a_value_that_jobdir_can_resume_is_resumed(simulate, tmp_path, caplog, value):
    (item,) = resumed(simulate, str(tmp_path / "db"), yielding(cb_kwargs={"value": value}))
    assert repr(item["value"]) == repr(value)
    assert "WARNING" not in caplog.text


def test_a_requests_class_and_flags_are_resumed(simulate, db):
    (item,) = resumed(simulate, db, yielding(MarkedRequest, mark=7, flags=["mine"]))
    assert item["request"].mark == 7
    assert item["request"].flags == ["mine"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "POST", "body": "password=hush"}, "a body"),
        ({"headers": {"Authorization": "hush"}}, "credentials"),
        ({"callback": seen}, "a callback that is not a method"),
        ({"cb_kwargs": {"value": threading.Lock()}}, "cb_kwargs that cannot be stored"),
    ],
)
def test_a_request_that_cannot_be_resumed_says_so_when_it_is_yielded(simulate, tmp_path, caplog, arguments, cause):
    simulate(WEB, db=str(tmp_path / "db"), spider=yielding(**arguments), max_pages=1)
    (warning,) = (record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    assert cause in warning
    assert warning.endswith(HOME + "a")
    assert not any(b"hush" in path.read_bytes() for path in tmp_path.glob("db*") if path.is_file())


def test_cookies_that_would_not_be_sent_are_reported(simulate, caplog):
    simulate(WEB, spider=yielding(cookies={"user": "ann"}))
    assert "only if COOKIES_ENABLED" in caplog.text


def test_a_stored_callback_that_is_gone_is_reported(simulate, db, caplog):
    simulate(WEB, db=db, spider=yielding(), max_pages=1)
    assert simulate(WEB, db=db, spider=spider_with(rules=[])).pages() == []
    assert "the callback 'report', which the spider no longer has" in caplog.text


def test_our_own_spiders_unpickle_nothing(simulate, tmp_path, monkeypatch):
    spider = yielding(cb_kwargs={"value": Dish("soup")})
    spider.name = "links"
    simulate(WEB, db=str(tmp_path / "db"), spider=spider, max_pages=1)
    monkeypatch.setattr("pickle.loads", pytest.fail)
    assert simulate(WEB, db=str(tmp_path / "db")).pages() == []

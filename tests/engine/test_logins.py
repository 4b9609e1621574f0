"""Which requests are private."""

import pytest
from scrapy import Request
from scrapy.settings import Settings

from squicrawl.engine.logins import Logins

URL = "http://a.test/"
WITH_COOKIE = Request(URL, headers={"Cookie": "a=1"})


@pytest.mark.parametrize(
    ("arguments", "is_private"),
    [
        ({}, False),
        ({"headers": {"Referer": URL, "Proxy-Authorization": "Basic eDp5"}}, False),
        ({"method": "HEAD"}, True),
        ({"body": "q=1"}, True),
        ({"cookies": {"a": "1"}}, True),
        ({"headers": {"cookie": "a=1"}}, True),
        ({"headers": {"Authorization": "Basic eDp5"}}, True),
        ({"headers": {"X-API-Key": "hush"}}, True),
    ],
)
def test_a_body_or_a_login_makes_a_request_private(arguments, is_private):
    assert Logins(Settings()).note(Request(URL, **arguments)) is is_private


def test_a_sites_own_cookies_are_private_only_after_a_login_there():
    logins = Logins(Settings())
    logins.note(Request("http://b.test/login", method="POST", body="user=ann"))
    assert not logins.note(WITH_COOKIE, has_cookie_jar=True)
    logins.note(Request("http://www.a.test/login", method="POST", body="user=ann"))
    assert logins.note(WITH_COOKIE, has_cookie_jar=True)


def test_a_login_among_the_default_headers_makes_every_request_private():
    assert Logins(Settings({"DEFAULT_REQUEST_HEADERS": {"authorization": "hush"}})).note(Request(URL))

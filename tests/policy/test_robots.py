import pytest

from squicrawl.model.reasons import Reason
from squicrawl.policy.robots import DOWN_FOR, LIFETIME, MAX_TRIES, Robots, Verdict, robots_of

NOW = 1_000_000.0
URL = "http://a.test/no"


@pytest.mark.parametrize(
    ("url", "later", "verdict"),
    [
        (URL, 0, Verdict.FORBIDDEN),
        ("http://a.test/", 0, Verdict.ALLOWED),
        (URL, LIFETIME, Verdict.UNKNOWN),
        (URL, -60, Verdict.UNKNOWN),
    ],
)
def test_a_copy_holds_for_a_day_from_when_it_was_read(url, later, verdict):
    assert robots_of("disallow: /no", NOW).verdict(url, NOW + later) is verdict


def test_the_copy_of_a_site_with_one_request_a_run_outlasts_the_next_daily_run():
    assert robots_of("crawl-delay: 600", NOW).verdict(URL, NOW + 1.5 * LIFETIME) is Verdict.ALLOWED


def test_nothing_is_allowed_until_the_wait_that_the_server_asked_for_is_over():
    robots = Robots().put_off(Reason.of(503), 100, NOW)
    assert [robots.verdict(URL, NOW + later) for later in (99, 100)] == [Verdict.WAIT, Verdict.UNKNOWN]


def test_an_origin_is_given_up_after_its_tries_and_asked_again_later():
    robots = Robots(tries=MAX_TRIES).put_off(Reason.TIMEOUT, 0, NOW)
    assert robots.failure is Reason.TIMEOUT
    assert [robots.verdict(URL, NOW + later) for later in (0, DOWN_FOR)] == [Verdict.FAILED, Verdict.UNKNOWN]

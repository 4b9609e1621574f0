"""What the ends of requests say about their site."""

import pytest
from msgspec.structs import replace

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.pages import PageRecord
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.sites import SiteRecord, SiteState
from squicrawl.model.urls import site_id, target_of, twin_id
from squicrawl.policy.states import described, judged

UNTRIED = SiteRecord(site_id("a.test"), "a.test")
ALIVE = replace(UNTRIED, state=SiteState.ALIVE, url="http://a.test/", last_seen=DAY, title="A", feed="http://a.test/f")


def ended(path, ending, reason=None, **more):
    return Outcome(UrlRecord(0, UNTRIED.id, f"http://a.test{path}"), ending, reason, **more)


@pytest.mark.parametrize(
    ("site", "path", "reason", "day", "state"),
    [
        (UNTRIED, "/", Reason.TIMEOUT, 1, SiteState.DEAD),
        (UNTRIED, "/x", Reason.of(404), 1, SiteState.UNTRIED),
        (UNTRIED, "/", Reason.of(403), 1, SiteState.WALLED),
        (ALIVE, "/", Reason.REFUSED, 2, SiteState.DEAD),
        (ALIVE, "/x", Reason.REFUSED, 2, SiteState.ALIVE),
        (ALIVE, "/", Reason.of(503), 2, SiteState.ALIVE),
        (ALIVE, "/", Reason.of(503), 9, SiteState.DEAD),
        (ALIVE, "/", Reason.NOT_A_PAGE, 9, SiteState.ALIVE),
    ],
)
def test_the_state_after_a_failure(site, path, reason, day, state):
    assert judged(site, ended(path, Ending.FAILED, reason), day * DAY).state == state


@pytest.mark.parametrize(("path", "state"), [("/", SiteState.MOVED), ("/x", SiteState.ALIVE)])
def test_only_the_home_page_moves_a_site(path, state):
    away = ended(path, Ending.REDIRECTED, Reason.REDIRECT, targets=[target_of("http://b.test/")])
    assert judged(ALIVE, away, DAY).state == state


def test_a_private_url_never_becomes_the_sites_address():
    assert judged(UNTRIED, ended("/feed?key=1", Ending.FETCHED, is_private=True), DAY).url == "http://a.test/"


def test_a_refused_login_says_nothing_of_the_site():
    assert judged(ALIVE, ended("/", Ending.FAILED, Reason.of(401), is_private=True), DAY) == ALIVE


def page_at(url, **content):
    return PageRecord(twin_id(url), ALIVE.id, url, **content)


def test_an_inner_page_only_fills_gaps():
    site = described(ALIVE, page_at("http://a.test/x", title="X", feed="http://a.test/g", language="fi"))
    assert site.title == "A"
    assert site.feed == "http://a.test/f"
    assert site.language == "fi"


@pytest.mark.parametrize(("title", "feed"), [("A", "http://a.test/f"), ("Sold", None)])
def test_a_feed_from_an_inner_page_lasts_as_long_as_the_title(title, feed):
    assert described(ALIVE, page_at("https://www.a.test/", title=title)).feed == feed

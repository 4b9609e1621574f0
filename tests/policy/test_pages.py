"""The rules by which a request revises its page's record."""

import pytest
from msgspec.structs import replace

from squicrawl.model.outcome import Ending, Outcome, StoredItem
from squicrawl.model.pages import PageContent
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import target_of
from squicrawl.policy.pages import blank_record, revised

PAGE = target_of("http://a.test/post")
AWAY = target_of("http://b.test/")
URL = UrlRecord(PAGE.id, PAGE.site, PAGE.url)


def item(status, title=None):
    fields = {"indexed": status in (200, 304), "status": status, "title": title}
    return StoredItem(fields | {"error": None, "fetched_at": "", "depth": 0, "found_on": None})


def fetched(body=1, **content):
    content = PageContent(body, **{"links": [AWAY], "language": "en"} | content)
    return Outcome(URL, Ending.FETCHED, content=content, item=item(200, "Title"))


def failure(status):
    return Outcome(URL, Ending.FAILED, Reason.of(status), item=item(status))


def redirect(status, to=AWAY):
    return Outcome(URL, Ending.REDIRECTED, Reason.REDIRECT, targets=[to], item=item(status))


def record_after(*outcomes, days_apart=1):
    page = blank_record(outcomes[0], crawl=1)
    for number, outcome in enumerate(outcomes, 1):
        page = revised(page, outcome, number * days_apart * DAY)
    return page


@pytest.mark.parametrize("again", [fetched(), failure(500), Outcome(URL, Ending.UNCHANGED, item=item(304))])
def test_the_revision_stays_while_the_content_does(again):
    assert record_after(fetched(), again).revision == 1


def test_a_304_is_stored_as_the_200_that_it_stands_for():
    unchanged = Outcome(URL, Ending.UNCHANGED, item=item(304))
    assert record_after(fetched(), unchanged).status == 200


@pytest.mark.parametrize(
    "other", [fetched(2), fetched(is_noindex=True), fetched(links=[]), failure(404), redirect(302)]
)
def test_the_revision_rises_with_any_change_of_the_content(other):
    assert record_after(fetched(), other).revision == 2


@pytest.mark.parametrize(("outcome", "is_kept"), [(redirect(301), False), (redirect(302), True), (failure(503), True)])
def test_only_lasting_answers_withdraw_the_text(outcome, is_kept):
    assert record_after(fetched(), outcome).may_keep_text is is_kept


@pytest.mark.parametrize("trouble", [redirect(302), failure(503)])
def test_a_month_of_trouble_withdraws_the_text(trouble):
    assert not record_after(fetched(), trouble, trouble, days_apart=31).may_keep_text


def test_one_failure_long_after_the_last_reading_keeps_the_links():
    assert record_after(fetched(), failure(503), days_apart=200).links == {AWAY.id: AWAY.site}


def test_what_a_reading_leaves_out_is_kept():
    page = record_after(fetched(), fetched(links=None, language=None))
    assert page.links == {AWAY.id: AWAY.site}
    assert page.language == "en"


def test_a_redirect_to_a_twin_and_a_private_answer_have_records_of_their_own():
    to_twin = redirect(301, target_of("https://www.a.test/post"))
    private = replace(fetched(), is_private=True)
    ids = [
        blank_record(outcome, crawl).id for outcome, crawl in [(fetched(), 1), (to_twin, 1), (private, 1), (private, 2)]
    ]
    assert ids[0] == PAGE.id
    assert len(set(ids)) == 4

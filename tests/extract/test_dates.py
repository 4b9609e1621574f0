import pytest

from squicrawl.extract.dates import parse_date


@pytest.mark.parametrize(
    "text",
    [
        "Tue, 05 Mar 2030 22:15:00 +0100",
        "Tue, 05 Mar 2030 16:15:00 EST",
        "Tue, 05 Mar 2030 22:15:00 CET",
        "Tue, 05 Mar 2030 23:15:00 +02:00",
        "Tue, 05 Mar 30 21:15 GMT",
        "Tue, Mar 05 2030 09:15:00 PM",
        "Tue Mar 05 2030 23:15:00 GMT+0200",
        "Tuesday, March 5th, 2030 at 9:15pm",
        "Di, 05 Mär 2030 22:15:00 +0100",
        "mar., 05 mars 2030 21:15:00 +0000",
        "2030-03-05 21:15:00 UTC",
        "2030-03-05T16:15:00.5-05:00",
        "2030/03/05 21:15",
        "\n 2030-03-05t21:15:00z\n",
    ],
)
def test_one_moment_in_many_spellings(text):
    assert parse_date(text) == "2030-03-05T21:15:00Z"


@pytest.mark.parametrize(("text", "day"), [("2030", "01-01"), ("2030-03", "03-01"), ("25.03.2030", "03-25")])
def test_a_date_without_a_time_is_its_start(text, day):
    assert parse_date(text) == f"2030-{day}T00:00:00Z"


@pytest.mark.parametrize(
    "text",
    [
        *("01 Jan 0001", "Mon, 01 Jan 0001 00:00:00 +0000", "0001-01-01T00:00:00Z", "Wed, 30 Nov -0001 00:00:00 +0000"),
        *("Thu, 01 Jan 1970 00:00:00 GMT", "", "soon", "01/02/2030", "March 5", "09:15", "30 Feb 2030", "9" * 50),
        *("9999-12-31T23:59:59-05:00", "Tue, 05 Mar 2030 21:15:00 +9999"),
    ],
)
def test_no_date_is_made_up(text):
    assert parse_date(text) is None

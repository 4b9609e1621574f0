import pytest

from squicrawl.extract.html import read_markup
from squicrawl.lists import read_list
from squicrawl.policy.challenges import MAX_LINKS, MAX_WORDS, is_challenge

MARK = f"<!-- {min(read_list('challenges'))} -->"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"{MARK}<p>One moment", True),
        ("<p>One moment <div class=captcha></div>", False),
        (f"{MARK}<p>{'word ' * (MAX_WORDS + 1)}", False),
        (MARK + "".join(f"<a href=/{n}>More</a>" for n in range(MAX_LINKS + 1)), False),
    ],
    ids=["a mark on a bare page", "a captcha alone", "a page of prose", "a page of links"],
)
def test_a_challenge_has_a_mark_and_little_else(markup, expected):
    assert is_challenge(read_markup(markup, "http://a.test/"), markup.encode()) == expected

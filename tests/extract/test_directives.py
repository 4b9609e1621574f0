import pytest

from squicrawl.extract.directives import directives_for
from squicrawl.extract.html import read_markup


@pytest.mark.parametrize(
    ("markup", "header", "obeyed"),
    [
        ("<meta name=Robots content='NOINDEX, follow'>", "", {"noindex"}),
        ("<meta name=squicrawl content=none>", "", {"noindex", "nofollow"}),
        ("<meta name=other content=noindex>", "", set()),
        ("<meta name=robots content='max-image-preview: none'>", "", set()),
        ("", "nofollow", {"nofollow"}),
        ("", "other: noindex, nofollow", set()),
        ("", "other: nofollow, squicrawl: noindex", {"noindex"}),
        ("", "unavailable_after: 2030-01-01, noindex", {"noindex"}),
    ],
)
def test_only_what_is_addressed_to_us_is_obeyed(markup, header, obeyed):
    metas = read_markup(markup, "http://a.test/").directives
    assert directives_for(["squicrawl"], metas, [header.encode()]) & {"noindex", "nofollow"} == obeyed

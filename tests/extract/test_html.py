import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.http import HtmlResponse

from squicrawl.extract.html import MAX_LINKS, Html
from squicrawl.linkextractor import LinkExtractor
from squicrawl.model.urls import target_of


def links(body, **filters):
    return [link.url for link in LinkExtractor(**filters).extract_links(HtmlResponse("http://a.test/d/p?q", body=body))]


def test_bad_links_cost_no_good_one():
    body = b'<a href=""><a href="http://[oops/"><a href="mailto:a@b.test"><a href="javascript:x()"><a><a href=good>'
    assert links(body) == ["http://a.test/d/good"]


def test_frames_refresh_and_base():
    body = b"""<base href="/b/"><meta http-equiv=Refresh content="0; URL='r'"><iframe src=f></iframe>
        <map><area href=m></map>
        <script>"<a href=no>"</script><!-- <a href=no> --><template><a href=no></a></template>"""
    assert links(body) == ["http://a.test/b/r", "http://a.test/b/f", "http://a.test/b/m"]
    assert links(b"<frameset><frame src=f></frameset>", deny="nothing") == ["http://a.test/d/f"]


def test_a_query_is_sent_in_the_pages_encoding():
    assert links('<meta charset=windows-1251><a href="/я?я">'.encode("cp1251")) == ["http://a.test/%D1%8F?%FF"]


@given(st.lists(st.sampled_from([*"/\\?#.: a\t", "http:", "https:", "..", "//"]), min_size=1, max_size=7).map("".join))
def test_the_cache_never_changes_where_a_link_leads(href):
    for base in ("http://a.test/d/p?q=/x", "https://b.test/e"):
        assert list(Html(f'<a href="{href}">', base).links) == [target for target in [target_of(href, base)] if target]


def test_visible_text():
    page = Html(
        "<title>T</title><nav>Menu<aside>Side</aside></nav><h1><b>O</b>tters</h1>swim<p>fast<br>now<p hidden>no</p>"
        "<style>no</style><script>no</script><a href=1>x</a><a href=2>y</a>",
        "http://a.test/",
    )
    assert page.blocks == (["Otters", "swim", "fast", "now", "x y"], ["Menu", "Side"])


@pytest.mark.parametrize(
    ("body", "is_shell"),
    [
        ("<div id=app></div><script src=a.js></script><noscript>You need to enable JavaScript.</noscript>", True),
        ("<p>Short, but all there.</p>", False),
        ('<script type="application/ld+json">{}</script>', False),
        ("<script src=a.js></script><p>" + "word " * 40, False),
        ("<script src=a.js></script><p>" + "日本語の文章" * 40, False),
    ],
)
def test_shells(body, is_shell):
    assert Html(body, "http://a.test/").is_shell == is_shell


@pytest.mark.parametrize("piece", ["<div>", "<p><b id={}>x</p>", "<a href=/{}>"])
def test_hostile_markup_is_bounded(piece):
    page = Html("<a href=/first></a>" + "".join(map(piece.format, range(300_000))), "http://a.test/")
    assert next(iter(page.links)).url == "http://a.test/first" and len(page.links) <= MAX_LINKS

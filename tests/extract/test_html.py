import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.http import HtmlResponse

from squicrawl.extract.document import document_of
from squicrawl.extract.hrefs import MAX_LINKS
from squicrawl.extract.html import Extras, read_markup
from squicrawl.extract.source import MAX_NESTING_TAGS, MAX_TAGS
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


@given(st.lists(st.sampled_from([*"/\\?#.: aя\t", "http:", "https:", "..", "//"]), min_size=1, max_size=7).map("".join))
def test_the_cache_never_changes_where_a_link_leads(href):
    for base in ("http://a.test/d/p?q=/x", "https://b.test/e"):
        assert list(read_markup(f'<a href="{href}">', base).links) == [
            target for target in [target_of(href, base)] if target
        ]


def page_of(markup):
    return read_markup(markup, "http://a.test/")


def paths(targets):
    return [target.url.removeprefix("http://a.test") for target in targets]


def test_xhtml_keeps_its_links_after_an_empty_script():
    assert links(b'<html><head><script src="a.js"/></head><body><a href="/x">x</a>') == ["http://a.test/x"]


def test_a_refresh_header_is_a_link_and_a_response_is_read_once():
    response = HtmlResponse("http://a.test/d/", body=b'<base href="/b/">', headers={"Refresh": "0; url=in/"})
    assert paths(document_of(response).links) == ["/d/in/"]
    assert document_of(response) is document_of(response)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "shift_jis", "iso-2022-jp"])
def test_a_page_is_read_in_its_encoding(encoding):
    body, headers = (
        "<title>日本</title><p>東京<p>大阪".encode(encoding),
        {"Content-Type": f"text/html;charset={encoding}"},
    )
    page = document_of(HtmlResponse("http://a.test/", body=body, headers=headers))
    assert page.title == "日本"
    assert page.raw_text == "東京\n大阪"


def test_the_encoding_that_a_download_handler_gives_wins():
    response = HtmlResponse("http://a.test/", body="<meta charset=koi8-r><title>Выдра</title>", encoding="utf-8")
    assert document_of(response).title == "Выдра"


def test_title_description_and_directives():
    page = page_of(
        "<svg><title>Icon</title></svg><title> Cafe\u0301\n menu </title><meta name=empty><meta content=nameless>"
        '<meta name=ROBOTS content=noindex><meta name=Description content="Write to  ann@b.test">'
    )
    assert page.title == "Café menu"
    assert page.description == "Write to …"
    assert page.directives == (("robots", "noindex"),)
    assert page_of("<p>").title is None
    assert page_of("<p>").description is None


def test_a_place_is_unfollowed_only_if_every_link_to_it_says_so():
    page = page_of("<a rel=nofollow href=/a></a><a href=a#top></a><a rel='ugc,NOFOLLOW' href=/b></a><a href=/c></a>")
    assert paths(page.links) == ["/a", "/c", "/b"]
    assert paths(page.unfollowed) == ["/b"]


def test_anchors():
    page = page_of(
        "<main><a href=/a>/a</a><a name=n>no</a><nav><a href=/b#x>Old <b>friends</b></a></nav></main>"
        "<a href=/b>Again</a><a href=/c><img></a><iframe src=/d></iframe>"
    )
    assert page.link_texts == ("/a", "Old friends", "", "")
    assert page.link_landmarks == ("main", "nav", "", "")


def test_declared_feeds_come_best_first():
    page = page_of(
        "<link href rel=alternate type=application/rss+xml><link rel=alternate hreflang=de href=/de>"
        "<link rel=alternate type=application/rss+xml href=/comments/feed>"
        "<link rel=alternate type=application/json href=/api><link rel=Alternate type=application/atom+xml href=/atom>"
    )
    assert paths(page.feeds) == ["/atom", "/comments/feed"]


def test_links_that_look_like_the_sites_feed():
    page = page_of(
        "<a href=http://feeds.relay.test/a>RSS</a><a href=/feeding>Birds</a><a href=http://friend.test/feed>RSS</a>"
        "<a href=/blog/index.xml><img></a><a href=/latest>[Atom]</a>"
    )
    assert paths(page.feed_links) == ["/blog/index.xml", "/latest", "http://feeds.relay.test/a"]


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
    assert read_markup(body, "http://a.test/").is_shell == is_shell


def test_a_page_of_many_tags_keeps_its_links_and_text():
    page = page_of("<title>T</title>" + "<div>" * MAX_NESTING_TAGS + "<p>One<p>T<q>wo</q> <a href=/x>three</a>")
    assert page.title == "T"
    assert page.visible_text == "One\nTwo three"
    assert paths(page.links) == ["/x"]
    assert page.link_texts == ("three",)


def test_the_limits_of_a_page():
    assert len(page_of("".join(f"<a href=/{n}>" for n in range(MAX_LINKS + 1))).links) == MAX_LINKS
    assert paths(page_of("<a href=/first>" + "<br>" * (MAX_TAGS - 1) + "<a href=/late>").links) == ["/first"]
    assert paths(page_of(f"<base href=/{'b' * 4096}/><a href=x>").links) == ["/x"]
    assert paths(page_of(f"<a href=//{'я' * 300}.test/><a href=data:{'x' * 5_000_000}><a href=x>").links) == ["/x"]
    assert 100 < len(page_of("".join(f"<a href=/{n}?{'a&' * 1000}>" for n in range(1000))).links) < 1000


def test_the_pages_for_readers_that_a_head_names_come_after_those_of_the_body():
    page = page_of(
        "<link rel=next href=/2><link rel='alternate' hreflang=de href=/de><link rel=author href=/me>"
        "<link rel=prev href=/body><a href=/body>Back</a>"
    )
    assert paths(page.links) == ["/body", "/2", "/de", "/me"]
    assert page.link_landmarks == ("", "link", "link", "link")


@pytest.mark.parametrize(
    "attributes",
    [
        "rel=stylesheet href=/a",
        "rel='alternate stylesheet' href=/a",
        "rel=alternate type=application/json href=/wp-json/posts/1",
        "rel=alternate type=application/rss+xml href=/feed",
        "rel=alternate href=/index.xml",
        "rel=search type=application/opensearchdescription+xml href=/a",
        "rel=author href=/humans.txt",
        "rel=preconnect href=//cdn.test",
        "rel=pingback href=/xmlrpc.php",
    ],
)
def test_a_machine_format_that_a_head_names_is_no_link(attributes):
    assert page_of(f"<link {attributes}>").links == ()


def test_a_shell_is_one_whatever_its_head_names():
    assert page_of("".join(f"<link rel=alternate href=/{n}>" for n in range(9)) + "<script src=a.js></script>").is_shell


@pytest.mark.parametrize("address", ["ann@b.test", "ann%40b.test"])
def test_a_feed_whose_url_holds_an_email_address_is_left_out(address):
    page = page_of(f"<link rel=alternate type=application/rss+xml href=/f?u={address}><a href=/f?u={address}>RSS</a>")
    assert [*page.feeds, *page.feed_links] == []


@pytest.mark.parametrize(
    ("hrefs", "canonical"),
    [(["/p?utm_source=x#top"], "http://a.test/p"), (["/p", "p"], "http://a.test/p"), (["/p", "/q"], None), ([], None)],
)
def test_the_canonical_url(hrefs, canonical):
    markup = "".join(f'<link rel=canonical href="{href}">' for href in hrefs)
    assert read_markup(markup, "http://a.test/", Extras.MAIN_TEXT).text.canonical == canonical


def test_text_is_read_only_on_request():
    page = read_markup("<p>Otters", "http://a.test/", Extras.NONE)
    assert page.text is None
    assert page.visible_text == ""


def test_a_url_with_no_path_is_a_base_too():
    assert paths(read_markup("<a href=x>", "http://a.test").links) == ["/x"]

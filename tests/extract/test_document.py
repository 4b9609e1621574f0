from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squicrawl.extract.document import read_document
from squicrawl.extract.markup import Unreadable
from squicrawl.extract.robots import Rules, lines_for
from squicrawl.extract.sitemap import MAX_ENTRIES


def read(text):
    return read_document(text, "http://a.test/feeds/all", "text/html")


def test_atom_links_resolve_by_xml_base_then_the_url():
    feed = read(
        """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/blog/"><link rel="prev-archive" href="2025"/>
        <entry xml:base="2026/"><link rel="edit" href="e"/><link href="one#part"/>
        <title type="html">A &lt;b&gt;B</title>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"
        ><iframe src="v"/><p>Hi</p><a href="x">there</a></div></content>
        <source><title>Not this</title></source></entry></feed>"""
    )
    (entry,) = feed.entries
    assert entry.url == "http://a.test/blog/2026/one#part"
    assert entry.title == "A B"
    assert entry.text.split() == ["Hi", "there"]
    assert feed.prev_archive == "http://a.test/blog/2025"
    assert entry.links[-1].url == "http://a.test/blog/2026/x"


def test_rss_guids_are_links_unless_they_say_otherwise():
    feed = read(
        """<rss><channel><atom:link rel="next" href="?p=2"/><item><guid>http://a.test/1</guid></item>
        <item><guid isPermaLink="false">http://a.test/2</guid></item><item><guid>three</guid></item></channel></rss>"""
    )
    assert [entry.url for entry in feed.entries] == ["http://a.test/1"]
    assert feed.next == "http://a.test/feeds/all?p=2"


def test_one_flaw_costs_no_later_ampersand():
    urls = "".join(f"<url><loc>http://a.test/?a{between}b</loc></url>" for between in ("&", "&amp;", "&nbsp;&#0;\x0b"))
    sitemap = read(f'\n\n<?xml version="1.0"?><urlset>{urls}<url><loc><![CDATA[http://a.test/?c&amp;d]]></loc>')
    assert [url[15:] for url, _ in sitemap.entries] == ["a&b", "a&b", "a\xa0b", "c&amp;d"]


def test_a_sitemap_is_cut_at_its_limit():
    sitemap = read("<urlset>" + "<url><loc>http://a.test/</loc></url>" * (MAX_ENTRIES + 1))
    assert len(sitemap.entries) == MAX_ENTRIES
    assert sitemap.is_cut


@pytest.mark.parametrize("root", ["rss", "urlset", "opml"])
def test_entities_are_refused(root):
    with pytest.raises(Unreadable, match="XML entities"):
        read(f'<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><{root}>&b;</{root}>')


@pytest.mark.parametrize("flaw", ["<br>", "</div>", "<![CDATA[", "<!--", "<a href=x>", "</urlset>"])
def test_a_flaw_in_a_sitemap_costs_no_other_address(flaw):
    urls = [f"<url><loc>http://a.test/{n}?a&amp;b</loc><lastmod>2026</lastmod></url>" for n in range(3)]
    urls[0] = urls[0].replace("</url>", f"{flaw}</url>")
    sitemap = read(f"<urlset>{''.join(urls)}<url><loc>http://a.te")
    assert sitemap.entries == [(f"http://a.test/{n}?a&b", "2026-01-01T00:00:00Z") for n in range(3)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [("feed://a.test/f", "http://a.test/f"), ("FEED:https://a.test/f", "https://a.test/f"), ("/feed:x", "/feed:x")],
)
def test_a_list_may_name_a_feed_by_its_own_scheme(written, meant):
    assert read(f'<opml><outline xmlUrl="{written}"/></opml>').outlines[0].feed == meant


PIECES = [
    *"<>&\"'[]{}:,\0",
    "<item>",
    "</item>",
    "<link>",
    "</link>",
    "<url>",
    "<loc>",
    "<a:b>",
    "&#xD800;",
    "<!--",
    "http://x/",
    '"items"',
    "<?x?>",
    "<outline url=",
]


@given(st.sampled_from(["<rss>", "<feed>", "<urlset>", "<opml>", '{"version":']), st.lists(st.sampled_from(PIECES)))
def test_any_document_is_read_or_refused(start, pieces):
    with suppress(Unreadable):
        assert read(start + "".join(pieces)) is not None or start.startswith("{")


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("User-agent: squi\nDisallow: /", True),
        ("User-agent: *\nDisallow: /\nUser-agent: SquiCrawl/2\nDisallow:", True),
        ("User-agent: squicrawl\nAllow: /z\n\nUser-agent: b\nUser-agent: squicrawl\nDisallow: /*.html$", False),
        ("\ufeffuser-agent: *\rdisallow: /a # me@example.org\rallow: /a.h", True),
        ("User-agent: *\nDisallow: /%61", False),
    ],
)
def test_robots_groups(text, allowed):
    lines = lines_for(text.encode(), ["squicrawl"])
    assert Rules(lines).allow("http://a.test/a.html") == allowed
    assert "@" not in lines

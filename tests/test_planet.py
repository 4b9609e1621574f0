import io

import feedparser
from parsel import Selector

from squicrawl.web.planet import planet_atom, planet_page

MARKUP = '<script>alert("&amp;")</script>'


def entry(number, **fields):
    return {
        "id": number,
        "url": f"http://a.test/{number}?a&b",
        "feed": "http://a.test/feed",
        "feed_title": "Ann's blog",
        "home": "http://a.test/blog/",
        "title": f"Post {number}",
        "author": "Ann",
        "summary": "Words",
        "date": f"2030-03-0{number}T09:15:00Z",
        "first_seen": "2030-03-09T00:00:00Z",
    } | fields


BARE = entry(1, **dict.fromkeys(["feed_title", "home", "title", "author", "summary", "date"]))
ENTRIES = [entry(3), entry(2, title=MARKUP, summary=f"{MARKUP}\x0b", author=MARKUP, feed_title=MARKUP), BARE]


def parsed(entries):
    feed = feedparser.parse(io.BytesIO(planet_atom(entries, "Bakers").encode()))
    assert not feed.bozo and feed.version == "atom10" and feed.feed.id and feed.feed.updated_parsed
    return feed.entries


def test_feedparser_reads_the_atom_as_it_was_meant():
    plain, odd, bare = parsed(ENTRIES)
    assert (plain.title, plain.link, plain.author, plain.summary) == ("Post 3", "http://a.test/3?a&b", "Ann", "Words")
    assert (plain.published, plain.source.title) == ("2030-03-03T09:15:00Z", "Ann's blog")
    assert odd.title == odd.summary == MARKUP and odd.summary_detail.type == "text/plain"
    assert (bare.title, bare.author, bare.updated) == ("a.test", "a.test", "2030-03-09T00:00:00Z")
    assert parsed([]) == []


def test_an_entry_keeps_its_id_when_it_moves_or_shares_a_link():
    first, moved, twin = parsed([entry(1), entry(1, url="http://b.test/1", feed="http://b.test/"), entry(1, id=2)])
    assert first.id == moved.id != twin.id


def test_the_page_holds_text_as_text_and_loads_nothing():
    page = Selector(planet_page([*ENTRIES, entry(1, url="javascript:x", date=None)], MARKUP, "planet.atom"))
    assert page.css("h3").xpath("string()").getall() == ["Post 3", MARKUP, "Post 1"]
    assert page.xpath("normalize-space(//article)").get() == "Ann's blog Ann 09:15 UTC Post 3 Words"
    assert page.css("section h2 b::text").getall() == ["3 March", "2 March", "Undated"]
    assert not page.css("script, [src], [href^=javascript]") and page.css("h1::text").get() == MARKUP
    assert page.css('a[href="http://a.test/1?a&b"]') and page.css('link[rel=alternate][href="planet.atom"]')

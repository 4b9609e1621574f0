import pytest
from lxml import etree

from squicrawl.model.errors import BadArgument
from tests.blogs import DailyRuns, post, rss
from tests.loopback import Reply

MARKUP = "&lt;script&gt;alert(1)&lt;/script&gt;"


def test_feedparser_reads_back_the_posts_of_the_front_page(read, publish):
    whole = post("Whole", 2, '<p>An <a href="/otter">otter</a>', link="/a|b?c&d")
    read({"a.test": rss(whole, post(MARKUP, 1, link="/odd"))}, text="1")
    feed = publish().feed
    assert not feed.bozo
    assert feed.version == "atom10"
    assert [entry.title for entry in feed.entries] == ["Whole", "<script>alert(1)</script>"]
    assert feed.entries[0].link == "http://a.test/a%7Cb?c&d"
    assert feed.entries[0].content[0].value == '<p>An <a href="http://a.test/otter">otter</a></p>'


def test_an_edit_reaches_subscribers_and_the_post_keeps_its_place(read, publish):
    seen = []
    for text in ("First", "First", "<b>First</b>"):
        read({"a.test": rss(post("New", 2), post("Old", 1, text), f"<title>{len(seen)}</title>")}, text="1")
        seen.append(publish().feed.entries[1])
    before, untouched, edited = seen
    assert untouched.updated == before.updated
    assert edited.updated > "2027"
    assert edited.id == before.id
    assert edited.published == before.published


def test_a_post_with_no_date_is_placed_as_on_the_page(read, publish):
    read({"a.test": rss(post("Ageless"), post("Dated", 1))})
    read({"a.test": rss(post("Fresh"), post("Ageless"), post("Dated", 1))})
    site = publish()
    by_time = sorted(site.feed.entries, key=lambda entry: entry.updated_parsed, reverse=True)
    assert site.titles() == ["Fresh", "Dated", "Ageless"]
    assert [entry.title for entry in by_time] == site.titles()


def test_each_planet_has_a_lasting_id_of_its_own(read, publish, simulate, clock, tmp_path):
    other = DailyRuns(simulate, clock, str(tmp_path / "other.db"))
    for runs in (read, other):
        runs({"a.test": rss(post("One", 1))})
    first_id = publish().feed.feed.id
    read({"a.test": rss(post("Two", 2))})
    assert publish(title="Renamed").feed.feed.id == first_id
    assert publish(db=other.db).feed.feed.id != first_id


def test_the_feed_has_what_the_standard_and_its_validator_ask(read, publish):
    read({"a.test": rss(post("One", 1), post("Two", 1), post("", 1, "Words", "/3"))})
    root = etree.fromstring(publish(url="https://p.test/planet").files["index.atom"].encode())
    links = {link.get("rel"): link.get("href") for link in root.findall("{*}link")}
    assert links == {"self": "https://p.test/planet/index.atom", "alternate": "https://p.test/planet/"}
    assert len({time.text for time in root.findall("{*}entry/{*}updated")}) == 3
    assert {title.text for title in root.findall("{*}entry/{*}title")} == {"One", "Two", "Words"}
    for part in ("id", "title", "updated"):
        assert len(root.findall(f"{{*}}entry/{{*}}source/{{*}}{part}")) == 3


def test_a_url_that_is_none_is_refused(read, publish):
    read({"a.test": rss()})
    with pytest.raises(BadArgument, match="--url needs"):
        publish(url="planet/")


def test_each_author_is_named(read, publish):
    authors = "<author><name>Smith, Ann</name></author><author><name>Bob</name></author>"
    read({"a.test": Reply(f'<feed><entry><link href="/1"/>{authors}</entry></feed>', type="text/xml")})
    site = publish()
    assert [author.name for author in site.feed.entries[0].authors] == ["Smith, Ann", "Bob"]
    assert site.page().css(".byline bdi::text").get() == "Smith, Ann, Bob"

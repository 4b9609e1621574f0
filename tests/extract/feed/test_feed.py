import io
import json
import random
import time
from xml.sax.saxutils import escape

import feedparser
import pytest

from squicrawl.extract.feed import read_json_feed, read_xml_feed
from squicrawl.extract.markup import is_mostly_utf8

URL = "http://a.test/feed"
NAMESPACES = (
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/" '
    'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
)
FRAMES = {
    "rss": f'<rss version="2.0" {NAMESPACES}><channel><title>Blog</title>{{}}</channel></rss>',
    "rdf": f'<rdf:RDF xmlns="http://purl.org/rss/1.0/" {NAMESPACES}><channel><title>Blog</title></channel>'
    "{}</rdf:RDF>",
    "atom": '<feed xmlns="http://www.w3.org/2005/Atom"><title>Blog</title>{}</feed>',
}
FLAWS = [
    *("<br>", "</div>", "<p>", "</p></p>", "<img src=a.png>", '<a href="x>', "<b><i></b></i>", "<o:p>", "<?php "),
    *("&", "&nbsp;", "&bogus;", "&#0;", "&#xD800;", "\x0b", "1 < 2", "<3", "]]>", "<![CDATA[", "<!--", "<!x>"),
    *("<item> is a tag", "</item> ends it", "</channel>", "</feed>"),
]


def rss(items, head=""):
    return read_xml_feed(FRAMES["rss"].format(head + "".join(f"<item>{item}</item>" for item in items)), URL)


def generated(rng, kind, flaw=""):
    """A feed whose fields come in any order, with the flaw in the text of some entries."""
    entries = []
    for n in range(rng.randint(1, 5)):
        link, guid = escape(f"http://a.test/{n}?é=1&copy={n}"), escape(rng.choice([f"urn:{n}", f"a&b {n}"]))
        title, day = escape(rng.choice(["Fish & chips", "Ünï", "1 < 2", "It's"])), f"2030-03-0{n + 1}T09:15:00Z"
        text = f"first {flaw if n == 0 or rng.random() < 0.3 else ''} last"
        fields = [f"<title>{title}</title>"]
        if kind == "atom":
            fields += [f'<link href="{link}"/>', f"<id>{guid}</id>", f"<published>{day}</published>"]
            fields += [f'<content type="html">{text}</content>', "<author><name>Ann</name></author>"]
        else:
            fields += [f"<link>{link}</link>", f"<description>{text}</description>", "<dc:creator>Ann</dc:creator>"]
            fields += [f"<dc:date>{day}</dc:date>" if kind == "rdf" else f"<pubDate>{day}</pubDate>"]
            fields += [f'<guid isPermaLink="false">{guid}</guid>'] * (kind == "rss" and rng.random() < 0.5)
        fields += ["<category><![CDATA[a]]></category><!-- b -->"] * rng.randint(0, 1)
        rng.shuffle(fields)
        tag = "entry" if kind == "atom" else "item"
        about = f' rdf:about="urn:about:{n}"' if kind == "rdf" else ""
        entries.append(f"<{tag}{about}>{rng.choice(['', chr(10)]).join(fields)}</{tag}>")
    return FRAMES[kind].format("\n".join(entries))


def facts(feed):
    return [(entry.guid, entry.url, entry.title, entry.published, entry.author) for entry in feed.entries]


def by_feedparser(text):
    return feedparser.parse(io.BytesIO(text.encode()), sanitize_html=False).entries


@pytest.mark.parametrize("kind", FRAMES)
def test_sound_feeds_are_read_as_feedparser_reads_them(kind):
    for seed in range(20):
        text = generated(random.Random(seed), kind)
        expected = [
            (
                entry.link.replace("é", "%C3%A9"),
                entry.title,
                time.strftime("%Y-%m-%dT%H:%M:%SZ", entry.get("published_parsed") or entry.updated_parsed),
                entry.author,
            )
            for entry in by_feedparser(text)
        ]
        assert [fact[1:] for fact in facts(read_xml_feed(text, URL))] == expected


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_in_the_text_changes_no_entry(flaw):
    for kind in FRAMES:
        for seed in range(4):
            sound, damaged = (read_xml_feed(generated(random.Random(seed), kind, it), URL) for it in ("", flaw))
            assert facts(damaged) == facts(sound)
            assert damaged.title == "Blog"
            assert all(entry.text.startswith("first") for entry in damaged.entries)


@pytest.mark.parametrize("kind", FRAMES)
def test_damage_anywhere_loses_no_entry_that_feedparser_finds_without_a_word(kind):
    for seed in range(100):
        rng = random.Random(seed)
        text = generated(rng, kind)
        at = rng.randrange(text.index("</title>"), len(text))
        text = text[:at] + rng.choice([rng.choice(FLAWS) + text[at:], text[at + rng.randint(1, 12) :], ""])
        feed = read_xml_feed(text, URL)
        parsed = by_feedparser(text.replace("&#xD800;", ""))  # on which it raises
        found = [entry for entry in parsed if entry.get("link", "").startswith("http://a.test/")]
        assert len(feed.entries) >= len(found) or feed.error, text


def test_an_undeclared_prefix_costs_nothing_in_a_long_feed():
    feed = rss(f"<link>/{n}</link><x:y>{'z' * 1000}</x:y>" for n in range(200))
    assert len(feed.entries) == 200
    assert feed.error is None


def test_damaged_entries_beyond_a_limit_are_only_counted(monkeypatch):
    monkeypatch.setattr("squicrawl.extract.feed.salvage.MAX_DAMAGED", 2)
    feed = rss([*(f"<link>/{n}</link><br>" for n in range(5)), "<link>/sound</link>"])
    assert len(feed.entries) == 3
    assert feed.error == "entries too damaged to read: 3"


def test_an_entry_that_is_never_closed_ends_at_the_next():
    items = "".join(f"<item><link>/{n}</link><description>a<br>b</description>" for n in range(3))
    feed = read_xml_feed(FRAMES["rss"].format(items), URL)
    assert [(entry.url[-1], entry.text.split()) for entry in feed.entries] == [(n, ["a", "b"]) for n in "012"]


def test_a_damaged_feed_keeps_its_base_and_its_older_pages():
    feed = read_xml_feed(
        '<feed xml:base="/b/"><entry xml:base="c/"><link href="1"/><content>a<br></content></entry>'
        '<entry><link href="2"/></entry><link rel="next" href="old"/><author><name>Ann</name></author></feed>',
        URL,
    )
    assert [(entry.url[13:], entry.author) for entry in feed.entries] == [("/b/c/1", "Ann"), ("/b/2", "Ann")]
    assert feed.next == "http://a.test/b/old"
    assert feed.error is None


@pytest.mark.parametrize(("rest", "count"), [("<link>/2</link><guid>tw", 1), ("<link>/2</link><guid>2</guid><t", 2)])
def test_a_cut_feed_says_so_and_is_not_complete(rest, count):
    complete = '<complete xmlns="http://purl.org/syndication/history/1.0"/>'
    feed = read_xml_feed(f"<rss><channel>{complete}<item><link>/1</link></item><item>{rest}", URL)
    assert len(feed.entries) == count
    assert feed.error == "cut short"
    assert feed.complete is False


def test_a_feed_says_what_it_could_not_read():
    feed = rss(["<title>No link</title>", "", "<link>/1</link><pubDate>soon</pubDate>"])
    assert feed.error == "entries with no link: 1; unreadable dates: 1"
    assert rss(["<link>/1</link><pubDate>01 Jan 0001</pubDate>"]).error is None


def test_an_episode_is_known_by_its_file():
    file = '<enclosure url="/1.mp3"/>'
    feed = rss([file, f"<title>One</title>{file}", f"<link>/1</link>{file}", f"<description>Hi</description>{file}"])
    found = [(entry.url[13:], entry.is_episode) for entry in feed.entries]
    assert found == [("/1.mp3", True), ("/1.mp3", True), ("/1", False)]
    assert feed.error == "entries with no link: 1"


@pytest.mark.parametrize(
    ("element", "title"),
    [
        ("<title>baker&amp;#39;s</title>", "baker's"),
        ("<title><![CDATA[R&amp;D at <em>AT&T</em>?a&copy=1]]></title>", "R&D at AT&T?a&copy=1"),
        ("<title>The &lt;div&gt; tag</title>", "The <div> tag"),
        ('<title type="text">Write &amp;amp;</title>', "Write &amp;"),
    ],
)
def test_titles_are_plain_text(element, title):
    assert rss([f"<link>/1</link>{element}"]).entries[0].title == title


@pytest.mark.parametrize("namespace", ["http://search.yahoo.com/mrss/", "http://www.rssboard.org/media-rss", "urn:x"])
def test_a_media_file_does_not_hide_the_text(namespace):
    media = f'<m:content xmlns:m="{namespace}" url="/1.jpg">\n<m:credit>Bo</m:credit></m:content>'
    assert rss([f"<link>/1</link>{media}<description>Words</description>"]).entries[0].text == "Words"


def test_text_may_be_only_in_a_media_group():
    group = "<media:group><media:title>Film</media:title><media:description>Words</media:description></media:group>"
    (entry,) = rss([f"<link>/1</link>{group}"]).entries
    assert entry.title == "Film"
    assert entry.text == "Words"


@pytest.mark.parametrize(
    ("written", "name"),
    [("ann@a.test (Ann Lee)", "Ann Lee"), ("Ann &lt;ann@a.test&gt;", "Ann"), ("ann@a.test", None), ("Ann", "Ann")],
)
def test_an_author_is_a_name_without_an_address(written, name):
    assert rss([f"<link>/1</link><author>{written}</author>"]).entries[0].author == name


def test_the_summary_is_the_teaser_or_else_the_start_of_the_text():
    body = f"<content:encoded>{escape('<p>Long</p><script>x</script>' + '<p>words</p>' * 200)}</content:encoded>"
    teased, bare = rss([f"<link>/1</link>{body}<description>Short</description>", f"<link>/2</link>{body}"]).entries
    assert teased.summary == "Short"
    assert teased.text.startswith("Long")
    assert bare.summary.startswith("Long words")
    assert bare.summary.endswith(" words…")
    assert len(bare.summary) <= 300


def test_json_items_are_kept_by_whatever_address_they_have():
    items = [{"id": "http://a.test/1"}, {"id": 2, "attachments": [{"url": "/2.mp3"}]}, {"id": 3}, None]
    feed = read_json_feed(json.dumps({"authors": [{"name": "Ann"}], "items": items}), URL)
    assert [(entry.url[13:], entry.author) for entry in feed.entries] == [("/1", "Ann"), ("/2.mp3", "Ann")]
    assert feed.error == "entries with no link: 1; entries too damaged to read: 1"


def test_one_bad_byte_does_not_make_another_encoding():
    assert is_mostly_utf8("café".encode() + b"\xff")
    assert not any(
        map(is_mostly_utf8, ["café".encode("latin-1"), "привет".encode("koi8-r"), "和平鸽纪念".encode("gbk")])
    )


def atom_entry(inside, head=""):
    text = f'<feed xmlns:media="http://search.yahoo.com/mrss/">{head}<entry><link href="/1"/>{inside}</entry></feed>'
    return read_xml_feed(text, URL).entries[0]


ANN, BOB = (f"<author><name>{name}</name></author>" for name in ("Ann", "Bob"))


@pytest.mark.parametrize(
    ("inside", "head", "authors"),
    [
        (ANN + BOB + ANN, "", ("Ann", "Bob")),
        (f"<source>{BOB}</source>", ANN, ("Bob",)),
        (f"<source>{BOB}</source>{ANN}", "", ("Ann",)),
        ("", ANN + BOB, ("Ann", "Bob")),
        (f"{ANN}{BOB}<content>damaged<br></content>", "", ("Ann", "Bob")),
    ],
)
def test_an_entry_has_all_its_authors(inside, head, authors):
    assert atom_entry(inside, head).authors == authors


@pytest.mark.parametrize(
    ("inside", "enclosure"),
    [
        ('<link rel="enclosure" href="/1.mp3" type="audio/mpeg"/>', ("/1.mp3", "audio/mpeg")),
        ('<media:content url="/1.png" medium="image"/><enclosure url="/1.mp3"/>', ("/1.mp3", "")),
        ('<media:group><media:content url="/v"/><media:thumbnail url="/1.jpg"/></media:group>', ("/1.jpg", "image")),
        ('<media:content url="http://0.gravatar.com/avatar/1"/><media:content url="/1.png"/>', ("/1.png", "")),
    ],
)
def test_an_entry_has_its_media_file(inside, enclosure):
    path, media_type = enclosure
    assert atom_entry(inside).enclosure == (f"http://a.test{path}", media_type)


def test_xhtml_keeps_what_follows_an_element_that_closes_itself():
    entry = atom_entry('<content type="xhtml"><div><video src="/1.mp4"/><a name="x"/>After</div></content>')
    assert entry.safe_content == '<div><video src="http://a.test/1.mp4" controls=""></video><a></a>After</div>'

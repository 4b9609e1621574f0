from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squicrawl.model.errors import BadArgument
from squicrawl.seeds.file import parse_seed_file
from squicrawl.seeds.typed import parse_seeds

BOTH = ["http://a.test/", "http://b.test/x,y"]


def urls(seeds):
    return [seed.target.url for seed in seeds]


@pytest.mark.parametrize(
    "text",
    ["http://a.test/ http://b.test/x,y", "http://a.test,http://b.test/x,y,", " http://a.test/ , http://b.test/x,y"],
)
def test_seeds_stand_between_spaces_or_commas(text):
    assert urls(parse_seeds(text)) == BOTH


def test_bare_names_get_https():
    assert urls(parse_seeds("a.test,b.test/x localhost:81")) == [
        "https://a.test/",
        "https://b.test/x",
        "https://localhost:81/",
    ]


@pytest.mark.parametrize(
    "text", ["feed://a.test,feed://b.test/x", "feed://a.test/\nFEED://b.test/x", "- a.test\n- b.test/x"]
)
def test_a_feed_url_is_tried_like_a_bare_name(text):
    seeds = parse_seed_file(text.encode(), feeds_wanted=True).seeds
    assert urls(seeds) == ["https://a.test/", "https://b.test/x"]
    assert all(seed.has_no_scheme for seed in seeds)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "http://a.test/\nhttp://b.test/x,y",
        "My seeds\r\n\r\n# old: http://c.test/\r\n  http://a.test/  # was http://c.test/\r\n\r\nhttp://b.test/x,y\r\n",
        'Name,URL\nÅ,http://a.test/\n,\n"B, too","http://b.test/x,y"\n',
        "Exported today\nname;Web Site;note\nc.test;http://a.test/;\nB;http://b.test/x,y;see it\n",
        '[video] A,http://a.test/,1699\n1. B,"http://b.test/x,y",1700\n',
        'url,note\nhttp://a.test/,"see\n- http://c.test/"\n"http://b.test/x,y",\n',
        '```csv\nname,url,feed\n"A" too,http://a.test/,\nC,,http://c.test/\nB,"http://b.test/x,y",\n```\n',
        "Blogs, sites\n\n- [A](http://a.test/)\n- [B](http://b.test/x,y)\n\nOn Rust, Node.js\n",
        "```\nhttp://a.test/\nhttp://b.test/x,y\n```\n",
        "1\thttp://a.test/\tA\n2\thttp://b.test/x,y\tB\n",
        '<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><A HREF="http://a.test/">A</A><DT><A HREF="http://b.test/x,y">B</A>',
        '\n<OPML><outline text="<&>" XMLURL="http://a.test/"><outline\nxmlUrl=\'http://b.test/x,y\'/>',
        'ff/"/>\n<outline xmlUrl="http://a.test/"/><outline xmlUrl="http://b.test/x,y"/></body></opml>',
        "http://a.test/\n----\n\n====\nhttp://b.test/x,y\n",
        "<http://a.test/>\n<feed:http://b.test/x,y>\n",
        "# Blogs\n\n- [A](http://a.test/) - is [good](#why)\n----\nMore\n* B http://b.test/x,y.\n[up](../x.md)\n",
        '<img src="http://c.test/logo.png">\n\n1. [![badge](http://c.test/b.svg)](http://a.test/)\n2. <http://b.test/x,y>',
        '<p><a href="http://a.test/"><img src="http://c.test/l.png"></a></p>\n- **http://b.test/x,y**\n',
        "| Blog | URL |\n|---|---|\n| A | http://a.test/ |\n| B | [http://c.test/](http://b.test/x,y) |\n",
        "[A][a]\n\n<!-- - http://c.test/ -->\n\n    + http://b.test/x,y\n\n[a]: http://a.test/\n",
        "My pages\n<urlset><url><loc>http://a.test/</loc></url><url><loc>http://b.test/x,y</loc></url></urlset>",
        'News\n<?xml version="1.0"?>\n<rdf:RDF xmlns:rdf="r"><item><link>http://a.test/</link></item>'
        "<item><link>http://b.test/x,y</link></item></rdf:RDF>",
        'Saved today\n<!DOCTYPE html><a href="http://a.test/">A</a> <a href="http://b.test/x,y">B</a>',
    ],
)
def test_files_as_people_save_them(text, encoding):
    assert urls(parse_seed_file(text.encode(encoding), feeds_wanted=True).seeds) == BOTH


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("http://a.test/\nhtp:/b.test\n", "line 2"),
        ("htp://a.test/\nhttp://b.test/\n", "line 1"),
        ("a.test - the best\nb.test\n", "line 1"),
        ('name,url\nA,http://a.test/\n"B,http://b.test/\nC,http://c.test/\n', "line 3: a quote is not closed"),
        ('name,url\n"A,http://a.test/\n"B",http://b.test/\n', "line 2: a quote is not closed"),
        ("name,url\nA, Inc,http://a.test/\nB,http://b.test/\n", "line 2: column 2"),
        ("name,url\nA,http://a.test/\nhttp://b.test/\n", "line 3: column 2"),
        ("website,link\nhttp://a.test/,http://b.test/\n", "both hold URLs"),
        ("PK\3\4\0\0", "not a text file"),
    ],
)
def test_a_doubtful_file_is_named_as_such(text, message):
    with pytest.raises(BadArgument, match=message):
        parse_seed_file(text.encode(), feeds_wanted=False)


@given(
    st.lists(
        st.sampled_from([*'\n\r\t,;|"# <{', "url", "a.test", "http://b.test/", "<opml>", "<rss>", "- ", "[a](", "<p>"])
    ).map("".join)
)
def test_any_file_gives_seeds_or_a_message(text):
    with suppress(BadArgument):
        assert all(url.startswith("http") for url in urls(parse_seed_file(text.encode(), False).seeds))


def test_an_opml_file_says_which_seeds_are_feeds():
    found = parse_seed_file(b'<opml><outline xmlUrl="http://a.test/"/><outline htmlUrl="http://b.test/"/>', True)
    assert [bool(found.outlines[seed.target.id].feed) for seed in found.seeds] == [True, False]


def test_a_host_with_a_note_is_a_seed_in_markdown():
    text = b"- [A](http://a.test/)\n- b.test - a nice one\n- vue.js: see http://c.test/\n"
    assert urls(parse_seed_file(text, False).seeds) == ["http://a.test/", "https://b.test/", "http://c.test/"]


def test_a_url_is_not_taken_for_a_heading():
    assert urls(parse_seed_file(b"name,url\nA,http://wiki/links\n", False).seeds) == ["http://wiki/links"]


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("Our ring\nName;URL;Since\nAnn;http://a.test/;2019\n", {"Name": "Ann", "Since": "2019"}),
        ("who,blog\nAnn,http://a.test/\n", {"who": "Ann"}),
        ("Ann,http://a.test/\n", {"column_1": "Ann"}),
        ("url,tag,tag,\nhttp://a.test/,art,cats,\n", {"tag": "art", "column_3": "cats"}),
        ("url,name,about\nhttp://a.test/\n", {"name": "", "about": ""}),
        ('url,about\nhttp://a.test/,"Two\nlines, by ann@a.test"\n', {"about": "Two lines, by …"}),
        ("http://a.test/ a remark\n", {}),
    ],
)
def test_the_other_columns_are_notes(text, notes):
    (seed,) = parse_seed_file(text.encode(), feeds_wanted=False).seeds
    assert dict(seed.notes) == notes

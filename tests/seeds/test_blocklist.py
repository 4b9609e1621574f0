import pytest

from squicrawl.model.errors import BadArgument
from squicrawl.policy.blocks import Block
from squicrawl.seeds.blocklist import listed_targets, typed_targets


def names(targets):
    return [Block.of(target).name for target in targets]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("list.txt", "use --file"),
        ("./blocks", "use --file"),
        ("*.example", "a site of its own"),
        ("*.github.io", "a site of its own"),
        ("spam*.test", "is a pattern"),
        ("a.test/x*", "is a pattern"),
        ("", "not an http"),
        ("ftp://a.test/", "not an http"),
    ],
)
def test_a_target_that_cannot_be_meant(typed, cause):
    with pytest.raises(BadArgument, match=cause):
        typed_targets([typed])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# spam\r\na.test\r\n\r\nhttp://b.test/  # the worst\r\n",
        "*.a.test\n.b.test\n",
        "127.0.0.1 localhost\n::1 ip6-localhost\n0.0.0.0 0.0.0.0\n0.0.0.0 a.test\n127.0.0.1\tb.test # ads\n",
        "[Adblock Plus 2.0]\n! Title: see c.test\n||a.test^\n||b.test^\n",
        "domain;note\na.test;spam\nb.test;more spam\n",
        "root;title;url\na.test;A;http://x.a.test/\nb.test;;\n",
        '"root","title","url"\n"a.test","A","http://x.a.test/"\n"b.test","",""\n',
        "root,title,url\na.test,A,http://x.a.test/\nb.test,,\n",
        "Root , Title , URL\na.test, A, http://x.a.test/\nb.test,,\n",
        "sep=;\nSites to block\n\nroot;title;url\na.test;A;http://x.a.test/\nb.test;;\n",
        "url,first_seen,root\nhttp://x.a.test/,2027-01-04,a.test\n,2027-01-04,b.test\n",
    ],
)
def test_the_forms_of_a_list(text):
    assert names(listed_targets(text.encode(), "list")) == ["a.test", "b.test"]


def test_an_export_of_pages_blocks_its_pages_and_not_their_sites():
    assert names(listed_targets(b"url,root,title\nhttp://a.test/shop/,a.test,Shop\n", "list")) == ["a.test/shop/"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no host"),
        ("*.example\na.test", "line 1"),
        ("a.test\nnot a name", "line 2"),
        ("||a.test^$third-party\n||b.test^", "line 1"),
        ("||a.test^\nb.test##.advert", "line 2: this rule hides"),
        ("Sites\nroot,url\na.test,\nnot a name,", "line 4"),
        ("<html>", "not a list"),
    ],
)
def test_a_bad_list(text, cause):
    with pytest.raises(BadArgument, match=cause):
        listed_targets(text.encode(), "list")

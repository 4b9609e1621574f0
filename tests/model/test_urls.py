import pytest
from hypothesis import given
from hypothesis import strategies as st

from squicrawl.model.urls import root_of, target_of


@pytest.mark.parametrize(
    ("host", "root"),
    [
        ("www.b.co.uk", "b.co.uk"),
        ("x.a.github.io", "a.github.io"),
        ("x.y.a.test", "a.test"),
        ("A.Test.", "a.test"),
        ("www.b.xn--55qx5d.cn", "b.xn--55qx5d.cn"),
        ("localhost", "localhost"),
        ("127.0.0.1", "127.0.0.1"),
        ("[::1]", "[::1]"),
        ("me.substack.com", "me.substack.com"),
        ("www.me.tumblr.com", "me.tumblr.com"),
        ("www.wordpress.com", "wordpress.com"),
    ],
)
def test_roots(host, root):
    assert root_of(host) == root


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("/guides", "http://a.test/guides"),
        ("""/a"b!c'd""", "http://a.test/a%22b!c'd"),
        (" \\x\ty ", "http://a.test/xy"),
        ("//BÜCHER.test:80", "http://xn--bcher-kva.test/"),
        ("?id=1&utm_medium=x&PHPSESSID=2", "http://a.test/search?id=1"),
        ("/x;jsessionid=A1?sid=42", "http://a.test/x?sid=42"),
        ("http://user:word@b.test/#top", "http://b.test/"),
        ("http://[oops/", None),
        ("javascript:go()", None),
    ],
)
def test_links_resolve_as_in_a_browser(href, url):
    target = target_of(href, "http://a.test/search?q=a")
    assert (target and target.url) == url


def test_twins_share_an_id_and_other_pages_do_not():
    twins = ["http://a.test/?a=1&b=2", "https://www.a.test/?b=2&a=1&fbclid=3"]
    others = ["http://a.test:81/?a=1&b=2", "http://b.a.test/?a=1&b=2", "http://a.test/?a=2&b=1"]
    assert len({target_of(url).id for url in twins + others}) == 1 + len(others)


@given(st.lists(st.sampled_from([*"/\\?#&=.:@%; []aé", "http:", "..", "utm_x", "www."]), max_size=12).map("".join))
def test_a_target_is_its_own_target(href):
    if target := target_of(href, "https://a.test/b/c"):
        assert target_of(target.url) == target

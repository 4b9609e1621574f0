import pytest

from squicrawl.model.urls import site_of
from squicrawl.policy.blocks import Block, Blocklist
from squicrawl.seeds.blocklist import typed_targets

# What is typed, the block's name, a URL that it covers, and one that it spares
TARGETS = [
    ("www.a.test", "a.test", "x.a.test/y", "b.test/"),
    ("https://A.test:8443/", "a.test", "a.test/", "aa.test/"),
    ("*.a.test", "a.test", "x.a.test/", "b.test/"),
    ("u3.a.test", "u3.a.test", "x.u3.a.test./y", "xu3.a.test/"),
    ("github.io", "github.io", "github.io/x", "ann.github.io/"),
    ("amazonaws.com", "amazonaws.com", "docs.amazonaws.com/", "ann.s3.amazonaws.com/"),
    ("http://a.test/~u3", "a.test/~u3/", "www.a.test/%7Eu3?x", "a.test/~u30/"),
    ("a.test/u3/*", "a.test/u3/", "a.test/u3", "x.a.test/u3/"),
    ("a.test/é/", "a.test/%C3%A9/", "a.test/%c3%a9/x", "a.test/e/"),
    ("a.test/post-1.html", "a.test/post-1.html", "a.test/post-1.html?print", "a.test/post-2.html"),
    ("a.test/u3/post.html", "a.test/u3/post.html", "a.test/u3/post.html/comments", "a.test/u3/"),
    ("a.test/?p=1", "a.test/?p=1", "a.test/?p=1&utm_source=x", "a.test/?p=10"),
    ("a.test/?p=1", "a.test/?p=1", "www.a.test/?p=1", "a.test/"),
    ("a.test/x?b=2&a=1", "a.test/x?a=1&b=2", "a.test/x?a=1&b=2", "a.test/x?a=1"),
    ("a.test/?utm_source=x", "a.test/?", "a.test/", "a.test/x"),
    ("a.test/#post-1", "a.test/?", "a.test/", "a.test/?p=1"),
]


def block_of(typed):
    (target,) = typed_targets([typed])
    return Block.of(target)


def covers(block, place):
    url = f"http://{place}"
    return Blocklist([block]).covers(site_of(url), url)


@pytest.mark.parametrize(("typed", "name", "covered", "spared"), TARGETS)
def test_what_a_target_covers(typed, name, covered, spared):
    block = block_of(typed)
    assert block.name == name
    assert block_of(name) == block
    assert covers(block, covered)
    assert not covers(block, spared)


def test_a_stored_block_of_every_path_keeps_its_reach():
    block = Block("a.test", "a.test", "/")
    assert covers(block, "a.test/x/y")
    assert not covers(block, "x.a.test/")

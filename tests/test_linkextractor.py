import pytest
from scrapy import linkextractors
from scrapy.http import HtmlResponse
from scrapy.link import Link
from scrapy.spiders import Rule

from squicrawl.linkextractor import LinkExtractor
from squicrawl.spiders.links import LinksSpider
from tests.loopback import page

BODY = b"""<div class=top><a href="/a?z=1&b=2">First <b>one</b></a><a href="/a?z=1&b=2">Again</a></div>
    <a href="http://b.test/x.TXT?q">Text</a><img src="/i"><a href="ftp://c.test/">Files</a>
    <a href="/n" rel=nofollow>Not this</a>"""
QUICK = [{}, {"allow": "/a"}, {"deny": "/a"}, {"allow_domains": "b.test"}, {"deny_domains": ["b.test"]}]
QUICK += [{"deny_extensions": "txt"}, {"deny_extensions": []}]
SLOW = [{"restrict_css": ".top"}, {"restrict_xpaths": "//div"}, {"restrict_text": "Text"}, {"unique": False}]
SLOW += [{"tags": "img", "attrs": "src"}, {"tags": "*", "attrs": "*", "deny_tags": "a", "deny_attrs": "class"}]
SLOW += [{"canonicalize": True}, {"process_value": str.lower}, {"strip": False}, {"schemes": "ftp"}]


@pytest.mark.parametrize("arguments", QUICK + SLOW, ids=" ".join)
def test_arguments_mean_what_they_do_in_scrapy(arguments):
    response, ours = HtmlResponse("http://a.test/", body=BODY), LinkExtractor(**arguments)
    assert ours.extract_links(response) == linkextractors.LinkExtractor(**arguments).extract_links(response) != []
    assert ours.is_quick == (arguments in QUICK)


def test_an_unknown_argument_is_refused_by_name():
    with pytest.raises(TypeError, match="restrict_cs"):
        LinkExtractor(restrict_cs="div")


class OnlyPosts(LinkExtractor):
    def extract_links(self, response):
        return [*(link for link in super().extract_links(response) if "post" in link.url), Link("/added")]


def test_a_rule_takes_its_links_from_a_subclass_that_overrides_extract_links(simulate):
    class Posts(LinksSpider):
        name = "posts"
        rules = (Rule(OnlyPosts()),)

    routes = {"start.test/": page("/post", "/about")}
    assert sorted(simulate(routes, spider=Posts).pages()) == [f"http://start.test/{n}" for n in ("", "added", "post")]

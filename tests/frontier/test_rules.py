"""What a CrawlSpider's rules promise."""

from scrapy.spiders import Rule

from squicrawl.linkextractor import LinkExtractor
from squicrawl.spiders.links import LinksSpider
from tests.loopback import page


def spider_with(*rules, **attributes):
    return type("Mine", (LinksSpider,), {"name": "mine", "rules": rules, **attributes})


def paths(crawl):
    return sorted(url.removeprefix("http://start.test") for url in crawl.pages())


def test_process_links_chooses_the_links(simulate):
    rule = Rule(LinkExtractor(), process_links=lambda links: [link for link in links if link.text == "yes"])
    crawl = simulate({"start.test/": page(("/a", "yes"), ("/b", "no"))}, spider=spider_with(rule))
    assert paths(crawl) == ["/", "/a"]


def test_process_request_changes_or_drops_a_request(simulate):
    def changed(request, response):
        return request.replace(url=f"{request.url}2", headers={"X-Mine": "1"}) if "/a" in request.url else None

    spider = spider_with(Rule(LinkExtractor(), process_request=changed))
    crawl = simulate({"start.test/": page("/a", "/b")}, spider=spider)
    assert paths(crawl) == ["/", "/a2"]
    assert crawl.hits[-1].headers["x-mine"] == "1"


def test_from_rules_holds_a_rule_to_the_pages_of_another(simulate):
    spider = spider_with(
        Rule(LinkExtractor(allow="/list"), name="lists"), Rule(LinkExtractor(allow="/item"), from_rules="lists")
    )
    routes = {"start.test/": page("/list", "/item1"), "start.test/list": page("/item2")}
    assert paths(simulate(routes, spider=spider)) == ["/", "/item2", "/list"]


def test_allowed_domains_bound_the_crawl(simulate):
    spider = spider_with(Rule(LinkExtractor()), allowed_domains=["start.test"])
    crawl = simulate({"start.test/": page("http://sub.start.test/", "http://restart.test/")}, spider=spider)
    assert crawl.pages() == ["http://start.test/", "http://sub.start.test/"]


def test_a_request_that_was_lost_with_its_run_is_made_when_it_is_yielded_again(simulate, db):
    def with_login(request, response):
        request.headers["Authorization"] = "Basic eDp5"
        return request

    class Member(LinksSpider):
        name = "member"
        rules = (Rule(LinkExtractor(), process_request=with_login, follow=True),)

    routes = {"start.test/": page("/x"), "start.test/x": page()}
    runs = [simulate(routes, db=db, spider=Member, max_pages=most).pages() for most in (1, None, None)]
    assert runs == [["http://start.test/"], [], ["http://start.test/", "http://start.test/x"]]

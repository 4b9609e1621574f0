"""Today's code wins over what an earlier pass or run has stored."""

import pytest
from scrapy import Request
from scrapy.spiders import Rule

from squicrawl.linkextractor import LinkExtractor
from tests.engine.parts import HOME, mapping_output, own_items, spider_with
from tests.loopback import page

# Each page answers 304 to a conditional request. The site's links lead from / to /a and /b, and from those to /c.
SITE = {
    f"start.test/{path}": page(*links, headers={"ETag": '"1"'})
    for path, links in {"": ("/a", "/b"), "a": ("/c",), "b": ("/c", "/"), "c": ()}.items()
}
PARALLEL = {"CONCURRENT_REQUESTS_PER_DOMAIN": 4}


def reporting(name):
    def callback(self, response, mark=None):
        yield {"by": name, "path": response.url.removeprefix(HOME), "mark": mark}

    callback.__name__ = name
    return callback


def from_the_seed(name, mark, paths="ab"):
    def parse_start_url(self, response):
        return [Request(HOME + path, getattr(self, name), cb_kwargs={"mark": mark}) for path in paths]

    return spider_with(rules=[], parse_start_url=parse_start_url, **{name: reporting(name)})


def from_start(name, mark, paths="ab"):
    async def start(self):
        for path in paths:
            yield Request(HOME + path, getattr(self, name), cb_kwargs={"mark": mark})

    return spider_with(rules=[], start=start, **{name: reporting(name)})


def reports(crawl):
    return sorted(tuple(item.values()) for item in own_items(crawl))


@pytest.mark.parametrize("spider", [from_the_seed, from_start])
@pytest.mark.parametrize("name", ["old", "new"])
def test_a_new_pass_has_todays_callback_and_arguments(simulate, db, spider, name):
    simulate(SITE, db=db, spider=spider("old", 1))
    second = simulate(SITE, db=db, spider=spider(name, 2), settings=PARALLEL)
    assert reports(second) == [(name, "a", 2), (name, "b", 2)]
    assert sorted(second.pages()) == [HOME, HOME + "a", HOME + "b"]


@pytest.mark.parametrize("spider", [from_the_seed, from_start])
def test_a_request_that_is_no_longer_yielded_is_not_made_until_it_is_again(simulate, db, spider):
    runs = [simulate(SITE, db=db, spider=spider("read", 1, paths)) for paths in ("ab", "a", "ab")]
    assert [len(own_items(run)) for run in runs] == [2, 1, 2]


def test_a_resume_repeats_nothing_that_start_yields_again(simulate, db):
    first = simulate(SITE, db=db, spider=from_start("old", 1, "abc"), seed=None, max_pages=1)
    second = simulate(SITE, db=db, spider=from_start("new", 2, "abc"), seed=None)
    assert sorted(first.pages() + second.pages()) == [HOME + "a", HOME + "b", HOME + "c"]
    assert [item["by"] for item in own_items(second)] == ["new", "new"]


def test_a_login_from_start_is_made_by_the_run_that_resumes(simulate, db):
    async def start(self):
        for path in "abc":
            yield Request(HOME + path, method="POST", body="password=hush")

    runs = [simulate(SITE, db=db, spider=spider_with(rules=[], start=start), seed=None, max_pages=n) for n in (1, None)]
    assert sorted(runs[0].pages() + runs[1].pages()) == [HOME + "a", HOME + "b", HOME + "c"]


def test_the_first_request_of_a_pass_wins_over_a_resume(simulate, db):
    def parse_start_url(self, response):
        yield Request(HOME + "c", self.read, cb_kwargs={"mark": response.url}, priority=-1)

    spider = spider_with(rules=[], parse_start_url=parse_start_url, read=reporting("read"))
    seeds = f"{HOME}a {HOME}b"
    (first_page,) = simulate(SITE, db=db, spider=spider, seed=seeds, max_pages=1).pages()
    assert reports(simulate(SITE, db=db, spider=spider, seed=seeds)) == [("read", "c", first_page)]


def test_a_new_rule_gets_the_pages_that_an_old_one_had(simulate, db):
    simulate(SITE, db=db, spider=spider_with(rules=[Rule(LinkExtractor())]))
    rules = [Rule(LinkExtractor(allow="/c"), "read"), Rule(LinkExtractor())]
    second = simulate(SITE, db=db, spider=spider_with(rules=rules, read=reporting("read")), settings=PARALLEL)
    assert reports(second) == [("read", "c", None)]
    assert len(second.pages()) == len(SITE)


def test_a_rule_that_is_added_within_a_pass_does_not_shift_the_others(simulate, db):
    simulate(SITE, db=db, spider=spider_with(rules=[Rule(LinkExtractor())]), max_pages=1)
    rules = [Rule(LinkExtractor(allow="/c"), "read"), Rule(LinkExtractor())]
    second = simulate(SITE, db=db, spider=spider_with(rules=rules, read=reporting("read")))
    assert reports(second) == [("read", "c", None)]


def test_unchanged_rules_keep_their_conditional_requests(simulate, db):
    for _ in range(2):
        rules = [Rule(LinkExtractor(allow="/c"), "read"), Rule(LinkExtractor())]
        crawl = simulate(SITE, db=db, spider=spider_with(rules=rules, read=reporting("read")))
    assert sorted(hit.path for hit in crawl.hits if "if-none-match" in hit.headers) == ["/", "/a", "/b"]
    assert reports(crawl) == [("read", "c", None)]


def test_what_a_middleware_adds_to_links_is_todays(simulate, db):
    for mark in "12":
        headers = {"X-Mark": mark}
        settings = mapping_output(
            lambda out, new=headers: out.replace(headers=new) if isinstance(out, Request) else out
        )
        crawl = simulate(SITE, db=db, settings=settings | PARALLEL)
    marks = {hit.path: hit.headers.get("x-mark") for hit in crawl.hits if hit.path != "/robots.txt"}
    assert marks == {"/": None, "/a": "2", "/b": "2", "/c": "2"}


def test_a_request_from_start_wins_over_the_argument_that_names_its_url(simulate):
    assert reports(simulate(SITE, spider=from_start("read", 1, "a"), seed=HOME + "a")) == [("read", "a", 1)]


def test_our_own_rules_get_back_the_pages_of_rules_that_are_gone(simulate, db):
    simulate(SITE, db=db, spider=spider_with(rules=[Rule(LinkExtractor(deny="/x")), Rule(LinkExtractor())]))
    assert len(simulate(SITE, db=db, spider=spider_with(), settings={"DOWNLOAD_DELAY": 1}).pages()) == len(SITE)

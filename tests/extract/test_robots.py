import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squicrawl.extract.robots import MAX_SIZE, Rules, agent_names, lines_for


def rules(text, agents=("squicrawl",)):
    return Rules(lines_for(f"User-agent: *\n{text}".encode(errors="surrogateescape"), agents))


@pytest.mark.parametrize(
    "field", ["Dissallow:", "Disalow:", "Dissalow :", "diasllow:", "DISALLAW:", "Disallowed:", "Dis-allow:", "Disallow"]
)
def test_a_misspelled_disallow_is_obeyed(field):
    assert not rules(f"{field} /a").allow("http://a.test/a")


@pytest.mark.parametrize("field", ["Crawl delay:", "Crawldelay:", "crawl_delay:", "Craw-delay:", "Crawl delay"])
def test_a_misspelled_delay_is_obeyed(field):
    assert rules(f"{field} 7\nCrawl-delay: 2.5\nCrawl-delay: soon").delay == 7


def test_other_misspellings_are_read_but_none_allows():
    found = rules("Disallow:\nUser_agnet: squicrawl\nDisallow: /\nUnallow: /a\nSite-map: http://a.test/s\nSitename: A")
    assert not found.allow("http://a.test/a")
    assert found.sitemaps == ("http://a.test/s",)


@pytest.mark.parametrize("record", ["Crawl-delay: 1", "Sitemap: http://a.test/s", "Host: a.test"])
def test_other_records_do_not_end_a_group(record):
    text = f"Disallow:\nUser-agent: squicrawl\n{record}\nUser-agent: other\nDisallow: /no"
    assert not rules(text).allow("http://a.test/no")


@pytest.mark.parametrize(
    ("text", "delay"),
    [
        ("Crawl-delay: 1\nUser-agent: other\nCrawl-delay: 500", 1),
        ("Disallow:\nUser-agent: other\nCrawl-delay: 500\nUser-agent: squicrawl\nDisallow: /a", 0),
        ("User-agent: other\nDisallow: /a\nCrawl-delay: 3", 3),
    ],
)
def test_a_delay_binds_the_agents_just_above_it(text, delay):
    assert rules(text).delay == delay


def test_a_line_that_the_size_limit_cuts_is_dropped():
    start = b"User-agent: *\nDisallow: /\n"
    body = start.ljust(MAX_SIZE - len(b"\nAllow: /"), b"#") + b"\nAllow: /public\n"
    assert lines_for(body, ["squicrawl"]) == "disallow: /"
    assert lines_for(body[:MAX_SIZE], ["squicrawl"], is_cut=True) == "disallow: /"


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("Disallow: /", "/robots.txt", True),
        ("Disallow: /\nAllow: /index.html", "/", True),
        ("Disallow: /ツ", "/%e3%83%84", False),
        ("Disallow: /caf\udce9", "/caf%E9", False),
        ("Disallow: /a b", "/a%20b", False),
        ("Disallow: /~ann", "/%7Eann", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /a%3Fb", "/a?b", True),
        ("Disallow: /a%3Fb", "/a%3fb", False),
        ("Disallow: /*?", "/a%3Fb", True),
        ("Disallow: /\nAllow: /a%3Ab", "/a:b", False),
        ("Disallow: /a%3ab", "/a%3Ab", False),
        ("Disallow: /a?b=https%3A%2F%2Fc.test", "/a?b=https://c.test", False),
        ("Disallow: /a?b=https://c.test", "/a?b=https%3A%2F%2Fc.test", False),
        ("Disallow: /*b=https://", "/a?b=https://c.test", False),
        ("Disallow: /a?b=c&d", "/a?b=c%26d", True),
        ("Disallow: /a%2A", "/ab", True),
        ("Disallow: /a%2A", "/a*", False),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow: /" + "*a" * 200 + "b", "/" + "a" * 2000, True),
    ],
)
def test_matching(text, path, allowed):
    assert rules(text).allow(f"http://a.test{path}") == allowed


PATTERNS = st.from_regex(r"[/*][ab/*=]{0,4}\$?", fullmatch=True)


@given(st.lists(st.tuples(PATTERNS, st.booleans()), max_size=5), st.text("ab/=", max_size=5))
def test_the_longest_match_decides(listed, path):
    text = "\n".join(f"{'Allow' if allows else 'Disallow'}: {pattern}" for pattern, allows in listed)
    matching = [
        (len(pattern), allows) for pattern, allows in listed if re.match(pattern.replace("*", ".*"), f"/{path}")
    ]
    assert rules(text).allow(f"http://a.test/{path}") == max(matching, default=(0, True))[1]


def test_only_our_own_group_is_kept_and_each_line_once():
    body = b"User-agent: other\nDisallow: /a\n" + b"User-agent: *\n" * 1000 + b"Disallow: /b\n" * 1000
    assert lines_for(body, ["squicrawl"]) == "disallow: /b"


@pytest.mark.parametrize(
    ("user_agent", "names"),
    [
        ("squicrawl/1.0 (+https://a.test/)", ()),
        ("MyBot/1.0 libcurl/8", ("mybot",)),
        ("Mozilla/5.0 (compatible; MyBot/1.0)", ("mybot",)),
        ("Mozilla/5.0 (compatible; Finder; +http://a.test/about/it; ann@bot.test)", ("finder",)),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; My-Bot2/1) Chrome/9 Safari/5", ("my-bot2",)),
        ("Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0 TownCrawler", ("towncrawler",)),
        ("Mozilla/5.0 (compatible; MSIE 9.0; Windows NT 6.1; Trident/5.0)", ()),
        ("", ()),
    ],
)
def test_our_names_are_found_in_a_user_agent(user_agent, names):
    assert agent_names(user_agent) == (*names, "squicrawl")

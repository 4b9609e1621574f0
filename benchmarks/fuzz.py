"""Random damage to what the parsers read, in search of crashes and of slow inputs."""

import random
import signal
import time
from contextlib import suppress
from functools import partial

import psutil

from benchmarks.harness import report
from squicrawl.extract.document import read_document
from squicrawl.extract.html import Extras, read_html
from squicrawl.extract.markup import Unreadable
from squicrawl.extract.robots import Rules, lines_for
from squicrawl.extract.source import PageSource
from squicrawl.model.errors import BadArgument
from squicrawl.search.query import parse_keywords, parse_query
from squicrawl.seeds.file import parse_seed_file
from squicrawl.seeds.typed import parse_seeds
from tests.extract.generated import SIZE_LIMIT, costly_markup, read_whole

SECONDS = 60
SLOW = 1.0  # CPU seconds
GIVE_UP = 2.0
STRETCHED_SIZE = 200_000  # enough to show quadratic time
STRETCHED_SHARE = 0.02

PIECES = [*"<>&\"'[]{}():,*$-\0\n", "<!--", "<![CDATA[", "&#xD800;", "<?x?>", "<a:b>", "http://x/", " OR "]
OPML = '<opml><body><outline xmlUrl="http://a.test/f"/><outline type="include" url="b.opml"/></body></opml>'
DOCUMENTS = [
    OPML,
    '<feed xml:base="/b/"><link rel="next" href="2"/><entry><id>1</id><link href="a"/><updated>2026-01-01</updated>'
    '<content type="html">&lt;p>One</content></entry></feed>',
    "<rss><channel><item><link>/a</link><pubDate>Fri, 02 Jan 2026 01:00 GMT</pubDate></item></channel></rss>",
    "<urlset><url><loc>http://a.test/?a&amp;b</loc><lastmod>2026</lastmod></url></urlset>",
    '{"version": "jsonfeed.org", "next_url": "n", "items": [{"id": 1, "url": "/a#b", "date_published": "2026"}]}',
]
SEEDS = ['name;url\n"A";http://a.test/\n', "a.test,http://b.test/x,y\n# c", "- [A](http://a.test/)", OPML]
QUERIES = ['sea otter* -"river bank" (eel OR trout) site:a.test/docs', "c++ 大阪 lang:de after:2026-01-01"]
ROBOTS = ["User-agent: *\nDisallow: /a*b$\nAllow: /%61\nCrawl-delay: 1\nSitemap: http://a.test/s"]
PAGES = [
    '<base href=/x><meta http-equiv=refresh content="1;url=y"><nav hidden><a href="//b.test:1/?я#c">a</a></nav><p>b',
    '<title>a@b.test</title><script>"<"</script><ruby>大<rt>お</rt></ruby><span title="x">e\u0301</span><pre>a\nb',
]


class TooSlow(BaseException):
    """Raised by a timer inside a parser. It is no `Exception`, so that the parser cannot catch it."""


def fuzz(seconds=SECONDS):
    signal.signal(signal.SIGVTALRM, _give_up)
    readers = {
        "seeds": (_read_seeds, partial(_damaged, SEEDS)),
        "queries": (_read_query, partial(_damaged, QUERIES)),
        "feeds, lists and sitemaps": (_read_document, partial(_damaged, DOCUMENTS)),
        "robots.txt": (_read_robots, partial(_damaged, ROBOTS)),
        "damaged pages": (_read_page, partial(_damaged, PAGES)),
        "costly pages": (read_whole, partial(costly_markup, size=SIZE_LIMIT)),
    }
    for name, (read, generate) in readers.items():
        _try_inputs(name, read, generate, seconds)


def _try_inputs(name, read, generate, seconds):
    """Input N is `generate(random.Random(N))`, so its number is enough to make it again."""
    deadline = time.monotonic() + seconds
    number = 0
    slowest = 0.0
    slow = []
    crashes = {}
    while time.monotonic() < deadline:
        number += 1
        text = generate(random.Random(number))
        clock = _cpu_with_children if len(text) >= STRETCHED_SIZE // 2 else time.process_time
        start = clock()
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, GIVE_UP)
            read(text)
        except TooSlow:
            pass
        except Exception as error:
            crashes.setdefault(type(error).__name__, number)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        cost = clock() - start
        slowest = max(slowest, cost)
        if cost > SLOW:
            slow.append(number)
    findings = f"slow: {slow[:5] or 'none'}; crashes: {crashes or 'none'}"
    report(name, f"{number:,} inputs, the slowest {slowest:.2f} s", findings)


def _give_up(*_):
    raise TooSlow


def _cpu_with_children():
    process = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children()))


def _damaged(samples, rng):
    text = rng.choice(samples)
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(text) + 1)
        other = rng.choice(samples)
        start = rng.randrange(len(other))
        odd = chr(rng.randrange(rng.choice([128, 0x800, 0x11000])))
        piece = rng.choice([odd, "", rng.choice(PIECES), other[start : start + rng.randint(1, 20)]])
        if piece and rng.random() < STRETCHED_SHARE:
            piece *= STRETCHED_SIZE // len(piece)
        text = text[:at] + piece + text[at + rng.choice([0, 1, 9]) :]
    return text


def _read_seeds(text):
    with suppress(BadArgument):
        parse_seed_file(text.encode(errors="surrogatepass"), False)
    with suppress(BadArgument):
        parse_seeds(text)


def _read_query(text):
    for parse in (parse_query, parse_keywords):
        with suppress(BadArgument):
            parse(text)


def _read_document(text):
    with suppress(Unreadable):
        read_document(text.encode(errors="replace").decode(), "http://a.test/", "text/xml")


def _read_robots(text):
    Rules(lines_for(text.encode(errors="replace"), ["squicrawl"])).allow(f"http://a.test/{'a' * 1000}?b")


def _read_page(text):
    page = read_html(PageSource(text, "http://a.test/b/", "cp1251").bounded(), Extras.MAIN_TEXT | Extras.VISIBLE_TEXT)
    assert all(link.url.isascii() for link in (*page.links, *page.feed_links))

"""The web that release 0.2.0 crawled to make the databases beside this file, and the runs that it made: see make.py."""

from tests.loopback import Reply, page, redirect, robots
from tests.store.version1.web import atom

DESCRIBED = '<meta name="description" content="Notes on river animals"><meta name="generator" content="ink">'
ENGLISH = "The otter lives by the river, and it has been seen there every morning since the end of the winter."
GERMAN = "Der Biber wohnt an dem Fluss, und er ist dort seit dem Ende des Winters an jedem Morgen gesehen worden."
FEED_LINK = '<link rel="alternate" type="application/atom+xml" href="/feed">'
NOINDEX = '<meta name="robots" content="noindex">'
FRIENDS = [f"http://{name}.test/" for name in ("a", "b", "moved", "dead", "walled", "shy", "spam", "down")]


def tagged(*links, title, **more):
    """A page that answers 304 when it is asked for again."""
    return page(*links, title=title, headers={"ETag": f'"{title}"'}, **more)


def opml(*feeds):
    outlines = "".join(f'<outline xmlUrl="{feed}"/>' for feed in feeds)
    return Reply(f"<opml><body>{outlines}</body></opml>", type="text/xml")


def sitemap(root, item, *urls):
    listed = "".join(f"<{item}><loc>{url}</loc><lastmod>2026-01-01</lastmod></{item}>" for url in urls)
    return Reply(f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</{root}>', type="text/xml")


def long_site(hit):
    return tagged(*(f"/{letter}" for letter in "stuvwxyz"), title=f"Long {hit.path}", text=f"herons at {hit.path}")


ROUTES = {
    "start.test/robots.txt": robots("Disallow: /secret"),
    "start.test/": tagged(
        *("/gone", "/secret", "/file.pdf", "/old", "/out", "/hidden", "/list?b=2&a=1&utm_source=x", *FRIENDS),
        title="Start",
        text=ENGLISH,
        head=DESCRIBED,
    ),
    "start.test/old": redirect("/new", 301),
    "start.test/out": redirect("http://far.test/landing"),
    "start.test/new": tagged("/list?a=1&b=2", "http://www.a.test/", title="New", text="walruses"),
    "start.test/hidden": tagged("http://b.test/", title="Hidden", text="ermines", head=NOINDEX),
    "start.test/list?b=2&a=1": tagged(title="List", text="lemmings"),
    "a.test/": redirect("http://www.a.test/", 301),
    "www.a.test/": tagged("/private/diary", "http://b.test/", "http://spam.test/", title="A", text=GERMAN),
    "www.a.test/private/diary": tagged("http://far.test/landing", title="Diary", text="weasels"),
    "b.test/": tagged("http://start.test/", "http://a.test/", title="B", text="An otter, and one more otter."),
    "moved.test/": redirect("http://b.test/", 301),
    "walled.test": Reply(status=403),
    "down.test/": Reply(status=500),
    "shy.test/robots.txt": robots("Disallow: /"),
    "spam.test/": tagged("http://b.test/", title="Spam", text="casinos"),
    "far.test/landing": tagged(title="Far", text="puffins"),
    "long.test": long_site,
    "list.test/": opml(
        *(f"http://{name}.test/feed" for name in ("blog", "lost", "left", "dead")),
        "http://home.test/",
    ),
    "blog.test/feed": atom([4, 3], '<link rel="next" href="/feed?page=2"/>'),
    "blog.test/feed?page=2": atom([2, 1]),
    "left.test/feed": redirect("http://arrived.test/feed", 301),
    "arrived.test/feed": atom([5]),
    "home.test/": tagged(title="Home", text="voles", head=FEED_LINK),
    "home.test/feed": atom([6]),
    "mapped.test/index.xml": sitemap("sitemapindex", "sitemap", "http://mapped.test/map.xml"),
    "mapped.test/map.xml": sitemap("urlset", "url", "http://mapped.test/one", "http://mapped.test/two"),
    "mapped.test/one": tagged("http://b.test/", title="One", text="badgers"),
    "mapped.test/two": tagged(title="Two", text="more badgers"),
}
# Each crawl's spider and arguments, by its name, in the order of their ids.
CRAWLS = {
    "open": ("links", {"seed": "http://start.test/"}),
    "stopped": ("links", {"seed": "http://long.test/", "scope": "site"}),
    "planet": ("feeds", {"seed": "http://list.test/"}),
    "maps": ("feeds", {"seed": "http://mapped.test/index.xml"}),
    "otters": ("hunt", {"seed": "http://b.test/", "keywords": "otter", "depth": "1"}),
    "near": ("links", {"seed": "http://b.test/", "order": "near", "depth": "2"}),
}
BLOCKS = ("spam.test", "http://www.a.test/private/")
WORDS = ("otter", "biber", "walruses", "lemmings", "puffins", "herons", "newts", "badgers", "ermines", "weasels")

"""The web that release 0.1.0 crawled to make the two databases beside this file.

In each it ran, in this order: `links` from start.test, stopped after 12 requests; `links` from done.test with
scope=site, to its end; `feeds` from list.test; and `hunt` from start.test for "otter", with depth=1.
"""

from tests.loopback import Reply, page, redirect, robots

ENTRY = '<entry><id>urn:{0}</id><title>Post {0}</title><link href="/post/{0}"/><updated>2026-01-0{0}T00:00:00Z</updated><content>newts {0}</content></entry>'  # noqa: E501


def atom(numbers, extra=""):
    entries = "".join(map(ENTRY.format, numbers))
    body = f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Blog</title>{extra}{entries}</feed>'
    return Reply(body, type="application/atom+xml", headers={"ETag": f'"{len(body)}"'})


ROUTES = {
    "start.test/robots.txt": robots("Disallow: /secret"),
    "start.test/": page(
        *("/gone", "/secret", "/file.pdf", "/old", "http://a.test/", "http://b.test/"), title="Start", text="An otter."
    ),
    "start.test/old": redirect("/new", 301),
    "start.test/new": page(title="New", text="walruses"),
    "a.test": lambda hit: page(*(f"/{n}" for n in "uvwxyz"), title=f"A {hit.path}", text=f"otter at {hit.path}"),
    "b.test": lambda hit: page(*(f"/{n}" for n in "uvw"), "http://a.test/", title=f"B {hit.path}"),
    "done.test/": page("/page", "/missing", "http://a.test/", title="Done", headers={"ETag": '"1"'}),
    "done.test/page": page(title="Page", text="narwhals", headers={"ETag": '"2"'}),
    "list.test/": Reply(
        '<opml><outline xmlUrl="http://blog.test/feed"/><outline xmlUrl="http://lost.test/feed"/></opml>',
        type="text/xml",
    ),
    "blog.test/feed": atom([4, 3], '<link rel="next" href="/feed?page=2"/>'),
    "blog.test/feed?page=2": atom([2, 1]),
}

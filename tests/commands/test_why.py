import re

from tests.loopback import page

ARCHIVE = "http://lists.test/archive/ann@example.org/1"
WEB = {
    "a.test/": page("/x", ARCHIVE),
    "a.test/x": page("http://giant.test/inner/page", "http://docs.giant.test/deep/er"),
    "giant.test/inner/page": page("/other"),
}


def test_why(run):
    run.crawl(WEB, crawl="wide")
    run.crawl(WEB, crawl="narrow", scope="site")

    out = run("why", "http://giant.test/inner/page").out
    assert "was fetched (crawl wide)" in out
    assert "was skipped: out of scope (crawl narrow)" in out

    out = run("why", "giant.test", "--crawl", "wide").out
    assert "way to giant.test" in out
    assert "narrow" not in out
    assert re.findall(r"  (http\S+)", out) == ["http://a.test/", "http://a.test/x", "http://giant.test/inner/page"]
    assert "2  http://docs.giant.test/deep/er" in run("why", "docs.giant.test").out
    assert "is not known" in run("why", "other.test").out

    for url in (ARCHIVE, ARCHIVE.replace("ann@example.org", "…")):
        out = run("why", url).out
        assert "skipped: holds an e-mail address" in out
        assert "ann" not in out
    assert "bob" not in run("why", "http://other.test/?to=bob%40example.org").out
    assert "bob" not in run("why", "mailto:bob@example.org", code=2).log


def test_it_shows_the_links_that_make_a_site_near(run):
    members = [f"http://m{n}.test/" for n in range(6)]
    web = {f"m{n}.test/": page(*members, "http://shop.test/") for n in range(6)} | {"shop.test/": page()}
    run.crawl(web, seed=" ".join(members[:5]), order="near")
    near = run("why", "m5.test").out
    assert "m5.test is near: its nearness is 0." in near
    assert "that it links to: 5 of 6: m0.test (seed), m1.test (seed)" in near
    assert "that link to it: 5 of 5: m0.test (seed)" in near
    other = run("why", "shop.test").out
    assert "shop.test is not near" in other
    assert "that it links to: 0 of 0\n" in other
    run("block", "m0.test")
    assert "m0.test" not in run("why", "m5.test").out

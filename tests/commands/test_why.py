import re

from tests.web import page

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
    assert "was fetched (crawl wide)" in out and "was skipped: out of scope (crawl narrow)" in out

    out = run("why", "giant.test", "--crawl", "wide").out
    assert "way to giant.test" in out and "narrow" not in out
    assert re.findall(r"  (http\S+)", out) == ["http://a.test/", "http://a.test/x", "http://giant.test/inner/page"]
    assert "2  http://docs.giant.test/deep/er" in run("why", "docs.giant.test").out
    assert "is not known" in run("why", "other.test").out

    for url in (ARCHIVE, ARCHIVE.replace("ann@example.org", "…")):
        out = run("why", url).out
        assert "skipped: holds an e-mail address" in out and "ann" not in out
    assert "bob" not in run("why", "http://other.test/?to=bob%40example.org").out
    assert "bob" not in run("why", "mailto:bob@example.org", code=2).log

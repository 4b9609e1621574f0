"""`search`, on what a crawl has read."""

from squicrawl.search import ranking
from tests.loopback import Reply, page

OPENING = "At first light an otter slid under the footbridge and surfaced beside the reeds."
TEASER = f'<article><h2><a href="/post">A morning</a></h2><p>{OPENING}</p></article>'
DATE = '<meta property="article:published_time" content="2019-03-04T10:00:00Z">'
POST = f"<title>A morning | River notes</title>{DATE}<h1>A morning</h1><p>{OPENING}</p><p>It then ate an eel.</p>"
BLOG = {
    "a.test/": Reply(f'<title>River notes</title>{TEASER}<nav><a href="/tag">Cats</a> <a href="/code">C</a></nav>'),
    "a.test/tag": Reply(f'<title>Cats | River notes</title>{TEASER}<nav><a href="/post?view=print">Print</a></nav>'),
    "a.test/post": Reply(POST),
    "a.test/post?view=print": Reply(f'<link rel=canonical href="/post">{POST}<p>Printed.</p>'),
    "a.test/code": Reply(f"<html lang=zh-CN><title>C</title><p>示例</p><pre>{'int main(void); ' * 50}</pre>"),
}
OTHER = {"b.test/": page(text=f"{OPENING} So says a walrus.", title="Elsewhere")}


def urls(run, *words):
    return [record["url"] for record in run.json("search", *words, "--json")]


def test_a_blog_is_searched_by_its_posts(run):
    run.crawl(BLOG, text=1)
    expected = {
        "at first light an otter slid": ["http://a.test/post"],
        "otter before:2020": ["http://a.test/post"],
        "cats site:a.test/tag": ["http://a.test/tag"],
        "lang:zh": ["http://a.test/code"],
    }
    assert {query: urls(run, query) for query in expected} == expected
    assert urls(run, "river notes")[0] == "http://a.test/"
    assert "http://a.test/post · 2019-03-04" in run("search", "eel").out


def test_newest_puts_a_dated_page_first(run):
    run.crawl(BLOG | OTHER, seed="http://b.test/ http://a.test/", text=1)
    assert urls(run, "otter OR walrus") == ["http://b.test/", "http://a.test/post"]
    assert urls(run, "otter OR walrus", "--newest") == ["http://a.test/post", "http://b.test/"]


def test_a_misspelt_word_is_named_and_respelt(run):
    run.crawl(BLOG, text=1)
    notes = run("search", "otter fotbridge").log
    assert "Not found: fotbridge" in notes
    assert "Did you mean: otter footbridge" in notes


def test_a_crawl_shows_its_members_alone_even_where_another_has_the_original(run):
    story = page(text=f"{OPENING} So says a walrus.", title="Elsewhere")
    run.crawl({"b.test/": story, "c.test/": page(text="narwhal")}, seed="http://b.test/ http://c.test/", text=1)
    run.crawl({"a.test/": story}, crawl="ours", text=1)
    assert urls(run, "walrus") == ["http://b.test/"]
    assert urls(run, "walrus", "--crawl", "ours", "--role", "seed") == ["http://a.test/"]
    assert urls(run, "walrus", "--crawl", "ours", "--role", "near") == []
    assert "narwhal" not in run("search", "narwal", "--crawl", "ours").log


def test_a_role_needs_a_crawl(run):
    run.crawl(BLOG)
    assert "--role needs --crawl" in run("search", "otter", "--role", "seed", code=2).log


def test_a_page_that_is_denied_later_is_left_out_however_many_match(run, monkeypatch):
    monkeypatch.setattr(ranking, "GROUP", 2)
    site = {f"a.test/{name}": page(title=name, text=f"{name} otter") for name in ("one", "two", "shop", "three")}
    site["a.test/"] = page(*(address.removeprefix("a.test") for address in site))
    run.crawl(site, crawl="ours", text=1)
    run.crawl(site, crawl="ours", text=1, deny="/shop")
    assert sorted(urls(run, "otter", "--crawl", "ours")) == [
        f"http://a.test/{name}" for name in ("one", "three", "two")
    ]

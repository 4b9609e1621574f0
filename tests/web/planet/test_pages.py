import re

import pytest
from playwright.sync_api import sync_playwright

from tests.blogs import DailyRuns, post, rss

HOSTILE = [
    "<script>document.title = 'ran'</script><img src=/missing onerror=\"document.title = 'ran'\">",
    "<style>article { display: none }</style><link rel=stylesheet href=/evil.css>",
    "<iframe src=/evil></iframe><object data=/evil></object><form action=/evil><input autofocus></form>",
    '<meta http-equiv=refresh content="0;/evil"><base href=/evil><div style="position: fixed; inset: 0">Cover',
    "</section></article></main><table><tr><td><b><a href=/x><h1>Never closed <!--",
    "<math><mtext><table><mglyph><style><img src=/missing onerror=\"document.title = 'ran'\">",
    "<ul><li><div><button><li>Nested</li></button></div></li></ul><plaintext>",
    f"<pre>{'code ' * 200}</pre><p>{'word' * 200}</p><table><tr>{'<td>cell' * 60}</table>",
    f"<img src=/wide width=3000 height=500>{'<blockquote>' * 40}Deep",
]
WIDE_IMAGE = '<svg xmlns="http://www.w3.org/2000/svg" width="3000" height="500"/>'
NEIGHBOURS = """[...document.querySelectorAll('body > main > article')].filter(post => post.innerText.includes('Calm'))
    .map(post => [post.querySelector('.content').innerHTML, getComputedStyle(post).fontWeight, post.offsetWidth])"""


def test_hostile_posts_run_nothing_and_leave_their_neighbours_whole(read, publish, chromium, tmp_path):
    posts = [(post(f"H{n}", 2 * n + 1, text), post(f"N{n}", 2 * n, "Calm")) for n, text in enumerate(HOSTILE)]
    read({"a.test": rss(*(item for pair in posts for item in pair))}, text="1")
    # Without the page's own policy, which a keeper's template may lack.
    (templates := tmp_path / "look").mkdir()
    (templates / "planet.html").write_text('{% extends "default/planet.html" %}{% block policy %}{% endblock %}')
    site = publish(templates=str(templates))
    loaded = set()

    def answer(route):
        loaded.add(route.request.resource_type)
        route.fulfill(content_type="image/svg+xml", body=WIDE_IMAGE if "wide" in route.request.url else "")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        tab = browser.new_page(viewport={"width": 360, "height": 9000})
        tab.route(re.compile("^http"), answer)
        tab.goto((site.folder / "index.html").as_uri(), wait_until="networkidle")
        neighbours = tab.evaluate(NEIGHBOURS)
        assert tab.title() == "Planet"
        assert loaded == {"image"}
        assert (
            tab.locator("body").locator("script, style, link, iframe, object, form, input, [style*=fixed]").count() == 0
        )
        assert neighbours == [["Calm", "400", neighbours[0][2]]] * len(HOSTILE)
        assert tab.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    ("text", "more", "selector"),
    [
        ('<img src="/file">', "", ".content img::attr(src)"),
        ("", '<enclosure url="/file" type="image/png"/>', ".media img::attr(src)"),
        ("Notes", '<enclosure url="/file" type="audio/mpeg"/>', "audio[controls]::attr(src)"),
        ("Notes", '<enclosure url="/file" type="video/mp4"/>', "video[controls]::attr(src)"),
        ("Notes", '<enclosure url="/file"/>', ".media a::attr(href)"),
    ],
)
def test_a_comic_shows_its_image_and_a_podcast_its_player(read, publish, text, more, selector):
    read({"a.test": rss(post("One", 1, text, more=more))}, text="1")
    site = publish()
    assert site.page().css(selector).getall() == ["http://a.test/file"]
    assert "http://a.test/file" in site.files["index.atom"]


def test_names_and_titles_stay_text(read, publish):
    markup = "&lt;script&gt;x&lt;/script&gt;"
    read({"a.test": rss(post(markup, 1, link="/1", more=f"<author>{markup}</author>"))})
    site = publish(title="<script>y</script>")
    assert site.titles() == ["<script>x</script>"]
    assert not site.page().css("script")


def test_a_crawl_that_keeps_no_text_shows_summaries_and_erases_no_html(simulate, clock, db, publish):
    read = DailyRuns(simulate, clock, db)
    routes = {"a.test": rss(post("One", 1, "<b>Bold</b>"))}
    read(routes, text="0")
    assert publish(db=db).page().css(".content > *").get() == "<p>Bold</p>"
    read(routes, text="1")
    read(routes, text="0")
    assert publish(db=db).page().css(".content > *").get() == "<b>Bold</b>"


def test_a_feed_that_turns_noindex_loses_its_html(read):
    feed = rss(post("One", 1, "Words"))
    read({"a.test": feed}, text="1")
    feed.headers["X-Robots-Tag"] = "noindex"
    read({"a.test": feed}, text="1")
    assert [(entry["content"], entry["summary"]) for entry in read.export("entries")] == [(None, None)]
    assert read.texts() == {}


class Footer:
    def process_item(self, item):
        if "feed" in item:
            item["content"] += "<script>x</script><p>Footer"
        return item


def test_html_that_a_pipeline_adds_is_cleaned_too(read):
    read({"a.test": rss(post("One", 1, "Words"))}, text="1", settings={"ITEM_PIPELINES": {Footer: 100}})
    assert read.export("entries")[0]["content"] == "Words<p>Footer</p>"


def test_a_style_sheet_and_a_post_template_can_be_replaced(read, publish, tmp_path):
    read({"a.test": rss(post("One", 1, "<b>Bold</b>"))}, text="1")
    (templates := tmp_path / "look").mkdir()
    (templates / "planet.css").write_text("body { color: teal }")
    (templates / "planet_post.html").write_text("<q>{{ post.title }} {{ post.content }}</q>")
    page = publish(title="Bakers", templates=str(templates)).page()
    assert page.css("style::text").get() == "body { color: teal }"
    assert page.css("q").get() == "<q>One <b>Bold</b></q>"
    assert page.css("h1::text").get() == "Bakers"

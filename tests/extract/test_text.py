import asyncio

import psutil
import pytest

from squicrawl.extract import main_text
from squicrawl.extract.html import Html
from squicrawl.extract.language import language_of
from squicrawl.extract.text_queue import TextQueue
from tests.extract.generated import text_of

STORY = "The otters came back to the river in spring, and the whole village went down to watch them play."
COSTLY = "<object>" * 90_000 + "<a>" * 90_000


def page_of(markup):
    return Html(markup, "http://a.test/")


def test_the_main_text_is_kept_apart_from_the_rest():
    page = page_of(
        "<title>T</title><nav><a href=/>Home</a></nav><article><h1><b>O</b>tters</h1>"
        f"<p>{STORY}\n Ask  ann@b.test</p><pre>one\n  two</pre><table><tr><td>left<td>right</table></article>"
        "<footer>Imprint</footer>"
    )
    assert text_of(page) == (f"Otters\n{STORY} Ask …\none\ntwo\nleft right", "Home\nImprint")


@pytest.mark.parametrize(
    "boilerplate",
    ["<figcaption>Ours</figcaption>", "<div class=post-share>Ours</div>", "<ol id=comments><li>Ours</ol>"],
)
def test_boilerplate_inside_an_article_is_set_apart(boilerplate):
    assert text_of(page_of(f"<article>{STORY}{boilerplate}The end</article>")) == (f"{STORY}\nThe end", "Ours")


@pytest.mark.parametrize("attributes", ["id=shared-memory", "class='post tag-cookies'", "class=shareholder-letter"])
def test_a_name_that_only_resembles_boilerplate_is_none(attributes):
    sections = [f"<section {attributes * (n == 2)}>{STORY} ({n})</section>" for n in range(5)]
    assert text_of(page_of(f"<div>{''.join(sections)}</div>")).rest == ""


def test_a_story_is_kept_whatever_its_class():
    assert text_of(page_of(f"<main><div class=has-comments><div>{STORY}</div></div>Home</main>")).main.startswith(STORY)


def test_a_page_of_many_posts_keeps_them_all():
    posts = [f"{STORY} ({n})" for n in range(5)]
    markup = "".join(f"<div><div class=post><p>{post}</div></div>" for post in posts)
    assert text_of(page_of(f"<div>Home</div><div>{markup}</div>")) == ("\n".join(posts), "Home")


def test_a_page_laid_out_in_a_table_keeps_its_paragraphs():
    assert page_of("<table><tr><td>Home<td><p>One<p>Two</table>").visible_text == "Home\nOne\nTwo"


def test_a_page_with_no_main_text_still_gives_its_text():
    assert text_of(page_of("<nav>Only<br>a menu</nav>")) == ("Only\na menu", "")


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("<details><summary>Shipping</summary>Parcels</details>", "Shipping Parcels"),
        ("<body hidden>one<center>two</center>three<form>four</form>five", "one two three four five"),
        ("<article>one</article><article>two</article>", "one two"),
        ("<FIGURE>one</FIGURE><LABEL>two</LABEL><LABEL>three</LABEL>", "one two three"),
        ("<p>See <a href=1>one</a><a href=2>two</a> and all the others", "See one two and all the others"),
        ("<ruby>大<rt>おお</rt>阪</ruby>", "大阪"),
        ("<ruby><rb>大</rb><rp>(<rt lang=ja>おお<rp>)</ruby>阪", "大阪"),
        ('<span title="a > b">o</span><i class=\'hidden\'>n</i><img alt="<">e', "one"),
        ("one<p hidden>no</p><span hidden>no</span><template>no</template><p>two", "one two"),
        ("<style>no</style><script>'<p><!--'</SCRIPT>one <!--> two <!-- <script> --> three", "one two three"),
        ('<script src="a.js"/><p>one</p>', "one"),
        ("e\u0301" + "\u0316\u0301" * 500, "é" + "\u0316" * 15 + "\u0301" * 14),
    ],
)
def test_words_are_those_that_a_reader_sees(markup, words):
    page = page_of(markup)
    assert page.visible_text.split() == text_of(page).main.split() == words.split()


def test_a_page_too_costly_for_a_dom_gives_its_text_and_harms_no_other():
    assert text_of(page_of(f"<nav>Menu</nav>{COSTLY}x")) == ("Menu\nx", "")
    assert text_of(page_of(f"<nav>Menu</nav><p>{STORY}")) == (STORY, "Menu")


def test_pages_that_wait_together_each_get_their_own_text():
    pages = [page_of(f"<nav>Menu {n}</nav><p>{STORY}") for n in range(5)]

    async def read():
        queue = TextQueue()
        return await asyncio.gather(*map(queue.text_of, [*pages[:2], page_of(COSTLY), *pages[2:]]))

    assert [text.rest for text in asyncio.run(read())] == ["Menu 0", "Menu 1", "", "Menu 2", "Menu 3", "Menu 4"]


def test_a_killed_reader_of_main_text_is_replaced():
    assert text_of(page_of("<p>First")).main == "First"
    (worker,) = [child for child in psutil.Process().children() if _runs_main_text(child)]
    worker.kill()
    worker.wait()
    assert text_of(page_of(f"<nav>Menu</nav><p>{STORY}")) == (STORY, "Menu")


def test_a_reader_of_main_text_that_cannot_start_is_an_error(monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(RuntimeError, match="does not start"):
        main_text._Worker().texts_of([b"<p>One"])


def _runs_main_text(process):
    return process.status() != psutil.STATUS_ZOMBIE and main_text.__name__ in process.cmdline()


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (STORY, "en"),
        (f"\x00{STORY}\ufdd0\n<", "en"),
        ("Die Otter kamen im Frühling an den Fluss zurück, und das ganze Dorf sah ihnen beim Spielen zu.", "de"),
        ("הלוטרות חזרו אל הנהר באביב, וכל הכפר ירד לראות אותן משחקות.", "he"),
        ("水獺在春天回到了河裡\uff0c全村的人都來看牠們玩耍。", "zh"),
        ("Home", None),
        ("12 345 " * 50, None),
        ("", None),
    ],
)
def test_language(text, language):
    assert language_of(text) == language

import pytest

from squicrawl.extract.html import Extras, read_markup

STORY = "The otters came back to the river in spring, and the whole village went down to watch them play."


def page_of(markup):
    return read_markup(markup, "http://a.test/", Extras.MAIN_TEXT | Extras.VISIBLE_TEXT)


def text_of(page):
    return page.text.main, page.text.rest


def test_the_main_text_is_kept_apart_from_the_rest():
    page = page_of(
        "<title>T</title><nav><a href=/>Home</a></nav><article><h1><b>O</b>tters</h1>"
        f"<p>{STORY}\n Ask  ann@b.test</p><pre>one\n  two</pre><table><tr><td>left<td>right</table></article>"
        "<footer>Imprint</footer>"
    )
    assert text_of(page) == (f"Otters\n{STORY} Ask …\none\ntwo\nleft right", "Home\nImprint")


@pytest.mark.parametrize(
    "boilerplate",
    [
        "<figcaption>Ours</figcaption>",
        "<div class=post-share>Ours</div>",
        "<p class=RelatedLinks>Ours</p>",
        "<ol id=comments><li>Ours</ol>",
    ],
)
def test_boilerplate_inside_an_article_is_set_apart(boilerplate):
    assert text_of(page_of(f"<article>{STORY}{boilerplate}The end</article>")) == (f"{STORY}\nThe end", "Ours")


@pytest.mark.parametrize("attributes", ["id=shared-memory", "class='post tag-cookies'", "class=shareholder-letter"])
def test_a_name_that_only_resembles_boilerplate_is_none(attributes):
    sections = [f"<section {attributes * (n == 2)}>{STORY} ({n})</section>" for n in range(5)]
    assert page_of(f"<div>{''.join(sections)}</div>").text.rest == ""


def test_a_story_is_kept_whatever_its_class():
    assert page_of(f"<main><div class=has-comments><div>{STORY}</div></div>Home</main>").text.main.startswith(STORY)


def test_a_page_of_many_posts_keeps_them_all():
    posts = [f"{STORY} ({n})" for n in range(5)]
    markup = "".join(f"<div><div class=post><p>{post}</div></div>" for post in posts)
    assert text_of(page_of(f"<div>Home</div><div>{markup}</div>")) == ("\n".join(posts), "Home")


def test_the_sections_of_a_manual_stay_together_though_one_is_most_of_it():
    sections = f"<section><p>{STORY} (1)<p>{STORY} (2)</section><section><p>{STORY} (3)</section>"
    assert page_of(f"<div>Home</div><div>{sections}</div>").text.rest == "Home"


@pytest.mark.parametrize("wrapper", ["<div>", "<form>"])
def test_comments_that_are_longer_than_the_story_are_not_the_main_text(wrapper):
    comments = f"<div id=comments><div><p>First: {STORY}<p>Second: {STORY}</div></div>"
    assert page_of(f"{wrapper}<div>Home</div><div><p>{STORY}</div>{comments}").text.main == STORY


def test_a_comment_is_not_the_main_text_of_a_story_that_is_set_in_divs():
    story = f"<article><div>{STORY} (1)</div><div>{STORY} (2)</div></article>"
    page = page_of(f"{story}<div id=comments><div><p>First: {STORY}</div></div>")
    assert text_of(page) == (f"{STORY} (1)\n{STORY} (2)", f"First: {STORY}")


def test_a_story_that_is_set_in_divs_outweighs_a_lone_paragraph():
    lines = [f"{STORY} ({n})" for n in range(6)]
    story = "".join(f"<div>{line}</div>" for line in lines)
    page = page_of(f"<div>Home</div><div>{story}</div><div><p>About: {STORY} And so on.</div>")
    assert page.text.main == "\n".join(lines)


def test_paragraphs_may_end_with_line_breaks():
    assert text_of(page_of(f"<div>Home</div><div>{STORY}<br><br>The end</div>")) == (f"{STORY}\nThe end", "Home")


def test_a_line_break_after_a_block_does_not_make_it_a_paragraph():
    comments = f"<div id=comments><p>First: {STORY * 2}</div><br clear=all>"
    assert page_of(f"<div>Home</div><div><p>{STORY}</div><div>{comments}</div>").text.main == STORY


def test_short_chinese_paragraphs_outweigh_a_block_of_code():
    story = "春天水獭回到了河里，全村的人都到河边去看它们玩耍。"
    page = page_of(f"<div>Home</div><div><p>{story}<div><pre>{'x = 1; ' * 20}</pre></div></div>")
    assert page.text.rest == "Home"


def test_a_footer_is_not_the_main_text_of_a_page_without_other_prose():
    assert page_of(f"<ul><li>Otters</ul><div class=footer><p>{STORY}</div>").text.main.startswith("Otters")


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
    assert page.visible_text.split() == page.text.main.split() == words.split()


@pytest.mark.parametrize("extras", [Extras.NONE, Extras.MAIN_TEXT])
def test_the_text_for_comparing_pages_has_all_their_words(extras):
    markup = f"<nav>Home</nav><div><p>{STORY}</div><table><td>1<td>2</table><script>code</script>"
    page = read_markup(markup, "http://a.test/", extras)
    assert sorted(page.raw_text.split()) == sorted(f"Home {STORY} 1 2".split())

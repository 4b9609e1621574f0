import pytest
import turbohtml
from hypothesis import given
from hypothesis import strategies as st

from squicrawl.extract.feed.safe_html import MAX_SIZE, safe_html, text_as_html


def cleaned(markup):
    return safe_html(markup, "http://a.test/blog/feed", "http://a.test/blog/post")


@pytest.mark.parametrize(
    "hostile",
    [
        "<script>alert(1)</script>",
        "<style>body { display: none }</style>",
        '<link rel="stylesheet" href="/x.css"><base href="http://b.test/"><meta http-equiv="refresh" content="0;/">',
        '<input name="password"><button>Send</button><textarea>x</textarea>',
        "<svg onload=alert(1)><script>alert(1)</script></svg>",
        '<iframe srcdoc="<script>alert(1)</script>"></iframe>',
        '<iframe src="javascript:alert(1)"></iframe>',
        '<img src="/count.gif" width="1" height="1">',
        "<p hidden>Not for readers</p>",
        "</section></article></main><!-- ",
    ],
)
def test_only_the_words_of_a_hostile_post_are_left(hostile):
    assert cleaned(f"Words{hostile}") == "Words"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<p id="a" class="b" style="position: fixed" onclick="x()">Hi', "<p>Hi</p>"),
        ('<a href=" java\tscript:x()">Hi</a>', "<a>Hi</a>"),
        ('<a href="../about#me">Hi</a>', '<a href="http://a.test/about#me">Hi</a>'),
        ('<a href="#note">1</a>', '<a href="http://a.test/blog/post#note">1</a>'),
        ('<img src="a.png" title="Joke" onerror="x()">', '<img src="http://a.test/blog/a.png" title="Joke">'),
        ('<img src="data:,x" data-src="//b.test/a.png">', '<img src="http://b.test/a.png">'),
        ('<img src="/72x72/1f642.png" class="wp-smiley" alt="🙂">', "🙂"),
        ('<img src="data:,x" alt="An otter">', "An otter"),
        ('<iframe src="http://tube.test/1"></iframe>', '<a href="http://tube.test/1">Embedded from tube.test</a>'),
        ('<video src="/a.mp4" autoplay></video>', '<video src="http://a.test/a.mp4" controls=""></video>'),
        ("<section>One</section><form>Two</form>", "<div>One</div><div>Two</div>"),
        ("<pre>if a &lt; b:\n\tpass</pre>", "<pre>if a &lt; b:\n\tpass</pre>"),
        ("<math><mi>x</mi><annotation>x</annotation></math>", "<math><mi>x</mi></math>"),
        ('<a href="mailto:ann@a.test">ann&#64;a.test</a>', "<a>…</a>"),
        ('<a href="/?to=ann%40a.test">Write</a>', "<a>Write</a>"),
        ("A\x00&#11;\ud800B", "AB"),
        ("<p> </p><script>x</script>", None),
    ],
)
def test_a_post_is_adapted_to_its_new_place(markup, expected):
    assert cleaned(markup) == expected


NAMES = "a b div li ul p h1 table td section article button form object math mtext svg select plaintext xmp nav"
TAGS = [f"<{slash}{name}>" for name in NAMES.split() for slash in ("", "/")]


@given(st.lists(st.sampled_from([*TAGS, "x", "<!--", '<a b="'])))
def test_no_markup_reaches_past_the_element_that_holds_it(pieces):
    page = turbohtml.parse(f"<div><div>{cleaned(''.join(pieces))}</div><hr></div>")
    assert page.select("body > div > div:first-child + hr:last-child")


@pytest.mark.parametrize(
    "markup",
    ["<div>x" * 20_000, "word " * MAX_SIZE, "<p>" + "".join(f"<b id={n}>" for n in range(400)) + "<p>x" * 2000],
    ids=["deep", "long", "multiplying"],
)
def test_a_costly_post_is_of_bounded_size(markup):
    assert len(cleaned(markup)) <= 2 * MAX_SIZE


def test_plain_text_keeps_its_paragraphs():
    assert text_as_html("a < b\nc\n\nd") == "<p>a &lt; b<br>c</p><p>d</p>"

"""Lists of posts are told from posts by their structure."""

import pytest

from squicrawl.extract.html import Extras, read_markup

EXCERPT = "<p>At first light an otter slid under the footbridge, and surfaced beside the reeds.</p>"
BODY = EXCERPT * 12


def repeated(markup, times=3):
    return "".join(markup.format(number=number, excerpt=EXCERPT) for number in range(times))


TEASER = '<article><h2><a href="/p{number}">A morning, part {number}</a></h2>{excerpt}</article>'
LISTS = {
    "teasers": repeated(TEASER),
    "one teaser": repeated(TEASER, 1),
    "one whole post": f'<article><h2><a href="/p">A morning</a></h2>{BODY}</article>',
    "titles and texts side by side": repeated('<h2><a href="/p{number}">A morning, {number}</a></h2>{excerpt}'),
    "links stretched over teasers": repeated('<div><h2>Part {number}</h2>{excerpt}<a href="/p{number}"></a></div>'),
    "teasers with no heading": repeated('<article><a href="/p{number}">A long morning</a>{excerpt}</article>'),
    "teasers in groups": f"<section>{repeated(TEASER, 2)}</section>" * 4,
    "teasers beside a long side bar": f'{repeated(TEASER, 1)}<div id="sidebar">{BODY}</div>',
    "bare titles": repeated('<li>3 May 2020 <a href="/p{number}">A morning by the river</a></li>'),
}
POSTS = {
    "plain": BODY,
    "with a title that links to itself": f'<h2><a href="/here/">A morning</a></h2>{BODY}',
    "with its author in a heading": f'<h3><a href="/ann">Ann Smith</a></h3>{BODY}',
    "with links to other sites for headings": repeated('<h2><a href="http://b.test/">Seen {number}</a></h2>{excerpt}'),
    "short, with recommendations": f"<article><h1>Cats</h1>{EXCERPT * 2}</article>{repeated(TEASER, 6)}",
    "short, with a menu": "<p>A photo.</p>" + repeated('<a href="/p{number}">Menu {number}</a> ', 8),
}


def is_list(body):
    markup = f"<title>Cats | Notes</title><h1>Cats</h1>{body}"
    return read_markup(markup, "http://a.test/here", Extras.MAIN_TEXT).text.is_list


@pytest.mark.parametrize("kind", LISTS)
def test_a_list(kind):
    assert is_list(LISTS[kind])


@pytest.mark.parametrize("kind", POSTS)
def test_a_post(kind):
    assert not is_list(POSTS[kind])

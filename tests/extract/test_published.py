import json

import pytest

from squicrawl.extract.html import Extras, read_markup

STORY = "<p>The otters came back to the river in spring, and the whole village went down to watch them play.</p>"
DAY = "2019-03-05T00:00:00Z"
TIME = "<time datetime=2019-03-05>Tuesday</time>"
OTHER_TIME = "<time datetime=2021-07-01>Later</time>"


def text_of(markup):
    return read_markup(markup, "http://a.test/post/", Extras.MAIN_TEXT).text


def json_ld(data):
    return f"<script type='application/ld+json'>{json.dumps(data)}</script>"


def teasers(count, text=STORY):
    return "".join(f"<article><h2><a href=/{n}/>Post {n}</a></h2>{OTHER_TIME}{text}</article>" for n in range(count))


STATED = {
    "open graph": "<meta property=article:published_time content=2019-03-05T01:00:00+01:00>",
    "dublin core": "<meta name=DC.date content=2019-03-05>",
    "citation": "<meta name=citation_date content=2019/03/05>",
    "json-ld": json_ld({"@type": "BlogPosting", "datePublished": "2019-03-05", "dateModified": "2021-07-01"}),
    "json-ld graph": json_ld({"@graph": [{"@type": ["NewsArticle"], "datePublished": "2019-03-05"}]}),
    "microdata": f"<div><meta itemprop=datePublished content=2019-03-05>{OTHER_TIME}</div>",
    "microformats 2": "<div class=h-entry><span class=dt-published>5 March 2019</span></div>",
    "microformats 1": "<abbr class='published updated' title=2019-03-05>Tuesday</abbr>",
    "byline": f"<article><h1><a href=index.html>Otters</a></h1><footer>{TIME}, changed {OTHER_TIME}</footer></article>",
    "header with the title": f"<header><h1>Otters</h1>{TIME}</header>",
    "after the change": f"<time class=updated datetime=2021-07-01></time>{TIME}",
    "among others' dates": f"<aside>{OTHER_TIME}</aside><div class=comment>{OTHER_TIME}</div>{TIME}",
    "under related posts": f"<div>{teasers(2, '')}</div>{TIME}",
    "after broken ones": f"<meta name=date content=x><script type=application/ld+json>datePublished</script>{TIME}",
}
UNSTATED = {
    "a change": "<meta property=article:modified_time content=2019-03-05>",
    "a year": "<meta name=date content=2019>",
    "day or month": "<meta name=date content=05/03/2019>",
    "the zero of a generator": "<meta property=article:published_time content=0001-01-01T00:00:00Z>",
    "a comment": f"<ol id=comments><li>{TIME}</ol>",
    "a comment's json-ld": json_ld(
        {"@type": "Article", "comment": {"@type": "Comment", "datePublished": "2019-03-05"}}
    ),
    "the site's footer": f"<footer>Built on {TIME}</footer>",
    "the masthead": f"<header><h1><a href=/>Daily</a></h1>{TIME}</header>",
    "running text": f"<p>{'It is a long story. ' * 9} On {TIME} they came.</p>",
    "a link to another post": f"<ul><li>{TIME} <a href=/other>Other</a></ul>",
    "another post's teaser": f"<h1>Tag</h1><article><h1><a href=/other>Tag</a></h1>{TIME}</article>",
    "a teaser with no heading": f"<article><div>{TIME}</div><div><a href=/other>CV</a></div></article>",
    "a timetable": "".join(f"<div><time datetime=2019-03-0{day}></time></div>" for day in (1, 2, 3)),
    "plain text and the URL": "<link rel=canonical href=/2019/03/05/post><p>5 March 2019",
}


@pytest.mark.parametrize("markup", STATED.values(), ids=STATED)
def test_a_stated_date_is_read(markup):
    assert text_of(markup + STORY * 3).published == DAY


@pytest.mark.parametrize("markup", UNSTATED.values(), ids=UNSTATED)
def test_no_date_is_guessed(markup):
    assert text_of(markup + STORY * 3).published is None


def test_a_date_keeps_the_day_that_the_page_shows():
    stated = "2019-01-01T00:30:00+08:00"
    assert text_of(f"<meta property=article:published_time content={stated}>").published == stated


def test_a_list_of_posts_has_no_date_of_its_own():
    text = text_of(f"<meta name=date content=2019-03-05><main>{teasers(3)}</main>")
    assert text.is_list
    assert text.published is None

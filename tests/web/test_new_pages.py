import feedparser

from squicrawl.model.plan import DAY
from squicrawl.web.new_pages import MOST_PER_SITE_AND_DAY
from tests.cli import only_on
from tests.loopback import page, prose
from tests.web.visitor import visitor


def post(title, published=None):
    head = f'<meta property="article:published_time" content="{published}">' if published else ""
    return page(title=title, text=prose(title), head=head)


def blog(host, **posts):
    return {f"{host}/": page(*posts), **{f"{host}/{path}": reply for path, reply in posts.items()}}


def test_pages_count_from_their_date_or_first_sighting(db, simulate, clock):
    posts = {
        "a": post("Old", "2020-01-02"),
        "b": post("Undated"),
        "c": post("Dated ahead", "2027-01-16T20:00:00+02:00"),
    }
    simulate(blog("start.test", **posts), db=db, text="1")
    clock.now += DAY / 2
    posts |= {"b": page(title="Undated", text=prose("edited")), "d": post("Later")}
    simulate(blog("start.test", **posts), db=db, text="1")
    titles = visitor(db)("/new").texts(".results h2")
    assert titles[0] == "Later"
    assert sorted(titles[1:3]) == ["Dated ahead", "Undated"]
    assert titles[3:] == ["Old"]


@only_on("sqlite")
def test_one_site_does_not_push_out_the_others(db, simulate):
    routes = blog("start.test", **{f"p{n}": post(f"Flood {n}") for n in range(60)})
    routes |= blog("quiet.test", a=post("Quiet", "2020-01-02"))
    simulate(routes, db=db, seed="http://start.test/ http://quiet.test/", text="1")
    assert visitor(db)("/new").texts(".results h2")[MOST_PER_SITE_AND_DAY:] == ["Quiet"]


@only_on("sqlite")
def test_the_feed_is_sound_atom_in_which_text_stays_text(db, simulate):
    simulate(blog("start.test", **{"a?x=1&y": post("&lt;b&gt; ]]&gt; &amp;", "2020-01-02")}), db=db, text="1")
    answer = visitor(db, public_url="https://ring.test/find/", title="A & B")("/new.atom")
    parsed = feedparser.parse(answer.body)
    assert answer.headers["Content-Type"].startswith("application/atom+xml")
    assert not parsed.bozo
    assert parsed.feed.title == "A & B: new pages"
    assert parsed.feed.links[0].href == "https://ring.test/find/new.atom"
    entries = [(entry.title, entry.link, entry.updated) for entry in parsed.entries]
    assert entries == [("<b> ]]> &", "http://start.test/a?x=1&y", "2020-01-02T00:00:00Z")]


def test_with_no_pages_both_are_empty(db, simulate):
    simulate({}, db=db)
    assert "no page to show" in visitor(db)("/new").text()
    assert feedparser.parse(visitor(db)("/new.atom").body).version == "atom10"

import pytest

from squicrawl.extract.html import read_markup
from squicrawl.policy.placeholders import MIN_SITES, Templates, are_many
from tests.loopback import prose

NAMES = ["otter", "badger", "heron", "stoat", "marten", "plover"]
LETTER = prose("for sale", 30)

PLACEHOLDERS = {
    "a default page": lambda name: "<h1>It works!</h1>",
    "named in another case": lambda name: f"<title>{name.title()}</title><p>WWW.{name.upper()}.TEST steht zum Verkauf",
    "named in its links": lambda name: f"<p>准备中<a href=http://ads.test/{name}.test?r={len(name)}>买</a>",
    "with a script": lambda name: f"<p>{name}.test is te koop<script src=//ads.test/p.js></script>",
    "with a request id": lambda name: f"<p>No site here yet. Request {name.encode().hex()}",
    "with its own price and advertisers": lambda name: (
        f"<p>{name}.test {LETTER} ${len(name)}99 <a href=http://{name[::-1]}.test/>{name[::-1]}.test</a>"
    ),
}
HONEST = {
    "a syndicated story": lambda name: f"<p>{prose('story', 800)}",
    "a short story in a full menu": lambda name: f"<p>{LETTER}" + "".join(f"<a href=/{n}>x</a>" for n in range(40)),
    "one theme": lambda name: f"<h1>{name}.test</h1><p>{prose(name, 6)}<footer>{LETTER}</footer>",
    "a script shell": lambda name: "<div id=app>Loading</div><script src=/app.js></script>",
    "other links": lambda name: f"<p>Friends of {name}.test <a href=http://{name[::-1]}.test/>here</a>",
    "only a picture": lambda name: "<img src=/me.jpg>",
}


def templates(markup_of):
    urls = {name: f"http://www.{name}.test/" for name in NAMES}
    return [read_markup(markup_of(name), url).template for name, url in urls.items()]


@pytest.mark.parametrize("kind", PLACEHOLDERS)
def test_copies_of_a_placeholder_have_one_template(kind):
    first, *others = templates(PLACEHOLDERS[kind])
    assert first is not None
    assert set(others) == {first}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_look_alikes_share_no_template(kind):
    found = [template for template in templates(HONEST[kind]) if template is not None]
    assert len(set(found)) == len(found)


def test_one_name_under_many_suffixes_counts_once():
    roots, seen = [f"otter.{suffix}" for suffix in ("com", "org", "net", "de", "co.uk", "fr")], Templates()
    assert not are_many(roots)
    assert {seen.add_sighting(1, root) for root in roots} == {1}
    assert [seen.add_sighting(1, f"{name}.test") for name in NAMES][-2:] == [MIN_SITES, MIN_SITES]

"""A site is found by its name, host or URL, home page first."""

import pytest

from tests.search.pages import found, page, store

HOME = page("http://marzipan.test/", "Welcome.", "Almond Days | a baker's notes")
INNER = [
    page(
        f"http://marzipan.test/{n}", f"Marzipan {n} at http://marzipan.test/ in almond days", f"Cake {n} | Almond Days"
    )
    for n in range(3)
]


@pytest.mark.parametrize(
    "query", ["marzipan.test", "http://marzipan.test/", "https://WWW.marzipan.test", "almond days", "marzipan"]
)
def test_the_home_page_is_first(sqlite, query):
    store(sqlite, *INNER, HOME)
    assert found(sqlite, query)[0] == HOME.url


def test_a_name_may_stand_in_the_inner_titles_alone(sqlite):
    store(sqlite, *INNER, HOME._replace(title="Home"))
    assert found(sqlite, "almond days")[0] == HOME.url


def test_a_url_finds_its_page(sqlite):
    store(sqlite, *INNER, HOME)
    assert found(sqlite, "https://marzipan.test/1/")[0] == INNER[1].url


def test_a_host_with_no_root_page_has_its_shortest_address_for_a_home(sqlite):
    store(sqlite, page("http://b.test/en/news", "News."), page("http://b.test/en/", "Hello."))
    assert found(sqlite, "b.test") == ["http://b.test/en/"]


def test_what_many_sites_are_called_is_no_name(sqlite):
    homes = [page(f"http://s{n}.test/", f"Site {n}.", f"Site {n} | Blog") for n in range(8)]
    store(sqlite, *homes, page("http://a.test/how", "A blog is a blog.", "Blog"))
    assert found(sqlite, "blog")[0] == "http://a.test/how"

from pathlib import Path

import pytest
from parsel import Selector

from squicrawl.model.errors import Problem
from squicrawl.web.planet.folder import write_site
from tests.blogs import post, rss


@pytest.fixture
def folder(read, tmp_path):
    """Not yet written, for a planet of three pages."""
    read({"a.test": rss(*(post(f"P{n}", n) for n in range(201)))})
    (tmp_path / "public").mkdir()
    return tmp_path / "public"


def test_the_pages_lead_to_each_other_and_to_the_feed(folder, publish):
    site = publish()
    assert sorted(site.files) == ["blogs.opml", "index.atom", "index.html", "page-2.html", "page-3.html"]
    assert site.page("page-2.html").css(".pages a::attr(href)").getall() == ["index.html", "page-3.html"]
    assert site.page().css("link[type='application/atom+xml']::attr(href)").get() == "index.atom"
    assert site.titles("page-3.html") == ["P0"]


def test_only_our_own_left_over_pages_are_removed(folder, publish):
    own = {"style.css": "Mine", "page-9.html": "Mine", "blogs.opml": "Mine"}
    for name, text in own.items():
        (folder / name).write_text(text)
    publish()
    site = publish(limit=5)
    assert sorted(path.name for path in folder.iterdir()) == sorted([*own, "index.atom", "index.html"])
    assert {name: site.files[name] for name in own} == own
    assert "blogs.opml" not in site.files["index.html"]
    assert "blogs.opml is your own file" in site.notes[0]


def test_a_page_of_the_keepers_is_never_overwritten(folder, publish):
    (folder / "page-2.html").write_text("Mine")
    with pytest.raises(Problem, match=r"page-2\.html was not written by squicrawl"):
        publish()
    assert [path.name for path in folder.iterdir()] == ["page-2.html"]


def test_a_template_that_fails_on_one_page_changes_nothing(folder, publish, tmp_path):
    before = publish().files
    (tmp_path / "look").mkdir()
    (tmp_path / "look/planet.html").write_text("{{ 1 / (number - 1) }}")
    with pytest.raises(Problem, match=r"planet\.html, line 1"):
        publish(templates=str(tmp_path / "look"))
    assert {path.name: path.read_text() for path in folder.iterdir()} == before


def test_every_link_leads_to_a_whole_file_at_every_step(folder, publish, monkeypatch):
    replace = Path.replace
    steps = []

    def replace_and_look(source, target):
        replace(source, target)
        text = target.read_text()
        onward = Selector(text).css("[rel=next]::attr(href), .subscribe::attr(href)").getall()
        steps.append(text.endswith("-->\n") and all((folder / name).exists() for name in onward))

    monkeypatch.setattr(Path, "replace", replace_and_look)
    publish()
    assert steps == [True] * 5


def test_a_file_in_the_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "public").write_text("Mine")
    with pytest.raises(Problem, match="it is a file"):
        write_site(tmp_path / "public", {"index.html": ""})

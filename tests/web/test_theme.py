import os
import re

import pytest

from squicrawl.model.errors import BadArgument
from squicrawl.web.theme import BrokenTemplate, Theme


@pytest.fixture
def theme_with(tmp_path):
    def make(name, source):
        (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        return Theme("Otter Ring", str(tmp_path))

    return make


def test_a_file_replaces_one_template_and_leaves_the_others(theme_with):
    page = theme_with("style.css", "@media print{#top{color:red}}").render("base.html")
    assert "<style>@media print{ #top{color:red}}</style>" in page


def test_a_template_can_build_on_the_one_that_it_replaces(theme_with):
    source = '{% extends "default/base.html" %}{% block main %}{{ site_title }}{% endblock %}'
    assert "<main>\nOtter Ring</main>" in theme_with("base.html", source).render("base.html")


@pytest.mark.parametrize("source", ["{{ text }}", "{{ text | safe }}", "\ufeff{{ text }}"])
def test_web_text_stays_text(theme_with, source):
    assert theme_with("base.html", source).render("base.html", text="<b>") == "&lt;b&gt;"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\n{% if %}", "Expected an expression"),
        ("\n{{ 1 | nonsense }}", "No filter named 'nonsense'"),
        ("\n{{ nonsense }}", "'nonsense' is undefined"),
        ("\n{{ 1 / 0 }}", "division by zero"),
        ('\n{% include "nonsense.html" %}', "there is no template named 'nonsense.html'"),
        ('\n{% extends "base.html" %}', "it uses itself"),
        ("\n{% autoescape false %}{% endautoescape %}", "autoescape cannot be changed"),
        (b"\ncaf\xe9", "this is not UTF-8"),
    ],
)
def test_a_broken_template_is_named_with_its_line(theme_with, tmp_path, source, cause):
    with pytest.raises(BrokenTemplate, match=re.escape(f"{tmp_path / 'base.html'}, line 2: {cause}")):
        theme_with("base.html", source).render("base.html")


def test_a_mistake_of_syntax_is_found_before_any_page_is_rendered(theme_with):
    with pytest.raises(BrokenTemplate):
        theme_with("site.html", "{% for %}")


def test_an_edit_shows_without_a_restart(theme_with, tmp_path):
    theme = theme_with("base.html", "before")
    theme.render("base.html")
    (tmp_path / "base.html").write_text("after")
    os.utime(tmp_path / "base.html", (1, 1))
    assert theme.render("base.html") == "after"


def test_a_folder_of_mistyped_names_is_refused_with_the_right_ones(theme_with):
    with pytest.raises(BadArgument, match=r"the names are .*style\.css"):
        theme_with("styles.css", "")


@pytest.mark.parametrize("options", [{"title": " "}, {"folder": ""}, {"folder": "no-such-folder"}])
def test_empty_and_missing_values_are_refused(options):
    with pytest.raises(BadArgument):
        Theme(**options)

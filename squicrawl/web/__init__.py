"""The served pages, the report and the planet. Their templates escape everything, and link only to http(s) URLs."""

from functools import cache
from importlib import resources
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from squicrawl.model.text import clean_title, counted
from squicrawl.web import readable


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    folder = resources.files("squicrawl.web").joinpath("templates")
    loader = FunctionLoader(lambda name: folder.joinpath(name).read_text("utf-8"))
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "visible": lambda title: clean_title(title or ""),
        "readable": readable.url,
        "host": readable.host,
        "day": readable.day,
        "minute": readable.minute,
    }
    environment.tests["web_url"] = lambda url: (url or "").startswith(("http://", "https://"))
    return environment

"""The served pages, the report and the planet. Their templates escape everything, and link only to http(s) URLs."""

from typing import Any

from squicrawl.web.theme import Theme

_DEFAULT_THEME = Theme()


def render(template: str, **values: Any) -> str:
    """Render a page that always has our own name and look, such as the report."""
    return _DEFAULT_THEME.render(template, **values)

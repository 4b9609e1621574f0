"""The name and look of the pages: our templates, and any of the user's that replace them.

`serve` and `export entries` make a `Theme` from `--title` and `--templates`, and render every page through it.
"""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes

from squicrawl.model.errors import BadArgument
from squicrawl.model.paths import typed_path
from squicrawl.model.program import program_name
from squicrawl.model.text import clean_title, counted, printable
from squicrawl.web import readable

OUR_TEMPLATES = Path(__file__).parent / "templates"
# A user's template reaches the one that it replaces by this prefix, as in {% extends "default/served.html" %}.
_OUR_PREFIX = "default/"
_TEMPLATE_SUFFIXES = (".html", ".css", ".xml")


class BrokenTemplate(BadArgument):
    """A user's template cannot be used. The message names its file and line."""


class Theme:
    """Renders templates. All values are escaped, whatever a template asks, unless they are `markupsafe.Markup`."""

    def __init__(self, title: str | None = None, folder: str | None = None) -> None:
        self.title = None if title is None else _checked_title(title)
        self.folder = None if folder is None else _checked_folder(folder)
        self._environment = _environment(self.folder)
        self._environment.globals["site_title"] = self.title
        if self.folder:
            self._check_templates(self.folder)

    def render(self, template: str, **values: Any) -> str:
        with self._locating_template_errors():
            return self._environment.get_template(template).render(values)

    def _check_templates(self, folder: Path) -> None:
        """Find mistakes of syntax at the start, and not when a visitor asks for the page."""
        for path in sorted(folder.iterdir()):
            if path.suffix in _TEMPLATE_SUFFIXES and path.is_file() and not path.name.startswith("."):
                with self._locating_template_errors():
                    self._environment.get_template(path.name)

    @contextmanager
    def _locating_template_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Jinja puts a frame into the traceback for each template on the way to the error.
            frames = traceback.extract_tb(error.__traceback__)
            user_frames = [frame for frame in frames if self.folder in Path(frame.filename).parents]
            if isinstance(error, BrokenTemplate) or not user_frames:
                raise
            frame = user_frames[-1]
            raise BrokenTemplate(f"{frame.filename}, line {frame.lineno}: {_cause_of(error)}") from error


class _Loader(jinja2.BaseLoader):
    """Takes each template from the user's folder if it is there, and otherwise from ours."""

    def __init__(self, folder: Path | None) -> None:
        self._folders = [folder, OUR_TEMPLATES] if folder else [OUR_TEMPLATES]

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        path = self._path_of(template)
        version = _version_of(path)
        source = _text_of(path)
        if path.suffix == ".css":
            # In minified CSS, `{#` opens a block and names an id. Jinja would take it for a comment.
            source = source.replace("{#", "{ #")
        if OUR_TEMPLATES not in path.parents:
            _refuse_autoescape_tag(environment, source, path)
        return source, str(path), lambda: _version_of(self._path_of(template)) == version

    def _path_of(self, template: str) -> Path:
        folders = [OUR_TEMPLATES] if template.startswith(_OUR_PREFIX) else self._folders
        parts = jinja2.loaders.split_template_path(template.removeprefix(_OUR_PREFIX))
        for folder in folders:
            if (path := folder.joinpath(*parts)).is_file():
                return path
        raise jinja2.TemplateNotFound(template)


def _version_of(path: Path) -> tuple[Path, int]:
    return path, path.stat().st_mtime_ns


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise BrokenTemplate(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BrokenTemplate(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8") from error


def _refuse_autoescape_tag(environment: jinja2.Environment, source: str, path: Path) -> None:
    if tag := environment.parse(source, filename=str(path)).find(nodes.EvalContextModifier):
        raise BrokenTemplate(f"{path}, line {tag.lineno}: autoescape cannot be changed, as web text must stay text")


def _cause_of(error: Exception) -> str:
    if isinstance(error, jinja2.TemplateNotFound):
        return f"there is no template named {error.name!r}"
    if isinstance(error, RecursionError):
        return f'it uses itself; to build on the template that it replaces, put "{_OUR_PREFIX}" before the name'
    if isinstance(error, jinja2.TemplateError) and error.message:
        return error.message
    return str(error)


def _checked_title(typed: str) -> str:
    title = printable(" ".join(typed.split()))
    if not title:
        raise BadArgument("--title needs some text")
    return title


def _checked_folder(typed: str) -> Path:
    folder = typed_path(typed).absolute()
    if not typed or not folder.is_dir():
        raise BadArgument(f"--templates needs a folder, and {typed!r} is none")
    names = sorted(path.name for path in OUR_TEMPLATES.iterdir())
    # An empty folder is a start. In one with other files only, a name is probably mistyped.
    user_names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if user_names and user_names.isdisjoint(names):
        raise BadArgument(f"no file in {typed} has the name of a template; the names are {', '.join(names)}")
    return folder


def _environment(folder: Path | None) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_Loader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "safe": lambda value: value,  # Jinja's own would let a crawled page's text through as markup
        "number": "{:,}".format,
        "counted": counted,
        "visible": lambda title: clean_title(title or ""),
        "readable": readable.url,
        "host": readable.host,
        "day": readable.day,
        "minute": readable.minute,
    }
    environment.globals["program_name"] = program_name
    environment.tests["web_url"] = lambda url: (url or "").startswith(("http://", "https://"))
    return environment

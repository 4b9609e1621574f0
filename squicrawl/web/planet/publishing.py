"""What `export entries` asks of a planet: its whole site in a folder, or one file of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from squicrawl.model.errors import BadArgument
from squicrawl.model.text import counted, printable
from squicrawl.model.urls import resolve
from squicrawl.store.database import SqlDatabase
from squicrawl.store.exporting import Selection
from squicrawl.web.planet.atom import atom_feed
from squicrawl.web.planet.folder import is_users_file, write_site
from squicrawl.web.planet.model import Planet
from squicrawl.web.planet.pages import BLOG_LIST, RelatedFiles, html_page, site_files
from squicrawl.web.planet.reading import read_planet
from squicrawl.web.theme import Theme

DEFAULT_TITLE = "Planet"


class ExportSummary(NamedTuple):
    """What the user is told after an export."""

    posts: int
    notes: list[str]


class Publisher:
    """Publishes the planet of one selection of entries, under the user's name and look."""

    def __init__(
        self, database: SqlDatabase, selection: Selection, theme: Theme, crawl_name: str | None, url: str | None
    ) -> None:
        """`url` is that of the folder which the files will be served from."""
        self._database = database
        self._selection = selection
        self._theme = theme
        self._title = theme.title or crawl_name or DEFAULT_TITLE
        self._url = "" if url is None else _checked_url(url)

    def write_folder(self, folder: Path) -> ExportSummary:
        planet = read_planet(self._database, self._selection, self._title, has_older_pages=True)
        # The user's own list often has this name, and may hold private feeds.
        has_own_list = is_users_file(folder / BLOG_LIST)
        write_site(folder, site_files(planet, self._theme, self._url, has_blog_list=not has_own_list))
        summary = _summary_of(planet)
        if has_own_list:
            summary.notes.append(f"{printable(str(folder / BLOG_LIST))} is your own file, so it was left as it is")
        return summary

    def render_file(self, path: Path, is_feed: bool) -> tuple[str, ExportSummary]:
        """The text of the feed or of the front page, for a file at `path`. The page links to a feed beside it."""
        planet = read_planet(self._database, self._selection, self._title, has_older_pages=False)
        if is_feed:
            text = atom_feed(planet, self._url + quote(path.name), self._url or None)
        else:
            atom = path.with_suffix(".atom")
            text = html_page(planet, self._theme, RelatedFiles(atom=quote(atom.name) if atom.is_file() else None))
        return text, _summary_of(planet)


def _summary_of(planet: Planet) -> ExportSummary:
    return ExportSummary(sum(map(len, planet.pages)), list(_privacy_notes(planet)))


def _privacy_notes(planet: Planet) -> Iterator[str]:
    if private := [blog.name for blog in planet.blogs if blog.is_private]:
        yield (
            f"Only titles and links, and no URL, are published of {counted(len(private), 'private feed')}, "
            f"listed with a login or what looks like a key: {', '.join(private)}"
        )


def _checked_url(typed: str) -> str:
    url = resolve(typed)
    if url is None or "?" in url:
        raise BadArgument("--url needs the address that the folder is served at, such as https://example.org/planet/")
    return url.removesuffix("index.html").removesuffix("/") + "/"

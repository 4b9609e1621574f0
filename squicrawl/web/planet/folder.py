"""Write a planet's site into a folder that a web server is reading, and that holds the user's own files too.

Every file is first written whole in a hidden folder within, and then renamed into place. So a visitor gets only whole
files, every link leads somewhere at every moment, and an export that fails leaves the site as it was.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from squicrawl.model.errors import Problem
from squicrawl.store.backends.file_locks import locked
from squicrawl.web.planet.pages import ATOM_FEED, FRONT_PAGE

# The last line of each file, in HTML and XML alike. By it a later export tells our files from the user's.
SIGNATURE = b"<!-- Written by squicrawl. The next export replaces this file. -->\n"
_STAGING_FOLDER = ".squicrawl-export"


def is_users_file(path: Path) -> bool:
    """Whether something is there that no export wrote."""
    return os.path.lexists(path) and not (path.is_file() and SIGNATURE.strip() in path.read_bytes())


def write_site(folder: Path, files: Mapping[str, str]) -> None:
    """Put the files in place in their order, and remove the older pages that the site no longer has."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):  # two exports to one folder take turns
            _refuse_to_overwrite(folder, files)
            _replace(folder, files)
            for page in folder.glob("page-*.html"):
                is_left_over = page.name not in files and page.stem.removeprefix("page-").isdigit()
                if is_left_over and not is_users_file(page):
                    page.unlink()
    except FileExistsError as error:
        raise Problem(f"cannot write a planet to {folder}: it is a file, not a folder") from error
    except OSError as error:
        raise Problem(f"cannot write {folder}: {error.strerror}") from error


def _refuse_to_overwrite(folder: Path, files: Mapping[str, str]) -> None:
    """The front page and the feed are what was asked for, so they replace any file, such as an earlier planet's."""
    for name in files:
        path = folder / name
        if path.is_dir() or (name not in (FRONT_PAGE, ATOM_FEED) and is_users_file(path)):
            raise Problem(f"{path} was not written by squicrawl, and the planet needs its name; move it away")


def _replace(folder: Path, files: Mapping[str, str]) -> None:
    staging = folder / _STAGING_FOLDER
    shutil.rmtree(staging, ignore_errors=True)  # an export that was killed leaves it behind
    staging.mkdir()
    try:
        for name, text in files.items():
            with (staging / name).open("wb") as file:
                file.write(text.rstrip().encode(errors="replace") + b"\n" + SIGNATURE)
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
            if (folder / name).exists():
                shutil.copymode(folder / name, staging / name)
        for name in files:
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)

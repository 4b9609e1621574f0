"""Write a whole copy of a SQLite database into one file, for the `backup` command."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from stat import S_IMODE

from squicrawl.model.errors import BadArgument, NoDatabase, StoreError
from squicrawl.store.backends.sqlite import APPLICATION_ID, Sqlite

# Where the header of a SQLite file says which program it belongs to.
_APPLICATION_ID_BYTES = slice(68, 72)


def back_up(database: Sqlite, target: Path) -> None:
    """Copy the database as it is now, in its stored format. An earlier backup is replaced once the new one is whole."""
    if not database.version():
        raise NoDatabase(f"{database.name} holds no crawl yet")
    try:
        # A symbolic link stays one.
        file = Path(os.path.realpath(target))
        _check_replaceable(database, file)
        with tempfile.TemporaryDirectory(prefix=f".{file.name}.", suffix=".part", dir=file.parent) as folder:
            partial = Path(folder, "copy")
            _write(database, partial)
            partial.replace(file)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise StoreError(f"cannot back {database.name} up to {target}: {cause}") from error


def _check_replaceable(database: Sqlite, file: Path) -> None:
    own_files = [Path(f"{database.path}{ending}") for ending in ("", "-wal", "-shm", "-journal", "-files")]
    if file in own_files or (file.exists() and file.samefile(database.path)):
        raise BadArgument(f"{file} is the database itself, or a part of it; name another file")
    if Path(f"{file}-wal").exists():
        # SQLite would apply that log to the new file, and so damage it.
        raise BadArgument(f"{file} is in use, or was left with its log {file.name}-wal; name another file")
    if not file.exists():
        return
    if not file.is_file():
        raise BadArgument(f"{file} is a folder or a device; name a file")
    with file.open("rb") as stream:
        header = stream.read(_APPLICATION_ID_BYTES.stop)
    if header and int.from_bytes(header[_APPLICATION_ID_BYTES]) != APPLICATION_ID:
        raise BadArgument(f"{file} exists and is not a squicrawl database; remove it, or name another file")


def _write(database: Sqlite, file: Path) -> None:
    with closing(sqlite3.connect(file)) as copy:
        # A copy that fails is removed, so it needs no journal. It is synced below, once the source is released.
        copy.executescript("pragma journal_mode = off; pragma synchronous = off")
        database.copy_pages(copy)
    file.chmod(S_IMODE(database.path.stat().st_mode))
    with file.open("rb") as stream:
        os.fsync(stream.fileno())

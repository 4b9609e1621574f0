"""Paths as people type them."""

import os
from pathlib import Path


def typed_path(text: str) -> Path:
    """The path with its `~` expanded. `Path.expanduser` would raise on a ~name that is no user's."""
    return Path(os.path.expanduser(text))  # noqa: PTH111

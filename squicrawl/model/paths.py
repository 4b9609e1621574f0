"""Paths as people type them."""

import os
from pathlib import Path


def typed_path(text: str) -> Path:
    """pathlib's own expanduser raises on a ~name that is no user's."""
    return Path(os.path.expanduser(text))  # noqa: PTH111

"""Editorial lists: one entry a line, with `#` for comments."""

from importlib import resources


def read_list(name: str) -> frozenset[str]:
    lines = resources.files(__name__).joinpath(f"{name}.txt").read_text("utf-8-sig").lower().splitlines()
    return frozenset(entry for line in lines if (entry := line.partition("#")[0].strip()))

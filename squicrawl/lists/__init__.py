"""Editorial lists: one entry a line, with `#` for comments."""

import pkgutil  # importlib.resources takes several times as long to import, in each child process


def read_list(name: str) -> frozenset[str]:
    content = pkgutil.get_data(__name__, f"{name}.txt") or b""
    lines = content.decode("utf-8-sig").lower().splitlines()
    return frozenset(entry for line in lines if (entry := line.partition("#")[0].strip()))

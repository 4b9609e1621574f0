"""Start a module of this package as a child process. The page reader and the search indexer each run in one."""

import os
import subprocess
import sys
from contextlib import suppress


def start_module(
    name: str, *, stdin: int, stdout: int = subprocess.DEVNULL, stderr: int | None = None
) -> subprocess.Popen[bytes]:
    """The child finds the packages that this process does, and its pipes are not buffered."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}  # Scrapyd puts our egg on the path
    return subprocess.Popen(
        [sys.executable, "-P", "-m", name],
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        bufsize=0,
        env=environment,
        start_new_session=True,  # Ctrl-C is for the crawl, which needs its children to finish the pages that it has
    )


def yield_to_the_crawl() -> None:
    """For a child. Otherwise Linux runs it at once on the core that woke it, and each evicts the other from caches."""
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

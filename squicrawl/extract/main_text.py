"""Tell pages' main text from the rest in a process of its own, and so on a second core.

Deep markup can make a DOM cost a minute or hundreds of megabytes. No quick look rules out every such page, so the
operating system limits the process, and a page that ends it simply has no main text.
"""

import atexit
import fcntl
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from squicrawl.extract.text import PageText, divided_text
from squicrawl.model.allocator import tune_allocator

MAX_CPU_SECONDS = 0.4
MAX_MEMORY = 200 << 20
_PIPE_SIZE = 1 << 20


class _Worker:
    """Starts at the first page, and again after a page has ended it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def texts_of(self, markups: list[bytes]) -> list[PageText | None]:
        """The markup is UTF-8. None is for a page that ends the process."""
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._start()
            texts = self._ask(markups)
        if texts is not None:
            return texts
        return [None] if len(markups) == 1 else [self.texts_of([markup])[0] for markup in markups]

    def _start(self) -> None:
        self._stop()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},  # Scrapyd puts our egg on the path
            start_new_session=True,  # Ctrl-C is for the crawl, which still has pages to finish
        )
        with suppress(AttributeError, OSError):  # only Linux can widen a pipe, which spares a switch for each 64 KB
            fcntl.fcntl(self._process.stdin or 0, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        if self._ask([]) is None:
            raise RuntimeError(f"the reader of main text does not start; try `{sys.executable} -m {__name__}`")

    def _ask(self, markups: list[bytes]) -> list[PageText | None] | None:
        assert self._process and self._process.stdin and self._process.stdout
        texts: list[PageText | None] | None = None
        try:
            with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
                pickle.dump(markups, self._process.stdin)
                self._process.stdin.flush()
                texts = pickle.load(self._process.stdout)
        finally:
            if texts is None:  # also when interrupted, or the next pages would get these ones' text
                self._stop()
        return texts

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def _text_of(markup: bytes) -> PageText:
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)  # its signal ends the process
    return divided_text(markup)


def _serve() -> None:
    """Answers until the crawl closes the pipe, which it does however it ends."""
    tune_allocator()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, and there the timer alone bounds memory
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        texts = [*map(_text_of, pickle.load(sys.stdin.buffer))]
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(texts, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
else:
    texts_of = _Worker().texts_of

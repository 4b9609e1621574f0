"""Find a page's main text with Resiliparse, in a process of its own.

Resiliparse builds a DOM, and 30 KB of markup can make that cost gigabytes. No look at the markup rules out every
such page, so the operating system limits the process, and a page that ends it simply has no main text.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress

MAX_CPU_SECONDS = 0.4
MAX_MEMORY = 200 << 20


class _Worker:
    """Starts at the first page, and again after a page has ended it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def main_text(self, markup: bytes) -> str:
        """Paragraphs between line feeds, and table cells between tabs. The markup is UTF-8."""
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._start()
            return self._ask(markup) or ""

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
        if self._ask(b"") is None:
            raise RuntimeError(f"the reader of main text does not start; try `{sys.executable} -m {__name__}`")

    def _ask(self, markup: bytes) -> str | None:
        assert self._process and self._process.stdin and self._process.stdout
        text: str | None = None
        try:
            with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
                pickle.dump(markup, self._process.stdin)
                self._process.stdin.flush()
                text = pickle.load(self._process.stdout)
        finally:
            if text is None:  # also when interrupted, or the next page would get this one's text
                self._stop()
        return text

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def _serve() -> None:
    """Answers until the crawl closes the pipe, which it does however it ends."""
    from resiliparse.extract.html2text import extract_plain_text

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, and there the timer alone bounds memory
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        markup = pickle.load(sys.stdin.buffer).decode("utf-8-sig", "replace")
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)  # its signal ends the process
        text = extract_plain_text(
            markup, main_content=True, list_bullets=False, alt_texts=False, comments=False, post_meta=False
        )
        pickle.dump(text, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
else:
    main_text = _Worker().main_text

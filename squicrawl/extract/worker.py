"""The child process that reads pages for `extract.reader`.

Deep markup can make a tree cost a minute or hundreds of megabytes. No quick look rules out every such page, so the
operating system limits this process and ends it. It imports nothing of Scrapy's, and so stays small.
"""

import gc
import resource
import signal
import socket
import sys
from contextlib import suppress

from squicrawl.extract.html import Extras, Html, read_html
from squicrawl.extract.messages import READY, Job, pack_record, receive_job
from squicrawl.extract.source import PageSource
from squicrawl.model.allocator import tune_allocator
from squicrawl.model.processes import yield_to_the_crawl

MAX_MEMORY = 200 << 20
MAX_CPU_SECONDS = 0.5  # an ordinary page takes a millisecond or two
MAX_CPU_SECONDS_FLATTENED = 20.0  # that takes linear time, so this only guards against a fault


def _read(job: Job) -> Html:
    limit = MAX_CPU_SECONDS_FLATTENED if job.flattens else MAX_CPU_SECONDS
    signal.setitimer(signal.ITIMER_PROF, limit)  # its signal ends the process
    source = job.source.flattened() if job.flattens else job.source
    html = read_html(source, job.extras)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return html


def _limit_memory() -> None:
    """RLIMIT_DATA leaves out mapped files, such as a locale archive, which may be larger than the limit itself.

    macOS refuses or ignores it. There the timer alone bounds memory, as filling it takes time.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))


def _serve(connection: socket.socket) -> None:
    connection.sendall(READY)
    while job := receive_job(connection):
        connection.sendall(pack_record(_read(job)))


def main() -> None:
    tune_allocator()
    _limit_memory()
    yield_to_the_crawl()
    read_html(PageSource("", "http://example.org/"), Extras.MAIN_TEXT)  # loads the lists, outside any page's time
    gc.freeze()
    gc.set_threshold(50_000)  # reading makes many objects and hardly any cycles
    _serve(socket.socket(fileno=sys.stdin.fileno()))


if __name__ == "__main__":
    main()

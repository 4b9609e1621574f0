"""What a process costs, with its children: time, memory and writes. `harness.py` measures each command by this."""

import ctypes
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median

import psutil

from squicrawl.model.urls import root_of

ROUNDS = int(os.environ.get("BENCHMARK_ROUNDS", "3"))
_SAMPLE_INTERVAL = 0.1
_BLOCK_SIZE = 512  # the unit in which the kernel counts writes
_MB = 2**20


@dataclass
class Cost:
    """One run of a process, with the requests that the web had from it."""

    began: float  # by `time.monotonic`
    seconds: float  # by the clock
    cpu_seconds: float  # user and system
    peak_mb: float
    written_bytes: int  # to files on a disk
    hits: list = field(default_factory=list)

    @property
    def page_hits(self):
        return [hit for hit in self.hits if hit.path != "/robots.txt"]

    @property
    def pages(self):
        return len(self.page_hits)

    @property
    def sites(self):
        return len({root_of(hit.host) for hit in self.page_hits})

    @property
    def pages_per_cpu_second(self):
        return self.pages / self.cpu_seconds

    @property
    def pages_per_second(self):
        return self.pages / self.seconds

    @property
    def sites_per_cpu_second(self):
        return self.sites / self.cpu_seconds

    @property
    def written_kb_per_page(self):
        return self.written_bytes / 1024 / self.pages

    @property
    def seconds_to_first_request(self):
        return self.hits[0].time - self.began


class Peak:
    """The highest value that a function gives during a `with` statement. A thread asks it ten times a second."""

    def __init__(self, read):
        self.value = 0
        self._read = read
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._is_over.set()
        self._thread.join()

    def _watch(self):
        while not self._is_over.wait(_SAMPLE_INTERVAL):
            self.value = max(self.value, self._read())


def measure(start, size_of):
    """Call `start` for a new process, and wait for its end. Its children count too, since it waits for them."""
    began = time.monotonic()
    process = start()
    with Peak(lambda: megabytes_of(process.pid, size_of)) as memory:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, process.args
    return Cost(began, seconds, usage.ru_utime + usage.ru_stime, memory.value, usage.ru_oublock * _BLOCK_SIZE)


def resident_size(process):
    """Memory that processes share is counted in full for each."""
    return process.memory_info().rss


def own_size(process):
    """Without the files that it has mapped, whose memory the system can take back."""
    memory = process.memory_info()
    return memory.rss - memory.shared


def proportional_size(process):
    """Memory that processes share is divided among them. It is slow to read."""
    return process.memory_full_info().pss


def megabytes_of(pid, size_of=resident_size):
    """The memory that a process and all its descendants have now."""
    family = []
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
    total = 0
    for process in family:
        with suppress(psutil.NoSuchProcess):
            total += size_of(process)
    return total / _MB


def cpu_seconds_of(pid):
    """The CPU time of a running process. psutil counts in hundredths of a second, too coarse for one request."""
    clock = ctypes.c_int()
    error = ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    assert not error, os.strerror(error)
    return time.clock_gettime(clock.value)


def in_turns(runners):
    """Call each of these functions ROUNDS times, and list its results by its name.

    They take turns, since a machine's speed drifts.
    """
    results = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, run in runners.items():
            results[name].append(run())
    return results


def middle(costs, figure):
    """The median of one figure of several runs, by its name in `Cost`."""
    return median(getattr(cost, figure) for cost in costs)

"""Runs commands in forks of one process that has imported the libraries, which is most of a short command's time.

Each fork imports our own code afresh, and has its own environment, folder and exit status. `Cli` uses this for commands
that only run to their end. One that a test signals or watches is a new process.
"""

import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

LIBRARIES = (
    "jinja2",
    "psutil",
    "psycopg",
    "scrapy.cmdline",
    "scrapy.core.engine",
    "scrapy.extensions.feedexport",
    "scrapy.linkextractors",
    "scrapy.spiders",
    "turbohtml",
    "uvloop",
)
TIME_LIMIT = 90  # seconds


class ForkServer:
    """The tests' end of that process. It runs one command at a time."""

    def __init__(self, env):
        self._env = env
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def can_run(self, env):
        """Python reads its own variables only as it starts."""
        return _of_python(env) == _of_python(self._env)

    def run(self, words, folder, env):
        """As `python -m squicrawl` with these words."""
        with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as log:
            job = {"words": words, "folder": str(folder), "env": env, "out": out.name, "log": log.name}
            print(json.dumps(job), file=self._process.stdin, flush=True)
            code = int(self._process.stdout.readline())
            return subprocess.CompletedProcess(words, code, out.read(), log.read())

    def close(self):
        self._process.communicate()


def _of_python(env):
    return {name: value for name, value in env.items() if name.startswith("PYTHON")}


def _serve():
    for name in LIBRARIES:
        import_module(name)
    gc.freeze()
    for line in sys.stdin:
        child = os.fork()
        if not child:
            _become_command(**json.loads(line))
            return
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def _become_command(words, folder, env, out, log):
    for number, (path, mode) in enumerate([(os.devnull, "rb"), (out, "ab"), (log, "ab")]):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, folder)
    sys.argv[1:] = words
    signal.alarm(TIME_LIMIT)
    runpy.run_module("squicrawl", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve()

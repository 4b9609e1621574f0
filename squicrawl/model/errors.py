"""Failures that the user can act on. Each is shown as one line, never as a traceback."""

FAILURE_LOGGER = "squicrawl.failure"  # says why a run has failed, for those who do not start it by our commands


class Problem(Exception):
    """The base of them all. A command prints its message, and exits with its status."""

    exit_status = 1


class BadArgument(Problem):
    """An argument, option or setting cannot be used as it was given."""

    exit_status = 2


class StoreError(Problem):
    """The database cannot be opened, read or written."""


class NoDatabase(StoreError):
    """No crawl has been stored there yet."""


class StoreUnreachable(StoreError):
    """The database is away or busy for now. Its transaction is lost, but a later one may succeed."""


class AlreadyRunning(Problem):
    """The store takes one run of a crawl at a time, and has one."""

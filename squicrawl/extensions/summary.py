"""The lines that end a run: what it did, what it left, and what to type next."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from squicrawl.engine.run import FINISHED, Run
from squicrawl.extensions.output.storage import WHOLE_DOCUMENT_FORMATS
from squicrawl.model.program import program_name
from squicrawl.model.text import counted, listed_counts
from squicrawl.search.hits import top_hits
from squicrawl.store.feeds.feed_troubles import troubles
from squicrawl.store.reports import overview

_ENDINGS = {FINISHED: "Finished", "shutdown": "Stopped"}  # by Scrapy's reason for closing the spider
_MOST_LISTED = 10
_MOST_WAITING_SITES = 3
_LONGEST_URL = 120


class Summary:
    """The `Progress` extension logs these lines when the spider closes. They are read from the store."""

    def __init__(self, run: Run, settings: BaseSettings, reads_feeds: bool) -> None:
        self._run = run
        self._database = run.database
        self._crawl = run.context.run.crawl
        self._settings = settings
        self._reads_feeds = reads_feeds

    def lines(self, reason: str, seconds: float) -> Iterator[str]:
        if self._run.failure:  # the error is told elsewhere, but it may not name each feed
            yield from self._feed_troubles()
            return
        yield from self._figures(reason, seconds)
        yield from self._put_off()
        yield from self._traps()
        yield from self._feed_troubles()
        yield from self._hits()
        yield from self._next_steps(reason)

    def _figures(self, reason: str, seconds: float) -> Iterator[str]:
        counts = self._run.frontier.transaction.counts
        figures = overview.figures(self._database, self._crawl)
        ending = _ENDINGS.get(reason, f"Stopped by {reason}")
        entry_count = counts["EntryRow"]
        noun = "entry" if entry_count == 1 else "entries"
        entries = f", {entry_count:,} new or changed {noun}" if self._reads_feeds else ""
        yield (
            f"{ending} after {seconds:,.0f} s: {counted(counts['pages'], 'page')}{entries}. "
            f"The crawl has reached {counted(figures['sites'], 'site')} "
            f"and has {counted(figures['queued'], 'URL')} queued."
        )
        for name in ("errors", "flawed", "skipped"):
            if figures[name]:
                yield f"{name.title()}: {listed_counts(figures[name])}."

    def _put_off(self) -> Iterator[str]:
        sites, urls = overview.count_put_off(self._database, self._crawl)
        if sites:
            waiting = overview.waiting_sites(self._database, self._crawl, _MOST_WAITING_SITES)
            first = ", ".join(f"{site['root']} until {site['until']}" for site in waiting)
            yield f"Put off: {counted(urls, 'URL')} on {counted(sites, 'site')} that must wait ({first})."

    def _traps(self) -> Iterator[str]:
        traps, total = overview.traps(self._database, self._crawl, _MOST_LISTED)
        for root, reason, urls, example in traps:
            yield f"Left {counted(urls, 'URL')} on {root} ({reason}), such as {example[:_LONGEST_URL]}"
        if total > len(traps):
            yield f"And {counted(total - len(traps), 'more trap')}; `export urls` has the reason for each URL."

    def _feed_troubles(self) -> Iterator[str]:
        if self._reads_feeds:
            yield from overview.trouble_lines(troubles(self._database, self._crawl, self._database.now()))

    def _hits(self) -> Iterator[str]:
        hits = top_hits(self._database, self._crawl, _MOST_LISTED)
        if hits:
            yield "Top hits:"
        for url, keyword, count, summary in hits:
            yield f"{count:>5} {keyword}  {url}  {''.join(text for text, _ in summary)}"

    def _next_steps(self, reason: str) -> Iterator[str]:
        yield f"Everything is saved in {self._database.name}. {advice_on_next_run(self._settings, reason)}"
        is_database_typed = (self._settings.getpriority("SQUICRAWL_DB") or 0) > SETTINGS_PRIORITIES["project"]
        option = f" -s SQUICRAWL_DB={shlex.quote(self._database.name)}" if is_database_typed else ""
        steps = ["search WORDS"] if self._run.plan.text else []
        steps.append("report -o report.html")
        steps.append("export entries -o planet/" if self._reads_feeds else "export sites -o sites.csv")
        yield "To see what was found:"
        for step in steps:
            yield f"  {_command_to_type()} {step}{option}"


def advice_on_next_run(settings: BaseSettings, reason: str) -> str:
    """The very same command is advised only if it keeps the items that this run has written."""
    purpose = "refresh" if reason == FINISHED else "resume"
    # A name with a placeholder, such as %(time)s, is another file each time.
    files = [options for name, options in settings.getdict("FEEDS").items() if _is_one_file(str(name))]
    if any(options.get("format") in WHOLE_DOCUMENT_FORMATS for options in files):
        return f"To {purpose}, run the command with another output file, as this one cannot be added to."
    if any((options.get("mode") or settings["FEED_MODE"]) == "create" for options in files):
        return f"To {purpose}, run the command with another output file, or with -s FEED_MODE=append."
    if any(options.get("mode") == "overwrite" for options in files):
        return f"To {purpose}, run the command with -o in place of -O, which would replace this run's items."
    return f"Run the same command again to {purpose}."


def _is_one_file(uri: str) -> bool:
    return "%(" not in uri and not uri.startswith(("stdout:", "/dev/"))


def _command_to_type() -> str:
    """After `make crawl`, the virtual environment is not on the PATH."""
    name = program_name()
    installed = Path(sys.executable).with_name(name)
    if shutil.which(name):
        return name
    if installed.exists():
        return _as_typed(installed)
    return f"{_as_typed(Path(sys.executable))} -m {name}"


def _as_typed(program: Path) -> str:
    is_below_here = program.is_relative_to(Path.cwd()) and program.parent != Path.cwd()
    return shlex.quote(os.path.relpath(program) if is_below_here else str(program))

"""Scrapy's storage for local feeds, tied to the run's commits."""

import logging
from pathlib import Path
from typing import IO, Any, cast

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FileFeedStorage

from squicrawl.engine.run import Run, run_of
from squicrawl.extensions.output.existing import CannotAppend, json_lines_end
from squicrawl.extensions.output.file import OutputFile
from squicrawl.model.errors import Problem
from squicrawl.model.runs import Opening

logger = logging.getLogger(__name__)

WHOLE_DOCUMENT_FORMATS = ("json", "xml")  # a second document after the first would make the file invalid
_JSON_LINES_FORMATS = ("jsonlines", "jsonl", "jl")


class LocalFeedStorage(FileFeedStorage):
    """Scrapy builds one for each file of `FEEDS`. A file that cannot be written or added to ends the run."""

    def __init__(self, uri: str, run: Run, feed_options: dict[str, Any]) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._run = run
        self._format = feed_options.get("format")
        self._encoding = feed_options.get("encoding") or "utf-8"
        self._is_postprocessed = bool(feed_options.get("postprocessing"))

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> FileFeedStorage:
        try:
            return cls(uri, run_of(crawler), feed_options)
        except NotConfigured:  # a plain spider has no commits
            return FileFeedStorage(uri, feed_options=feed_options)

    def open(self, spider: Spider) -> IO[bytes]:
        path = Path(self.path)
        if self.write_mode == "wb" and path.is_file() and self._run.context.run.opening is Opening.RESUMED:
            logger.warning("-O replaces %s with this run's items. `export pages` has those of earlier runs.", path)
        file = OutputFile(path, self.write_mode)
        if file.has_content:
            with file.deferring_errors():
                self._prepare_to_append(file)
        self._run.before_commit.append(file.save)
        return cast(IO[bytes], file)

    def store(self, file: IO[bytes]) -> None:
        assert isinstance(file, OutputFile)
        try:
            file.finish()
            self._run.before_commit.remove(file.save)
        except Problem as problem:
            self._run.fail(problem)

    def _prepare_to_append(self, file: OutputFile) -> None:
        """A CSV file is left to `CsvExporter`, which needs to know its form."""
        if self._format in WHOLE_DOCUMENT_FORMATS:
            raise CannotAppend(file.path, f"it would no longer be valid {self._format.upper()}")
        has_plain_lines = "\n".encode(self._encoding).endswith(b"\n") and not self._is_postprocessed
        if self._format in _JSON_LINES_FORMATS and has_plain_lines:
            end = json_lines_end(file.path, self._encoding)
            if end.torn_size:
                file.cut_to(file.tell() - end.torn_size)
            file.write(end.missing_end)

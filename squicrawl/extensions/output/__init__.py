"""What `crawl -o` and `-O` write to. Items reach their file before the commit that marks their pages as done."""

from squicrawl.extensions.output.csv_exporter import CsvExporter
from squicrawl.extensions.output.storage import LocalFeedStorage

__all__ = ["CsvExporter", "LocalFeedStorage"]

"""The item that a crawl yields for each page. It is a plain dict, so any pipeline or exporter takes it."""

from typing import Any

from squicrawl.model.outcome import Outcome
from squicrawl.model.text import timestamp


def page_item(
    outcome: Outcome, root: str, found_on: str | None, status: int | None, title: str | None, error: str | None = None
) -> dict[str, Any]:
    """`error` stands in for the wording of the outcome's reason."""
    return {
        "url": outcome.record.url,
        "root": root,
        "indexed": outcome.is_indexed,
        "status": status,
        "title": title,
        "depth": outcome.record.depth,
        "found_on": found_on,
        "fetched_at": timestamp(),
        "error": error or (outcome.reason and outcome.reason.value),
    }

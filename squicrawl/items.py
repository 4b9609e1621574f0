"""The records that a crawl yields. They are plain dicts, so any pipeline or exporter takes them."""

from typing import NotRequired, TypedDict


class PageItem(TypedDict):
    url: str
    root: str
    indexed: bool  # fetched successfully
    status: int | None
    title: str | None
    depth: int
    found_on: str | None
    fetched_at: str
    error: str | None
    keywords: NotRequired[dict[str, int]]
    summary: NotRequired[str | None]


class EntryItem(TypedDict):
    url: str
    feed: str
    title: str | None
    published: str | None

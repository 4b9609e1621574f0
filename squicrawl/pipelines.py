"""The item pipeline that writes to the store."""

from contextvars import ContextVar
from typing import Any, cast

from itemadapter import ItemAdapter

from squicrawl.frontier.records import Visit
from squicrawl.items import EntryItem, PageItem

# Set while a response is parsed. It reaches the pipeline even if an earlier one makes a new item of ours.
current_visit: ContextVar[Visit | None] = ContextVar("current_visit", default=None)


class StorePipeline:
    """Hands page and entry items to their visit, which commits them with its links and its done mark.

    It runs last, so what other pipelines change is stored as changed, and what they drop is not stored.
    """

    def process_item(self, item: Any) -> Any:
        visit = current_visit.get()
        if visit is None or not ItemAdapter.is_item(item):
            return item
        record = ItemAdapter(item)
        if visit.draft and "indexed" in record and "fetched_at" in record:
            visit.page = cast(PageItem, _as_revised(visit.draft, record))
        elif "feed" in record and "published" in record and (drafts := visit.entry_drafts.get(record.get("url", ""))):
            draft = drafts.pop(0)
            visit.entries.append(draft._replace(item=cast(EntryItem, _as_revised(draft.item, record))))
        return item


def _as_revised(draft: Any, record: ItemAdapter) -> dict[str, Any]:
    """The URL is the record's key, so it stays."""
    revised = record.item if isinstance(record.item, dict) else record.asdict()
    return {**draft, **revised, "url": draft["url"]}

"""The item pipeline that checks our items and stages their records."""

import logging
import reprlib
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from itemadapter import ItemAdapter
from scrapy.pipelines import ItemPipelineManager

from squicrawl.engine.attempt import PendingItem
from squicrawl.engine.run import run_of
from squicrawl.items import as_json, storable
from squicrawl.model.reasons import Reason

logger = logging.getLogger(__name__)

_KEY_FIELDS = ("url", "root", "feed")  # a record is stored under these, so a pipeline cannot change them
# Scrapy passes a pipeline nothing but the item, and an earlier one may have returned a new item in place of ours.
_pending: ContextVar[PendingItem | None] = ContextVar("pending", default=None)


class StorePipeline:
    """Stages the record of each page and feed entry. It is committed with the page's links and its URL's new state.

    It runs last, so what other pipelines change or add is stored, and what they drop is not. A value that cannot be
    stored is logged, and the record keeps the one that the spider gave.
    """

    def process_item(self, item: Any) -> Any:
        pending = _pending.get()
        if pending is None:  # an item of the user's own
            return item
        if not isinstance(item, dict) and not ItemAdapter.is_item(item):
            logger.error("A pipeline returned %s in place of the item of %s", reprlib.repr(item), pending.fields["url"])
            return item
        fields = item if isinstance(item, dict) else ItemAdapter(item).asdict()
        if fields == pending.fields:
            pending.attempt.stage(pending.row)
        else:
            fields = _with_storable_changes(fields, pending.fields)
            pending.attempt.stage(pending.row.revised(fields))
        return item


def _with_storable_changes(fields: Mapping[str, Any], original: Mapping[str, Any]) -> dict[str, Any]:
    """The original fields, with each change and addition that can be stored."""
    checked = dict(original)
    for name, value in fields.items():
        if name in original and (name in _KEY_FIELDS or value is original[name]):
            continue
        try:
            if name == "indexed" and value and original.get(name) is False:
                raise ValueError("False, for a page that was not fetched")
            checked[str(name)] = storable(name, value) if name in original else as_json(value)
        except ValueError as wanted:
            message = "The field %r of %s is not stored as %s: it must be %s."
            logger.error(message, name, original["url"], reprlib.repr(value), wanted)
    if original.get("indexed") and not checked["indexed"] and checked["error"] == original["error"]:
        checked["error"] = Reason.ITEM_DROPPED.value
    return checked


class Pipelines(ItemPipelineManager):
    """Scrapy's ITEM_PROCESSOR. It notes which of our items each one is, before any pipeline can change it."""

    async def process_item_async(self, item: Any) -> Any:
        assert self.crawler
        run = run_of(self.crawler)
        attempt = run.intake.take_attempt_of(item)
        pending = attempt.claim(item) if attempt else None
        _pending.set(pending)
        if attempt:  # other pages may have been read since this one
            run.crash_guard.note_page(attempt.task.record.id)
        item = await super().process_item_async(item)
        self.crawler.stats.inc_value("item_scraped_count")
        return item

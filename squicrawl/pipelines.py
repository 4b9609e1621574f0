"""The item pipeline that writes the url/indexed records."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy.pipelines import ItemPipelineManager

from squicrawl.engine.attempt import current_attempt, current_draft
from squicrawl.engine.run import run_of


class StorePipeline:
    """Stages the row of each page and feed entry. It is committed with the page's links and its done mark.

    It runs last, so what other pipelines change or add is stored, and what they drop is not.
    """

    def process_item(self, item: Any) -> Any:
        attempt, draft = current_attempt.get(), current_draft.get()
        if attempt and draft and (isinstance(item, dict) or ItemAdapter.is_item(item)):
            attempt.stage(draft, draft.row.revised(item if isinstance(item, dict) else ItemAdapter(item).asdict()))
        return item


class Pipelines(ItemPipelineManager):
    """Scrapy's ITEM_PROCESSOR. It notes which of our items each one was, before any pipeline can change it."""

    async def process_item_async(self, item: Any) -> Any:
        attempt = current_attempt.get()
        current_draft.set(attempt.claim(item) if attempt else None)
        if attempt and self.crawler:  # other pages may have been read since this one
            run_of(self.crawler).crash_guard.hold(attempt.task.record.id)
        return await super().process_item_async(item)

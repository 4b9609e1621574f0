"""Gathers what the spider and the pipelines make of one request, until Scrapy is done with it."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from squicrawl.frontier.frontier import Task
from squicrawl.model.outcome import Ending, Link, Outcome, StagedRow
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Memo, Revisit

ATTEMPT = "squicrawl_attempt"  # in the `meta` of the request that is being made


class ItemRow(StagedRow, Protocol):
    def revised(self, fields: Mapping[str, Any]) -> StagedRow:
        """As the pipelines have left its item."""


class Draft(NamedTuple):
    """One of our items, and the row that it becomes if it gets through the pipelines."""

    item: dict[str, Any]
    row: ItemRow


class Attempt:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.is_open = True
        self._outcome = Outcome(task.record, Ending.SKIPPED, Reason.IGNORED)  # unless the spider hears of it
        self._links: list[Link] = []
        self._rows: list[StagedRow] = []
        self._drafts: dict[int, Draft] = {}  # by the identity of the item
        self._page_draft: Draft | None = None

    def settle(self, outcome: Outcome, page_draft: Draft | None = None) -> None:
        self._outcome, self._page_draft = outcome, page_draft
        if page_draft:
            self.expect(page_draft)

    def fail_callback(self) -> None:
        """The page is read again by the next run, when the fault may be mended."""
        ending = self._outcome.ending if self._outcome.is_page else Ending.FAILED
        self._outcome = self._outcome._replace(
            ending=ending, reason=Reason.CALLBACK_FAILED, memo=Memo(), schedule=(Revisit.NEXT_RUN, None)
        )

    def expect(self, draft: Draft) -> None:
        self._drafts[id(draft.item)] = draft

    def claim(self, item: Any) -> Draft | None:
        """The draft of an item that enters the pipelines. A spider middleware may have copied it, but not its URL."""
        key = id(item)
        if key not in self._drafts and isinstance(item, dict):
            key = next((key for key, draft in self._drafts.items() if draft.item["url"] == item.get("url")), key)
        return self._drafts.pop(key, None)

    def stage(self, draft: Draft, row: StagedRow) -> None:
        self._rows.append(row)
        if draft is self._page_draft:
            self._page_draft = None

    def add_link(self, link: Link) -> None:
        self._links.append(link)

    def close(self) -> Outcome:
        outcome, self.is_open = self._outcome, False
        if self._page_draft and outcome.is_indexed:
            reason = Reason.CALLBACK_FAILED if outcome.reason is Reason.CALLBACK_FAILED else Reason.ITEM_DROPPED
            outcome = outcome._replace(ending=Ending.FAILED, reason=reason, memo=Memo(), report=None)
        whole = outcome._replace(links=self._links, rows=(*outcome.rows, *self._rows))
        self._links, self._rows, self._drafts, self._page_draft = [], [], {}, None
        return whole


# Items have no `meta`, so these carry an item's origin to the last pipeline, even if an earlier one makes a new item.
current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)
current_draft: ContextVar[Draft | None] = ContextVar("current_draft", default=None)

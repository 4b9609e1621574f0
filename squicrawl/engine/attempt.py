"""Gathers what the spider and the pipelines make of one request, until Scrapy is done with it."""

from collections.abc import Mapping
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace
from scrapy.http import Request

from squicrawl.engine.origins import LINK, FoundLink
from squicrawl.frontier.frontier import Task
from squicrawl.model.outcome import Ending, Link, Outcome, StagedRow, StoredItem
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Memo, Revisit

ATTEMPT = "squicrawl_attempt"  # in the `meta` of the request that is being made


class ItemRow(StagedRow, Protocol):
    """A row that is stored only if its item gets through the pipelines."""

    def revised(self, fields: Mapping[str, Any]) -> StagedRow:
        """The row with the fields that the pipelines have left its item with. All of them can be stored."""


class Draft(Struct, frozen=True):
    """One of our items, and the row that it becomes if it gets through the pipelines."""

    item: dict[str, Any]
    row: ItemRow | StoredItem


class PendingItem(Struct, frozen=True):
    """One of our items on its way to `StorePipeline`."""

    attempt: "Attempt"
    row: ItemRow | StoredItem
    fields: dict[str, Any]  # as the spider gave them


class Attempt:
    """One try at a URL. The scheduler opens it, and closes it into the Outcome that is committed."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.is_finished = False
        self.is_private = False  # it was sent with a login or a body, so its response may differ from the public one
        self.was_fetched = False  # whatever the pipelines made of its item
        self._outcome = Outcome(task.record, Ending.SKIPPED, Reason.IGNORED)  # until a callback sets it
        self._links: list[Link] = []
        self._rows: list[StagedRow] = []
        self._found: dict[str, FoundLink] = {}  # those that became Requests, by URL
        self._pending: dict[int, tuple[object, PendingItem]] = {}  # by the id of the item, which is kept alive here
        self._item: StoredItem | None = None
        self._lacks_indexed_item = False

    def set_outcome(self, outcome: Outcome, page_draft: Draft | None = None) -> None:
        """Say how the request ended. A page with a draft counts as indexed only once its item is stored as such."""
        self._outcome = outcome
        self.was_fetched = outcome.is_indexed
        self._lacks_indexed_item = page_draft is not None
        if page_draft:
            self.expect(page_draft)

    def fail_callback(self) -> None:
        """The page is read again by the next run, when the fault may be mended."""
        ending = self._outcome.ending if self._outcome.is_page else Ending.FAILED
        self._outcome = replace(
            self._outcome, ending=ending, reason=Reason.CALLBACK_FAILED, memo=Memo(), schedule=(Revisit.NEXT_RUN, None)
        )

    # Items

    def expect(self, draft: Draft) -> None:
        """The item is on its way to the pipelines. Keep its fields, to tell later what they have changed."""
        fields = dict(draft.item)
        for name, value in fields.items():
            if type(value) is dict:  # a pipeline may change a hunt's keywords in place, and the outcome holds them too
                draft.item[name] = dict(value)
        self._pending[id(draft.item)] = draft.item, PendingItem(self, draft.row, fields)

    def claim(self, item: Any) -> PendingItem | None:
        """Remove and return the pending item that this is, if any. A spider middleware may have made a copy of it."""
        key = id(item) if id(item) in self._pending else self._key_of_original(item)
        if key is None:
            return None
        _, pending = self._pending.pop(key)
        return pending

    def _key_of_original(self, copy: Any) -> int | None:
        if isinstance(copy, dict):
            for key, (_, pending) in self._pending.items():
                if _is_copy(copy, pending.fields):
                    return key
        return None

    def stage(self, row: StagedRow | StoredItem) -> None:
        """Keep the page's item, or the row of any other, for the commit."""
        if isinstance(row, StoredItem):
            self._item = row
            self._lacks_indexed_item = not row.fields["indexed"]
        else:
            self._rows.append(row)

    # Links

    def expect_link(self, link: FoundLink) -> None:
        """The link's Request is on its way through the spider middlewares."""
        self._found[link.target.url] = link

    def link_behind(self, request: Request) -> FoundLink | None:
        """The link that it was made from, even if a middleware has rebuilt it. None if the user's code made it."""
        return request.meta.get(LINK) or self._found.get(request.url)

    def add_link(self, link: Link) -> None:
        self._links.append(link)

    def close(self) -> Outcome:
        """The outcome, with all that was gathered. A page whose item never reached the store has failed."""
        outcome = self._outcome
        if self._lacks_indexed_item and outcome.is_indexed:
            reason = Reason.CALLBACK_FAILED if outcome.reason is Reason.CALLBACK_FAILED else Reason.ITEM_DROPPED
            outcome = replace(outcome, ending=Ending.FAILED, reason=reason, memo=Memo(), site_facts=None)
        outcome = replace(
            outcome,
            links=self._links,
            rows=(*outcome.rows, *self._rows),
            item=self._item,
            is_private=outcome.is_private or self.is_private,
        )
        # Free the memory now: the user's code may keep a response, and through its `meta` this attempt.
        self.is_finished = True
        self._links = []
        self._rows.clear()
        self._found.clear()
        self._pending.clear()
        return outcome


def _is_copy(item: dict[str, Any], fields: dict[str, Any]) -> bool:
    """An item of the user's own may well have the page's URL, but not most of our fields."""
    if item.get("url") != fields["url"]:
        return False
    shared_names = fields.keys() & item.keys()
    return len(shared_names) > len(fields) / 2

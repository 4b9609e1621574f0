"""Why a request gave no response."""

from scrapy.exceptions import IgnoreRequest

from squicrawl.model.reasons import MAY_PASS, Reason


class Failure(IgnoreRequest):
    """An IgnoreRequest, so that Scrapy logs no traceback: the reason goes in the item and the store."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason

    @property
    def may_pass(self) -> bool:
        return self.reason in MAY_PASS


class Postponed(IgnoreRequest):
    """Through no fault of the site. The URL stays in the queue, and loses none of its tries."""

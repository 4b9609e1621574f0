"""Where a request comes from, which decides how far `Intake` trusts it."""

from enum import Enum, auto

from msgspec import Struct
from scrapy.spiders import Rule

from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes
from squicrawl.model.urls import Target

# Keys of a request's `meta`, on its way to the scheduler.
ORIGIN = "squicrawl_origin"  # its Origin, set after the last of the user's code has seen it
LINK = "squicrawl_link"  # the FoundLink that it was made from
RANK = "squicrawl_rank"  # its Rank, set by the priority middleware

_NO_NOTES = Notes()


class RequestKind(Enum):
    """A request that no one has classified is a link, since that is the kind with the most checks."""

    SEED = auto()  # no filter holds for it, and its host may have a private address
    LINK = auto()  # one level below its page
    REDIRECT = auto()  # at the level of the request that it continues
    RETRY = auto()  # the same request again


class FoundLink(Struct, frozen=True):
    """A link that one of our spiders has found. It becomes a Request only if the crawl may follow it."""

    target: Target
    notes: Notes = _NO_NOTES
    hint: str | None = ""  # its landmark and words, to rank it by; with None, `priority` is its rank as it stands
    refusal: Reason | None = None  # why the spider wants it recorded, but not followed
    priority: int = 0  # if not 0, it stands in for what the crawl has learnt
    rule: Rule | None = None  # the one that found it
    text: str = ""

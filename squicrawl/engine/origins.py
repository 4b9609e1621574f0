"""What `Intake` is given: the links that our spiders find, and the kind of each request."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct
from scrapy.spiders import Rule

from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes
from squicrawl.model.urls import Target
from squicrawl.policy.ranking import Rank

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
    """A link that one of our spiders has found, before the crawl has decided whether to follow it."""

    target: Target
    notes: Notes = _NO_NOTES
    hint: str | None = ""  # its landmark and words, to rank it by; with None, `priority` is its rank as it stands
    refusal: Reason | None = None  # why the spider wants it recorded, but not followed
    priority: int = 0  # if not 0, it stands in for what the crawl has learnt
    rule: Rule | None = None  # the one that found it
    text: str = ""


class LinkBatch(Struct, frozen=True):
    """Links to follow, as one output of a spider. It stands in for their Requests where only our code would see them.

    Most links are never fetched, and a Request for each would cost as much as all else that is done with them.
    """

    links: Sequence[FoundLink]
    ranks: Sequence[Rank] = ()  # one for each link, set by the priority middleware

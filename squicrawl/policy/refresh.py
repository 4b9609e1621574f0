"""When a fetched URL is due again, and how much of a crawl's effort goes to that."""

from squicrawl.model.outcome import Change, Ending, Outcome
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Revisit
from squicrawl.model.urls import path_of
from squicrawl.policy.pages import GONE

# A spacing is the time between a URL's fetches, as a multiple of the `refresh` argument. The factors were tuned on the
# benchmark `freshness`.
SHORTEST_SPACING = 1 / 8
LONGEST_SPACING = 32.0
AFTER_A_CHANGE = 1 / 2
LONGEST_AFTER_A_CHANGE = 1 / 3
# A page that has changed once is likely to again, so it takes many unchanged fetches to join those that never do.
AFTER_NO_CHANGE = 2.0
AFTER_NO_CHANGE_IF_CHANGING = 1.15
# For trouble that may pass:
FIRST_RETRY = 1 / 8
LONGEST_RETRY = 4.0
SHORTEST_IF_MISSING = 4.0  # for a page that is not there or not a page
REQUESTS_PER_REFRESH = 5  # while there is new work, one request in so many may be a refresh
_REQUESTS_PER_URL = 2.0  # its robots.txt and itself
_NOT_THERE = GONE | {Reason.NOT_A_PAGE}


def next_spacing(outcome: Outcome) -> float:
    """The URL's spacing after this request: shorter if it has changed, and longer if it has not or keeps failing."""
    last = outcome.record.spacing or 0.0
    if outcome.reason in _NOT_THERE:
        return min(max(2 * last, SHORTEST_IF_MISSING), LONGEST_SPACING)
    if outcome.ending is Ending.FAILED or (last and outcome.reason is Reason.PRIVATE):
        is_first_failure = outcome.change is Change.CHANGED or not last
        return FIRST_RETRY if is_first_failure else min(2 * last, LONGEST_RETRY)
    if not last or (outcome.is_indexed and outcome.change is Change.NO_COPY):
        return 1.0
    if outcome.change is Change.UNSURE:
        return min(last, 1.0)
    if outcome.change is Change.CHANGED:
        return max(min(last * AFTER_A_CHANGE, LONGEST_AFTER_A_CHANGE), SHORTEST_SPACING)
    return min(last * (AFTER_NO_CHANGE if last >= 1 else AFTER_NO_CHANGE_IF_CHANGING), LONGEST_SPACING)


def revisit_of(outcome: Outcome, spacing: float, new_sites: int) -> Revisit:
    """How the URL ranks among the others that are due, when its time comes."""
    record = outcome.record
    if not record.depth:
        return Revisit.FIRST
    is_home = path_of(record.url) == "/"
    is_retry = not record.spacing or record.revisit is Revisit.RETRY  # it has never been fetched successfully
    if outcome.ending is Ending.FAILED and outcome.reason not in _NOT_THERE and (is_home or is_retry):
        return Revisit.RETRY
    if outcome.is_indexed and spacing < 1:
        return Revisit.CHANGING
    was_early = record.revisit in (Revisit.EARLY, Revisit.CHANGING)
    return Revisit.EARLY if new_sites or is_home or was_early else Revisit.USUAL


def order_of_turn(turn: int) -> tuple[Revisit, ...]:
    """Seeds come first and usual pages last. The kinds between take turns to lead, so that none is left out."""
    between = (Revisit.EARLY, Revisit.CHANGING, Revisit.RETRY)
    lead = turn % len(between)
    return Revisit.FIRST, *between[lead:], *between[:lead], Revisit.USUAL


class RefreshBudget:
    """Keeps refreshing to its share of a run's requests, for `frontier/revisits.py`.

    Each request for new work earns credit, and each URL that is queued again spends some. A URL is charged for its
    robots.txt too, until that proves needless.
    """

    def __init__(self, advance: int = 0) -> None:
        self._advance = advance  # URLs that may be refreshed at the start, and paid for afterwards
        self._credit = 0.0  # in requests
        self._paid_for = 0  # URLs that have been queued, but not yet requested

    def earn(self) -> None:
        """For one request for new work."""
        self._credit += 1 / (REQUESTS_PER_REFRESH - 1)

    def affordable(self) -> int:
        return self._advance + max(int(self._credit / _REQUESTS_PER_URL), 0)

    def spend(self, urls: int) -> None:
        """What is not needed now is not saved up, so that the share holds over any stretch of a run."""
        self._credit = min(self._credit - _REQUESTS_PER_URL * urls, _REQUESTS_PER_URL)
        self._advance = 0
        self._paid_for += urls

    def settle(self, needed_robots: bool) -> None:
        """A URL that was paid for is requested. If its robots.txt was known, that part is given back."""
        if self._paid_for:
            self._paid_for -= 1
            if not needed_robots:
                self._credit += 1

"""What becomes of a URL's record in the frontier. Each commit asks here, and stores the result.

`after_request` gives the record of a request that has ended, and `merge_link` that of a known URL which is linked to
again. A link may be merged while the URL's request is under way, and `rebase_on_stored` keeps what it changed.

Twins are forms of one URL that share a record, such as its `http`, `https` and `www.` forms.
"""

import math

from msgspec.structs import replace

from squicrawl.model.outcome import Change, Ending, Outcome
from squicrawl.model.reasons import UNREACHABLE, Reason
from squicrawl.model.records import NO_RULE, Revisit, State, Tier, UrlRecord
from squicrawl.policy import refresh

# Reasons why a link was not followed.
UNFOLLOWED = frozenset((Reason.NOFOLLOW, Reason.UNMATCHED, Reason.OTHER_LANGUAGE, Reason.FROM_PLACEHOLDER))
# Refusals that were about the link and not about the URL, so that any link which is followed overrules them.
_ABOUT_THE_LINK = UNFOLLOWED | {
    Reason.LOST,
    Reason.NOT_YIELDED,
    Reason.UNLISTED,
    Reason.TOO_DEEP,
    Reason.OUT_OF_SCOPE,
    Reason.TOO_MANY_REDIRECTS,
}
# Refusals that were the site's doing or the settings', and may be different next time.
_ASKED_AGAIN = frozenset((Reason.FORBIDDEN, Reason.PRIVATE, Reason.IGNORED, Reason.ROBOTS_OUT_OF_REACH))
# Refusals of a link for the look of its URL. They do not hold when the user's code asks for it.
_BY_LOOKS = frozenset((Reason.NOT_A_PAGE, Reason.ACTION, Reason.TRAP_GROWING, Reason.TRAP_FILTERS))
# Refusals that last until the user's code yields the request again.
_UNTIL_YIELDED_AGAIN = (Reason.LOST, Reason.NOT_YIELDED)
# The notes that say which callback a response goes to, and with what data.
_CALLBACK_NOTES = ("rule", "rules", "link_text", "request", "yielded")


# A request has ended


def after_request(outcome: Outcome, new_sites: int, now: float, interval: int) -> UrlRecord:
    """The record of a request that has ended. `interval` is the `refresh` argument, in seconds."""
    record = outcome.record
    if outcome.ending is Ending.POSTPONED:
        return record
    if outcome.ending is Ending.RETRY:
        if has_twin_to_try(record, outcome.reason):
            return _queued_as_twin(record)
        return record.noting(tries=record.notes.get("tries", 0) + 1)

    if "tries" in record.notes or "crashes" in record.notes or "retry" in record.notes:
        record = record.noting(tries=None, crashes=None, retry=None)
    # A page that fails and then recovers must not be counted for its site a second time.
    if outcome.ending is Ending.FAILED and outcome.change is Change.CHANGED:
        record = record.noting(was_sound=True)
    elif outcome.is_indexed and "was_sound" in record.notes:
        record = record.noting(was_sound=None)

    if outcome.is_indexed:
        state = State.INDEXED
    elif outcome.is_page:
        state = State.FAILED
    else:
        state = State.SKIPPED
    revisit, due, spacing = _next_visit(outcome, new_sites, now, interval)
    return replace(
        record, state=state, reason=outcome.reason, tier=Tier.USUAL, revisit=revisit, due=due, spacing=spacing
    )


def _next_visit(
    outcome: Outcome, new_sites: int, now: float, interval: int
) -> tuple[Revisit, int | None, float | None]:
    """The record's new `revisit`, `due` and `spacing`. A spacing of 0 is for a fetched URL with no usual refreshing."""
    record = outcome.record
    if outcome.schedule:  # the spider has chosen
        revisit, due = outcome.schedule
        if revisit is Revisit.NEXT_RUN:
            due = 0
        return revisit, due, 0.0
    if "version" in record.notes and (outcome.is_indexed or outcome.ending is Ending.REDIRECTED):
        return Revisit.NEVER, None, 0.0
    if outcome.reason is Reason.ENOUGH_PAGES and "is_late" in record.notes:  # its site has room again by then
        return Revisit.USUAL, math.ceil(now + interval), record.spacing
    if outcome.ending is Ending.SKIPPED and outcome.reason not in _ASKED_AGAIN:
        return record.revisit, None, record.spacing
    spacing = refresh.next_spacing(outcome)
    return refresh.revisit_of(outcome, spacing, new_sites), math.ceil(now + spacing * interval), spacing


def rebase_on_stored(ended: UrlRecord, stored: UrlRecord) -> UrlRecord:
    """The record of a request that has ended, with whatever was merged into the stored one while it went on."""
    was_cleared_of_trap = ended.reason is Reason.TRAP_REPEATS and "repeats" not in stored.notes
    if stored.reason is Reason.UNLISTED or was_cleared_of_trap:
        return stored
    was_yielded_again = stored.notes.get("yielded") != ended.notes.get("yielded")
    if was_yielded_again:
        if ended.reason in _UNTIL_YIELDED_AGAIN:
            return stored
        ended = _with_callback_of(stored, ended)
    if stored.depth < ended.depth:
        ended = ended.found_like(stored)
    if stored.notes:
        twin = ended.notes.get("twin", stored.notes.get("twin"))
        ended = ended.noting(twin=twin, is_shared=stored.notes.get("is_shared"))
    if ended.state is State.FAILED and has_twin_to_try(ended, ended.reason):
        return _queued_as_twin(ended)
    if ended.state is not State.QUEUED and ended.notes.get("first"):
        return _after_trying_twin(ended)
    return ended


# A known URL is linked to again


def merge_link(known: UrlRecord, found: UrlRecord, depth_matters: bool) -> UrlRecord | None:
    """The record to store instead of `known`, or None if `found` adds nothing."""
    if found.state is State.SKIPPED:
        # A shorter way to its page can bring back a URL that is too deep, but not one that was not followed.
        return found if found.reason is Reason.TOO_DEEP and known.reason in UNFOLLOWED else None

    # First the cases in which the link queues the URL anew.
    was_skipped = known.state is State.SKIPPED
    if was_skipped and known.reason in _UNTIL_YIELDED_AGAIN:
        return replace(found, spacing=known.spacing)
    if was_skipped and (known.reason in _ABOUT_THE_LINK or (known.reason in _BY_LOOKS and "request" in found.notes)):
        return found
    is_cleared_of_trap = "repeats" in known.notes and "repeats" not in found.notes
    if is_cleared_of_trap and known.reason is Reason.TRAP_REPEATS:
        return found
    if known.revisit is Revisit.NEVER and found.notes.get("version", "") > known.notes.get("version", ""):
        return replace(found, depth=min(found.depth, known.depth), spacing=known.spacing)
    has_become_seed = found.depth == 0 and known.depth > 0
    if was_skipped and has_become_seed:  # filters do not hold for a seed
        return found

    # Otherwise the known record stays, and gains whatever the link adds.
    merged = known
    if _has_newer_callback(found, known):
        merged = _with_callback_of(found, merged)
    if is_cleared_of_trap:
        merged = merged.noting(repeats=None)
    if "is_listed" in found.notes and found.parent != known.parent and "is_shared" not in known.notes:
        merged = merged.noting(is_shared=True)
    if has_become_seed or (depth_matters and found.depth < known.depth):
        merged = merged.found_like(found)
    if known.state in (State.QUEUED, State.FAILED) and "twin" not in known.notes and _differ_in_origin(known, found):
        merged = merged.noting(twin=found.url)
        if known.state is State.FAILED and known.reason in UNREACHABLE:
            merged = _queued_as_twin(merged)
    return None if merged is known else merged


def _has_newer_callback(found: UrlRecord, known: UrlRecord) -> bool:
    """In each pass the first request for a URL wins, except that a seed wins over a link.

    While it is queued, it also gives way to the same request from a later run, whose code may have been mended.
    """
    if "yielded" not in found.notes:  # our own rules found it, and they may have replaced the user's
        return "rules" in known.notes and found.notes.get("rule") != NO_RULE
    is_seed = found.depth == 0
    was_seed = known.depth == 0
    if is_seed != was_seed:
        return is_seed
    found_pass, found_run = found.notes["yielded"]
    known_pass, known_run = known.notes.get("yielded", (0, 0))
    is_same_request = found.parent == known.parent and known.state is State.QUEUED
    return found_pass > known_pass or (is_same_request and found_run > known_run)


def _with_callback_of(source: UrlRecord, record: UrlRecord) -> UrlRecord:
    return record.noting(**{name: source.notes.get(name) for name in _CALLBACK_NOTES})


# Twins


def has_twin_to_try(record: UrlRecord, reason: Reason | None) -> bool:
    """Whether the URL could not be reached, and another form of it is known that has not been tried."""
    return reason in UNREACHABLE and bool(record.notes.get("twin"))


def _queued_as_twin(record: UrlRecord) -> UrlRecord:
    """Queue the twin in the URL's place. The note `twin` is left empty, not removed, so that no third form is tried."""
    twin = replace(record, url=record.notes["twin"], state=State.QUEUED, reason=None, due=None)
    return twin.noting(twin="", first=record.url)


def _after_trying_twin(record: UrlRecord) -> UrlRecord:
    """A twin that has answered keeps the URL's place. One that did no better gives it back to the first form."""
    if record.state is State.FAILED and record.reason is not Reason.REDIRECT:
        restored = replace(record, url=record.notes["first"])
        return restored.noting(twin=record.url, first=None)
    return record.noting(first=None)


def _differ_in_origin(first: UrlRecord, second: UrlRecord) -> bool:
    return first.url != second.url and first.url.split("/", 3)[:3] != second.url.split("/", 3)[:3]

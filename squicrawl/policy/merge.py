"""What becomes of a URL's record: when its request ends, and when a link to it is met again."""

import math

from squicrawl.model.outcome import Change, Ending, Outcome
from squicrawl.model.reasons import UNREACHABLE, Reason
from squicrawl.model.records import NO_RULE, Revisit, State, Tier, UrlRecord
from squicrawl.policy import refresh

UNFOLLOWED = frozenset((Reason.NOFOLLOW, Reason.UNMATCHED, Reason.OTHER_LANGUAGE, Reason.FROM_PLACEHOLDER))
# Refusals that were about the link, not about the URL.
_OVERRULED = UNFOLLOWED | {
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
# The notes that say which of the user's code a response goes to, and with what data.
_OF_THE_USERS_CODE = ("rule", "rules", "link_text", "request", "yielded")
_AWAITS_THE_USERS_CODE = (Reason.LOST, Reason.NOT_YIELDED)


def after(outcome: Outcome, new_sites: int, now: float, interval: int) -> UrlRecord:
    """The record to store for a request that has ended. `interval` is the `refresh` argument, in seconds."""
    record, ending = outcome.record, outcome.ending
    if ending is Ending.POSTPONED:
        return record
    if ending is Ending.RETRY:
        if has_way_round(record, outcome.reason):
            return _to_twin(record)
        return record.noting(tries=record.notes.get("tries", 0) + 1)
    state = State.INDEXED if outcome.is_indexed else State.FAILED if outcome.is_page else State.SKIPPED
    spacing, due = record.spacing, None
    if outcome.schedule:
        revisit, due = outcome.schedule
        due, spacing = 0 if revisit is Revisit.NEXT_RUN else due, 0.0
    elif "version" in record.notes and (outcome.is_indexed or ending is Ending.REDIRECTED):
        revisit, spacing = Revisit.NEVER, 0.0
    elif outcome.reason is Reason.ENOUGH_PAGES and "is_late" in record.notes:
        revisit, due = Revisit.USUAL, math.ceil(now + interval)
    elif state is State.SKIPPED and outcome.reason not in _ASKED_AGAIN:
        revisit = record.revisit
    else:
        spacing = refresh.next_spacing(outcome)
        revisit, due = refresh.revisit_of(outcome, spacing, new_sites), math.ceil(now + spacing * interval)
    if "tries" in record.notes or "crashes" in record.notes or "retry" in record.notes:
        record = record.noting(tries=None, crashes=None, retry=None)
    if outcome.ending is Ending.FAILED and outcome.change is Change.CHANGED:
        record = record.noting(was_sound=True)
    elif outcome.is_indexed and "was_sound" in record.notes:
        record = record.noting(was_sound=None)
    return record._replace(
        state=state, reason=outcome.reason, tier=Tier.USUAL, revisit=revisit, due=due, spacing=spacing
    )


def reconcile(ended: UrlRecord, stored: UrlRecord) -> UrlRecord:
    """The record of a request that has ended, with whatever was merged into the stored one while it went on."""
    if stored.reason is Reason.UNLISTED or (ended.reason is Reason.TRAP_REPEATS and "repeats" not in stored.notes):
        return stored
    if stored.notes.get("yielded") != ended.notes.get("yielded"):
        if ended.reason in _AWAITS_THE_USERS_CODE:
            return stored
        ended = _with_code_of(stored, ended)
    if stored.depth < ended.depth:
        ended = ended.found_like(stored)
    if stored.notes:
        twin = ended.notes.get("twin", stored.notes.get("twin"))
        ended = ended.noting(twin=twin, is_shared=stored.notes.get("is_shared"))
    if ended.state is State.FAILED and has_way_round(ended, ended.reason):
        return _to_twin(ended)
    if ended.state is State.QUEUED or not (first := ended.notes.get("first")):
        return ended
    if ended.state is State.FAILED and ended.reason is not Reason.REDIRECT:  # the twin did no better
        ended = ended._replace(url=first).noting(twin=ended.url)
    return ended.noting(first=None)


def merge(known: UrlRecord, found: UrlRecord, depth_matters: bool) -> UrlRecord | None:
    """The record to store instead of `known`, or None if `found` adds nothing."""
    if found.state is State.SKIPPED:
        return found if found.reason is Reason.TOO_DEEP and known.reason in UNFOLLOWED else None
    if known.state is State.SKIPPED and known.reason in _OVERRULED:
        return found._replace(spacing=known.spacing) if known.reason in _AWAITS_THE_USERS_CODE else found
    if known.state is State.SKIPPED and known.reason in _BY_LOOKS and "request" in found.notes:
        return found
    merged = _with_code_of(found, known) if _has_newer_code(found, known) else known
    if "repeats" in known.notes and "repeats" not in found.notes:
        if known.reason is Reason.TRAP_REPEATS:
            return found
        merged = merged.noting(repeats=None)
    if known.revisit is Revisit.NEVER and found.notes.get("version", "") > known.notes.get("version", ""):
        return found._replace(depth=min(found.depth, known.depth), spacing=known.spacing)
    if "is_listed" in found.notes and found.parent != known.parent and "is_shared" not in known.notes:
        merged = merged.noting(is_shared=True)
    if found.depth < known.depth and (depth_matters or not found.depth):
        merged = merged.found_like(found)
        if known.state is State.SKIPPED and not found.depth:  # filters do not hold for a seed
            return found
    if known.state in (State.QUEUED, State.FAILED) and "twin" not in known.notes and _differ_in_origin(known, found):
        merged = merged.noting(twin=found.url)
        merged = _to_twin(merged) if known.state is State.FAILED and known.reason in UNREACHABLE else merged
    return None if merged is known else merged


def _has_newer_code(found: UrlRecord, known: UrlRecord) -> bool:
    """In each pass the first request for a URL wins, except that a seed wins over a link.

    While it is queued, it also gives way to the same request from a later run, whose code may have been mended.
    """
    if "yielded" not in found.notes:  # our own rules found it, and they may have replaced the user's
        return "rules" in known.notes and found.notes.get("rule") != NO_RULE
    if bool(found.depth) != bool(known.depth):
        return not found.depth
    found_pass, found_run = found.notes["yielded"]
    known_pass, known_run = known.notes.get("yielded", (0, 0))
    is_same_request = found.parent == known.parent and known.state is State.QUEUED
    return found_pass > known_pass or (is_same_request and found_run > known_run)


def _with_code_of(source: UrlRecord, record: UrlRecord) -> UrlRecord:
    return record.noting(**{name: source.notes.get(name) for name in _OF_THE_USERS_CODE})


def has_way_round(record: UrlRecord, reason: Reason | None) -> bool:
    return reason in UNREACHABLE and bool(record.notes.get("twin"))


def _to_twin(record: UrlRecord) -> UrlRecord:
    """One twin is tried in the place of another that cannot be reached, and no third."""
    twin = record._replace(url=record.notes["twin"], state=State.QUEUED, reason=None, due=None)
    return twin.noting(twin="", first=record.url)


def _differ_in_origin(first: UrlRecord, second: UrlRecord) -> bool:
    return first.url != second.url and first.url.split("/", 3)[:3] != second.url.split("/", 3)[:3]

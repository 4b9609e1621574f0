"""What becomes of a URL that is met again."""

from dataclasses import replace

from squicrawl.frontier.records import FAILED, QUEUED, SKIPPED, Lead
from squicrawl.net.failures import UNREACHABLE
from squicrawl.policy.scope import TOO_DEEP

NOFOLLOW, UNMATCHED, UNLISTED = "nofollow", "found on a page that does not match", "no longer listed"
# Refusals that were about the link, not about the URL.
_OVERRULED = (NOFOLLOW, UNMATCHED, UNLISTED, TOO_DEEP, "out of scope", "too many redirects")


def merge(known: Lead, found: Lead, depth_matters: bool) -> Lead | None:
    """The lead to store instead of `known`, or None if `found` adds nothing."""
    if found.state == SKIPPED:
        is_nearer = found.reason == TOO_DEEP and known.reason in (NOFOLLOW, UNMATCHED)
        return found if is_nearer else None
    if known.state == SKIPPED and known.reason in _OVERRULED:
        return found
    merged = known
    if "barren" in known.notes and "barren" not in found.notes:
        if known.state == SKIPPED and known.reason == "trap: nothing new":
            return found
        merged = replace(merged, notes=merged.notes.copy())
        del merged.notes["barren"]
    if known.once and found.notes.get("version", "") > known.notes.get("version", ""):
        return replace(found, depth=min(found.depth, known.depth))
    if "role" in found.notes and found.parent != known.parent and "is_shared" not in known.notes:
        merged = replace(merged, notes={**merged.notes, "is_shared": True})
    if depth_matters and found.depth < known.depth:
        merged = replace(merged, depth=found.depth, parent=found.parent)
    if known.state in (QUEUED, FAILED) and "twin" not in known.notes and _is_other_origin(known.url, found.url):
        merged = to_twin(replace(merged, notes={**merged.notes, "twin": found.url}))
    return None if merged is known else merged


def reconcile(visited: Lead, stored: Lead) -> Lead:
    """The outcome of a visit, with whatever was merged into the stored lead while it went on."""
    if stored.reason == UNLISTED:
        return stored
    if stored.depth < visited.depth:
        visited.depth, visited.parent = stored.depth, stored.parent
    if "is_shared" in stored.notes:
        visited.notes["is_shared"] = True
    if "twin" in stored.notes:
        visited.notes.setdefault("twin", stored.notes["twin"])
    if visited.reason == "trap: nothing new" and "barren" not in stored.notes:
        return stored
    return to_twin(visited)


def has_way_round(lead: Lead, reason: str | None) -> bool:
    return reason in UNREACHABLE and bool(lead.notes.get("twin"))


def to_twin(lead: Lead) -> Lead:
    """One twin is tried in the place of another that cannot be reached, and no third."""
    if lead.state == FAILED and has_way_round(lead, lead.reason):
        return replace(lead, url=lead.notes["twin"], state=QUEUED, reason=None, notes={**lead.notes, "twin": ""})
    return lead


def _is_other_origin(first: str, second: str) -> bool:
    return first.split("/", 3)[:3] != second.split("/", 3)[:3]

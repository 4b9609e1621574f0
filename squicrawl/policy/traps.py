"""Telling a trap from an honest site that looks like one.

Shape alone seldom tells: an archive and a calendar both link to a next page for ever. What does is that a trap
stops showing anything new. So a link found on a page that repeats an earlier one is a suspect, and a site may
spend only so many requests on repeats before its suspects are left. A suspect that shows something new clears it.
"""

import re
from collections import Counter
from zlib import crc32

from squicrawl.frontier.records import Lead, SiteMemory
from squicrawl.model.urls import host_of, path_of

REPEAT_BUDGET = 36  # requests
TRIES_PER_SECTION = 2  # suspects that each top-level folder may still try when the budget is spent
MAX_SECTIONS = 8
MAX_FILTER_SETS = 11
# Pages told apart by nothing but a number in the title may be honest, so they count for little, and only far in.
NUMBERED_COST, NUMBERED_DEPTH = 0.04, 50
_RECENT_PRINTS = 200
_DIGITS = b"0123456789"
_DATED = re.compile(r"(?i)(?<!\d)(?:19|2\d)\d\d[-/_]?[01]\d|calend|kalend|agenda|month|year|week|date=|day=|event")


def growth_in(url: str) -> str | None:
    """The trap that a URL shows by its own shape, as when relative links pile up."""
    if url.count("/") + url.count("&") < 6:
        return None
    parts = [part for part in re.split(r"[/?&]", path_of(url)) if part]
    repeats = Counter(part for part in parts if len(part) > 1 and not part.isdigit())
    if repeats.total() - len(repeats) >= 4 or max(repeats.values(), default=0) >= 4 or len(parts) > 40:
        return "trap: URL keeps growing"
    return None


def refusal(memory: SiteMemory, lead: Lead) -> str | None:
    if lead.notes.get("barren") and memory.barren >= REPEAT_BUDGET:
        sections, section = memory.barren_sections, _section(lead.url)
        if sections.get(section, TRIES_PER_SECTION if len(sections) >= MAX_SECTIONS else 0) >= TRIES_PER_SECTION:
            return "trap: nothing new"
    if "?" in lead.url and lead.depth and _is_one_filter_too_many(memory, lead.url):
        return "trap: endless filters"
    return None


def observe(memory: SiteMemory, lead: Lead, title: str | None, text: str, images: str) -> int:
    """Note a fetched page. Returns how many pages in a row, up to this one, have shown nothing new."""
    host = host_of(lead.url)
    body = text.replace(host, "").encode(errors="replace")
    label = (title or text[:100]).replace(host, "").encode(errors="replace")
    loose = crc32(label.translate(None, _DIGITS), crc32(body.translate(None, _DIGITS), crc32(images.encode())))
    # In a calendar, numbers in the title are only the date again.
    strict = loose if _DATED.search(path_of(lead.url)) else crc32(label, loose)
    seen_loosely = _was_seen(memory.prints, f"{loose:x}")
    if _was_seen(memory.prints, f"{strict:x}.") if strict != loose else seen_loosely:
        cost = 2.0 if path_of(lead.url) == "/" else 1.0  # another host of the site costs a robots.txt too
    elif seen_loosely and lead.depth > NUMBERED_DEPTH:
        cost = NUMBERED_COST
    else:
        if lead.notes.get("barren"):
            memory.barren = 0
            memory.barren_sections.clear()
        return 0
    memory.barren += cost
    if (section := _section(lead.url)) in memory.barren_sections or len(memory.barren_sections) < MAX_SECTIONS:
        memory.barren_sections[section] = memory.barren_sections.get(section, 0) + cost
    return lead.notes.get("barren", 0) + 1


def begin_pass(memory: SiteMemory, number: int) -> None:
    """On a new pass every page is a repeat of itself, which is no sign of a trap."""
    if memory.trap_pass != number:
        memory.trap_pass, memory.prints, memory.barren, memory.barren_sections = number, {}, 0, {}


def _was_seen(prints: dict[str, int], fingerprint: str) -> bool:
    was_seen = prints.pop(fingerprint, None) is not None
    prints[fingerprint] = 0
    if len(prints) > _RECENT_PRINTS:
        del prints[next(iter(prints))]
    return was_seen


def _section(url: str) -> str:
    return re.sub(r"\d+", "0", re.split(r"[/?]", path_of(url)[1:40], maxsplit=1)[0])


def _is_one_filter_too_many(memory: SiteMemory, url: str) -> bool:
    """A forum uses a few sets of parameters over and over; a faceted shop keeps adding one more to the set."""
    path, _, query = path_of(url).partition("?")
    names = sorted(parameter.partition("=")[0][:30] for parameter in query.split("&"))
    if path not in memory.filters and len(memory.filters) >= 16:
        del memory.filters[next(iter(memory.filters))]
    known = memory.filters.setdefault(path, [])
    if "&".join(names) in known:
        return False
    if len(known) >= MAX_FILTER_SETS and any(Counter(other.split("&")) < Counter(names) for other in known):
        return True
    if len(known) < 4 * MAX_FILTER_SETS:
        known.append("&".join(names))
    return False

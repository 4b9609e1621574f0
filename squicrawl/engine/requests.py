"""Between Scrapy's Requests and the frontier's leads."""

import json
import logging
from typing import Any

from scrapy import Spider
from scrapy.http import Request

from squicrawl.frontier.records import Lead, Notes, Visit
from squicrawl.model.text import has_email
from squicrawl.model.urls import Target, id_within, target_of

logger = logging.getLogger(__name__)

SEED_RULE = -1
# Keys of `meta` that the frontier sets or reads itself, and that say nothing about the request on its own.
_OWN_META = frozenset(
    {"verbatim_url", "rule", "rule_name", "link_text", "depth"}
    | {"visit", "any_body", "found_by", "target", "hint", "refusal", "notes", "twins", "page_priority"}
)
_SECRET_HEADERS = ("Cookie", "Authorization", "Proxy-Authorization")


class RequestCodec:
    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._unstorable: dict[int, dict[str, Any]] = {}

    def lead_for(self, request: Request) -> Lead | None:
        meta = request.meta
        target: Target | None = meta.get("target")
        if target is None or target.url != request.url:
            target = target_of(request.url)
        visit: Visit | None = meta.get("found_by")
        if target is None or (visit and has_email(target.url)):
            return None
        notes: Notes = meta.get("notes") or Notes()
        lead = Lead(target.id, target.site, target.url, hint=meta.get("hint"), notes=notes, root=target.root)
        lead.priority = max(-4000, min(meta.get("page_priority", request.priority), 4000))
        lead.site_priority = request.priority if "page_priority" in meta else None
        if rule := meta.get("rule", SEED_RULE):
            notes["rule"] = rule
        if visit:
            lead.parent, lead.depth = visit.lead.id, visit.lead.depth + ("via" not in notes)
            if visit.barren:
                notes["barren"] = visit.barren
        if request.method != "GET" or (visit and request.dont_filter) or meta.get("visit"):
            is_repeat = request.dont_filter or meta.get("skip_dupefilter_once")
            lead.id = id_within(lead.site, f"{lead.id} {request.method} {request.body!r} {is_repeat and request.id}")
        if "request" not in notes:
            self._note_particulars(request, lead)
        return lead

    def _note_particulars(self, request: Request, lead: Lead) -> None:
        """What a hand-made Request holds goes with its lead, so that it survives a resume."""
        if (
            _OWN_META.issuperset(request.meta)
            and not (request.callback or request.errback or request.headers or request.cb_kwargs or request.cookies)
            and request.method == "GET"
        ):
            return
        particulars: dict[str, Any] = {
            "callback": request.callback,
            "errback": request.errback,
            "method": request.method,
            "body": request.body.decode("latin-1"),
            "headers": {
                name.decode(): b", ".join(values).decode("latin-1") for name, values in request.headers.items()
            },
            "cookies": request.cookies,
            "cb_kwargs": request.cb_kwargs,
            "meta": {key: value for key, value in request.meta.items() if key not in _OWN_META},
        }
        for key in ("callback", "errback"):
            name = getattr(particulars[key], "__name__", "")
            if particulars[key] and getattr(self._spider, name, None) == particulars[key]:
                particulars[key] = None if name in ("parse_visit", "parse_failure") else name
        is_secret = request.cookies or request.body or "proxy" in request.meta
        if is_secret or any(name in request.headers for name in _SECRET_HEADERS) or not _survives_json(particulars):
            if not self._unstorable:
                logger.warning(
                    "Requests with a body, credentials or values that JSON lacks are not resumed: %s", request
                )
            self._unstorable[lead.id], particulars = particulars, {"in_memory": True}
        lead.notes["request"] = {key: value for key, value in particulars.items() if value}

    def after_redirect(self, lead: Lead) -> dict[str, Any]:
        """A redirect keeps the callbacks and their arguments, and becomes a plain GET with no secrets."""
        stored = lead.notes.get("request", {})
        found = self._unstorable.get(lead.id, {}) if stored.get("in_memory") else stored
        kept = {key: found[key] for key in ("callback", "errback", "cb_kwargs", "meta") if found.get(key)}
        kept.get("meta", {}).pop("proxy", None)
        return kept if _survives_json(kept) else {}

    def particulars(self, lead: Lead) -> dict[str, Any] | None:
        """Keyword arguments for a Request, with its callbacks as methods; None if they were lost with a run."""
        stored = lead.notes.get("request", {})
        found = self._unstorable.get(lead.id) if stored.get("in_memory") else stored
        if not found:
            return found
        named = {
            key: getattr(self._spider, found[key], None)
            for key in ("callback", "errback")
            if isinstance(found.get(key), str)
        }
        return {**found, **named, "body": found.get("body", "").encode("latin-1")}


def _survives_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError):
        return False

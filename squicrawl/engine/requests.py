"""Between Scrapy's Requests and the frontier's records."""

import functools
import inspect
import json
import logging
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from scrapy.http import Request, Response
from scrapy.spiders import CrawlSpider, Rule

from squicrawl.engine.attempt import ATTEMPT, Attempt
from squicrawl.engine.private import compiled_rules
from squicrawl.engine.redirects import Redirects
from squicrawl.engine.unsupported import refusal_of_meta
from squicrawl.frontier.frontier import Frontier, Task
from squicrawl.model.reasons import Reason
from squicrawl.model.records import NO_RULE, Notes, UrlRecord
from squicrawl.model.urls import Target, host_of, id_within, target_of
from squicrawl.net.network import Network
from squicrawl.policy.ranking import Rank, chosen

logger = logging.getLogger(__name__)

FOUND = "squicrawl_found"  # in the `meta` of a request that a page gave: a Found
RANK = "squicrawl_rank"  # set by the priority middleware: a Rank
# Keys of `meta` that we set ourselves, and that say nothing about the request on its own.
_OWN_META = frozenset({"verbatim_url", "rule", "rule_name", "link_text", "depth", "any_body", ATTEMPT, FOUND, RANK})
_OF_THE_LAST_RESPONSE = frozenset({"download_latency"})
_SECRET_HEADERS = ("Cookie", "Authorization", "Proxy-Authorization")
LOGIN_META = frozenset({"http_user", "http_pass"})
_SECRET_META = LOGIN_META | {"proxy", "proxy_headers"}
_NO_NOTES = Notes()


class Found(NamedTuple):
    """Where a request came from, and what its link showed."""

    on: Attempt
    target: Target | None = None  # saves working it out from the URL
    notes: Notes = _NO_NOTES
    hint: str | None = ""  # None: its priority is given, and not to be learnt
    refusal: Reason | None = None  # it is recorded, but not followed


class UserCode(NamedTuple):
    """What the user's spider wants called for a page."""

    callback: Callable[..., Any] | None = None
    errback: Callable[..., Any] | None = None
    cb_kwargs: dict[str, Any] | None = None
    replaces_rules: bool = False  # as in Scrapy, for a request with a callback of its own


def link_request(target: Target, found: Found, priority: int = 0, **meta: Any) -> Request:
    return Request(target.url, priority=priority, meta={"verbatim_url": True, FOUND: found, **meta})


class Requests:
    def __init__(
        self, spider: CrawlSpider, frontier: Frontier, network: Network, redirects: Redirects, keeping: str
    ) -> None:
        self._spider, self._frontier, self._network, self._redirects = spider, frontier, network, redirects
        self._keeping = keeping
        self._rules = compiled_rules(spider)
        self._on_response, self._on_failure = spider._on_response, spider._on_failure  # type: ignore[attr-defined]
        self._reads_seeds = type(spider).parse_start_url is not CrawlSpider.parse_start_url
        self._unstorable: dict[int, dict[str, Any]] = {}
        self._follows_redirects = spider.settings.getbool("REDIRECT_ENABLED")
        self._handled_statuses = _handled_statuses(spider)

    # Into the frontier

    def enqueue(self, request: Request) -> bool:
        meta = request.meta
        found: Found | None = meta.get(FOUND) or (Found(meta[ATTEMPT]) if ATTEMPT in meta else None)
        target = found and found.target
        if target is None or target.url != request.url:
            target = target_of(request.url)
        if target is None:
            logger.warning("Only http and https URLs are crawled: %s", request)
            return False
        if not _OWN_META.issuperset(meta) and (refusal := refusal_of_meta(meta, self._spider.settings)):
            if found:
                found.on.fail_callback()
            self._spider._run.fail(refusal)  # type: ignore[attr-defined]
            return False
        key, notes = target.id, found.notes if found and found.target else Notes(rule=NO_RULE)
        if request.method != "GET" or (found and request.dont_filter) or (ATTEMPT in meta and FOUND not in meta):
            is_repeat = request.dont_filter or meta.get("skip_dupefilter_once")
            key = id_within(target.site, f"{key} {request.method} {request.body!r} {is_repeat and request.id}")
        if "request" not in notes and (own := self._own_parts(request, key)) is not None:
            notes = {**notes, "request": own}
        parent = found.on.task.record if found else None
        depth = parent.depth + ("via" not in notes) if parent else 0
        record = UrlRecord(key, target.site, target.url, depth=depth, parent=parent and parent.id, notes=notes)
        rank = meta.get(RANK) or Rank(chosen(request.priority))
        stays = parent and "via" in notes and not self._may_redirect(parent)
        link = self._frontier.judge(record, target.root, rank, Reason.NOFOLLOW if stays else found and found.refusal)
        if found and found.on.is_open:
            found.on.add_link(link)
        else:
            self._frontier.sync.add_link(link)
        if not found:
            self._network.trust(host_of(target.url))
        return True

    def _may_redirect(self, record: UrlRecord) -> bool:
        return self._follows_redirects and not (self._parts_of(record) or {}).get("meta", {}).get("dont_redirect")

    def _own_parts(self, request: Request, key: int) -> dict[str, Any] | None:
        """What a hand-made Request holds goes with its record, so that it survives a resume."""
        if (
            _OWN_META.issuperset(request.meta)
            and not (request.callback or request.errback or request.headers or request.cb_kwargs or request.cookies)
            and request.method == "GET"
        ):
            return None
        parts: dict[str, Any] = {
            "callback": self._name_of(request.callback),
            "errback": self._name_of(request.errback),
            "method": request.method,
            "body": request.body.decode("latin-1"),
            "headers": {
                name.decode().title(): b", ".join(values).decode("latin-1") for name, values in request.headers.items()
            },
            "cookies": request.cookies,
            "cb_kwargs": request.cb_kwargs,
            "meta": {name: request.meta[name] for name in request.meta.keys() - _OWN_META - _OF_THE_LAST_RESPONSE},
        }
        if not request.cookies and not request.body and _may_be_stored(parts):
            return {name: value for name, value in parts.items() if value}
        if not self._unstorable and self._spider.settings["SQUICRAWL_DB"] != ":memory:":
            logger.warning("Requests with a body, credentials or values that JSON lacks are not resumed: %s", request)
        return self._kept_in_memory(key, parts)

    def _kept_in_memory(self, key: int, parts: dict[str, Any]) -> dict[str, Any]:
        self._unstorable[key] = parts
        return {"in_memory": key}

    def _name_of(self, callback: Any) -> Any:
        """A method of the spider is stored by its name. Ours need not be stored at all."""
        callback = getattr(callback, "stands_for", callback)
        if callback in (self._on_response, self._on_failure):
            return None
        name = getattr(callback, "__name__", "")
        return name if callback and getattr(self._spider, name, None) == callback else callback

    def after_redirect(self, record: UrlRecord) -> dict[str, Any]:
        """A redirect keeps the callbacks with their arguments, and the `meta`. It is a GET with no login."""
        parts = self._parts_of(record) or {}
        kept = {name: parts[name] for name in ("callback", "errback", "cb_kwargs") if parts.get(name)}
        kept["meta"] = {name: value for name, value in parts.get("meta", {}).items() if name not in LOGIN_META}
        return kept if _may_be_stored(kept) else self._kept_in_memory(id_within(record.site, f"from {record.id}"), kept)

    # Out of the frontier

    def rule_of(self, record: UrlRecord) -> Rule | None:
        index = record.notes.get("rule", 0)
        return self._rules[index] if 0 <= index < len(self._rules) else None

    def user_code(self, record: UrlRecord) -> UserCode:
        rule, parts = self.rule_of(record), self._parts_of(record) or {}
        if not parts and rule and not (rule.callback or rule.errback):
            return _NO_USER_CODE
        own, errback = (self._method(parts.get(name)) for name in ("callback", "errback"))
        usual = rule.callback if rule else self._spider.parse_start_url if self._reads_seeds else None
        return UserCode(
            own or cast(Callable[..., Any] | None, usual),
            errback or (rule and rule.errback),  # type: ignore[arg-type]
            {**(rule.cb_kwargs if rule and not own else {}), **parts.get("cb_kwargs", {})},
            replaces_rules=bool(own),
        )

    def request_for(self, task: Task) -> Request:
        record, parts = task.record, self._parts_of(task.record)
        attempt = Attempt(task if parts is not None else task._replace(failure=Reason.LOST))
        meta = {"verbatim_url": True, ATTEMPT: attempt, "depth": record.depth}
        if rule := self.rule_of(record):
            notes = record.notes
            meta |= {"rule": notes.get("rule", 0), "rule_name": rule.name, "link_text": notes.get("link_text", "")}
        code = self.user_code(record)
        if parts or code.callback:  # the user's code needs the body, whatever its type, and on every pass
            parts = parts or {}
            meta = {**self._handled_statuses, **parts.get("meta", {}), **meta, "any_body": "request" in record.notes}
            given: dict[str, Any] = {name: parts[name] for name in ("method", "headers", "cookies") if name in parts}
            given |= {"body": parts.get("body", "").encode("latin-1"), "cb_kwargs": code.cb_kwargs}
            request = Request(
                record.url, self._standing_for(code.callback), errback=self._on_failure, meta=meta, **given
            )
        else:
            request = Request(record.url, self._on_response, errback=self._on_failure, meta=meta)
            if (memo := task.memo) and memo.get("kept") == self._keeping:
                validators = {"If-None-Match": memo.get("etag"), "If-Modified-Since": memo.get("modified")}
                request.headers.update({name: value.encode("latin-1") for name, value in validators.items() if value})
        if "has_cookies" in record.notes:
            self._redirects.add_cookies(record, request)
        return request

    def _parts_of(self, record: UrlRecord) -> dict[str, Any] | None:
        """None if they were lost with an earlier run."""
        stored = record.notes.get("request", {})
        return self._unstorable.get(stored["in_memory"]) if "in_memory" in stored else stored

    def _method(self, stored: Any) -> Any:
        return getattr(self._spider, stored, None) if isinstance(stored, str) else stored

    def _standing_for(self, callback: Callable[..., Any] | None) -> Any:
        """Our callback, with the signature of the user's, by which components such as scrapy-poet fill `cb_kwargs`."""
        if callback is None:
            return self._on_response

        @functools.wraps(callback)
        def ours(response: Response, **cb_kwargs: Any) -> Any:
            return self._on_response(response, **cb_kwargs)

        vars(ours).update(__signature__=inspect.signature(callback), stands_for=callback)
        return ours


_NO_USER_CODE = UserCode()


def _handled_statuses(spider: CrawlSpider) -> dict[str, Any]:
    """The HTTPERROR settings, as the `meta` that means the same."""
    if spider.settings.getbool("HTTPERROR_ALLOW_ALL"):
        return {"handle_httpstatus_all": True}
    statuses = list(map(int, spider.settings.getlist("HTTPERROR_ALLOWED_CODES")))
    return {"handle_httpstatus_list": statuses} if statuses and not hasattr(spider, "handle_httpstatus_list") else {}


def _may_be_stored(parts: dict[str, Any]) -> bool:
    """Whether they hold no credentials, and come back from JSON as they are."""
    if any(name in parts.get("headers", ()) for name in _SECRET_HEADERS) or _SECRET_META.intersection(parts["meta"]):
        return False
    try:
        return bool(json.loads(json.dumps(parts)) == parts)
    except (TypeError, ValueError):
        return False

"""The way out of the frontier: the Request for a task, and the user's code that its response goes to."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from scrapy.http import Request, Response
from scrapy.spiders import CrawlSpider, Rule

from squicrawl.engine.attempt import ATTEMPT, Attempt
from squicrawl.engine.logins import Logins
from squicrawl.engine.private import compiled_rules
from squicrawl.engine.redirects import Redirects, redirect_meta
from squicrawl.engine.request_data import RequestData, RequestDataStore, data_of
from squicrawl.engine.users_spider import customizations_of
from squicrawl.frontier.context import Context
from squicrawl.model.records import NO_RULE, UrlRecord

Callback = Callable[..., Any]


class UserCode(NamedTuple):
    """What the user's spider wants called for a page."""

    callback: Callback | None = None
    errback: Callback | None = None
    cb_kwargs: dict[str, Any] | None = None
    replaces_rules: bool = False  # as in Scrapy, for a request with a callback of its own


_NO_USER_CODE = UserCode()


class RequestFactory:
    """Makes the scheduler's Requests. Each has our callbacks, which read the page and then call the user's."""

    def __init__(self, spider: CrawlSpider, context: Context, redirects: Redirects, logins: Logins) -> None:
        self.customizations = customizations_of(spider)
        self.data_store = RequestDataStore(spider, may_pickle=self.customizations.has_code)
        self._spider = spider
        self._plan = context.plan
        self._this_run = context.run
        self._redirects = redirects
        self._logins = logins
        self._rules = compiled_rules(spider)
        self._on_response: Callback = spider._on_response  # type: ignore[attr-defined]
        self._on_failure: Callback = spider._on_failure  # type: ignore[attr-defined]
        has_start_callback = type(spider).parse_start_url is not CrawlSpider.parse_start_url
        self._start_callback = spider.parse_start_url if has_start_callback else None
        self._handled_statuses = _handled_statuses(spider)

    # What a record stands for

    def data(self, record: UrlRecord) -> RequestData | None:
        """What its request holds beyond the URL. None if that is lost, as when an earlier run kept it in memory."""
        notes = record.notes
        if "retry" in notes and (data := self.data_store.restore(notes["retry"], record.url)) is not None:
            return data
        return self.data_store.restore(notes["request"], record.url) if "request" in notes else {}

    def rule_of(self, record: UrlRecord) -> Rule | None:
        """The rule that found its link. None for a seed, or a request that the user's code made."""
        index = record.notes.get("rule", 0)
        rule = self._rules[index] if 0 <= index < len(self._rules) else None
        if not self._is_of_other_rules(record):
            return rule
        # Until its link is found again, its URL is all that tells which of the current rules it falls under.
        candidates = filter(None, (rule, *self._rules))
        return next((each for each in candidates if each.link_extractor.matches(record.url)), rule)

    def has_errback(self, record: UrlRecord) -> bool:
        return self.user_code(record).errback is not None

    def user_code(self, record: UrlRecord) -> UserCode:
        return self._user_code(self.rule_of(record), self.data(record) or {})

    def _user_code(self, rule: Rule | None, data: RequestData) -> UserCode:
        if not data and rule and not rule.callback and not rule.errback:
            return _NO_USER_CODE
        errback: Any = self._method(data.get("errback")) or (rule and rule.errback)
        cb_kwargs = data.get("cb_kwargs", {})
        if "callback" in data:
            return UserCode(self._method(data["callback"]), errback, cb_kwargs, replaces_rules=True)
        if rule:
            return UserCode(cast(Callback | None, rule.callback), errback, rule.cb_kwargs | cb_kwargs)
        return UserCode(self._start_callback, errback, cb_kwargs)

    def _method(self, kept: Any) -> Any:
        return getattr(self._spider, kept) if isinstance(kept, str) else kept

    # The user's code may have changed since a request was stored, and the current code wins

    def with_code_version(self, record: UrlRecord) -> UrlRecord:
        """With the notes that say when the user's code gave it, by which `policy.merge` keeps the right request."""
        if not self.customizations.has_code:
            return record
        if record.depth and "request" not in record.notes and not self._plan.rules_digest:
            return record  # a link of our own rules, which gives way to any request of the user's
        is_of_a_rule = record.notes.get("rule") != NO_RULE
        rules = self._plan.rules_digest if is_of_a_rule else None
        return record.noting(yielded=[self._this_run.pass_, self._this_run.id], rules=rules or None)

    def is_outdated(self, record: UrlRecord) -> bool:
        """Whether the user's code made it in an earlier pass. Then it is fetched only if that code yields it again."""
        if not self.customizations.has_code or not record.was_fetched:
            return False
        yielded_in_pass = record.notes.get("yielded", [0])[0]
        depends_on_users_code = "request" in record.notes or self._is_of_other_rules(record)
        return depends_on_users_code and yielded_in_pass < self._this_run.pass_

    def _is_of_other_rules(self, record: UrlRecord) -> bool:
        return record.notes.get("rules", "") != self._plan.rules_digest and record.notes.get("rule") != NO_RULE

    # Requests that the user's code has made from one of ours, with `replace` or `copy`

    def copied_from(self, request: Request) -> UrlRecord | None:
        """The record of the scheduled request whose callback this one still has."""
        has_our_callback = request.callback == self._on_response or hasattr(request.callback, "stands_for")
        attempt: Attempt | None = request.meta.get(ATTEMPT)
        return attempt.task.record if attempt and has_our_callback else None

    def data_in(self, request: Request, original: UrlRecord | None) -> RequestData:
        """The request's data. Where it has one of our callbacks or none, it inherits that of the original."""
        inherited = (original and self.data(original)) or {}
        callback: Any = request.callback
        if original and hasattr(callback, "stands_for"):
            callback = None
        callback = getattr(callback, "stands_for", callback)
        if callback in (None, self._on_response):
            callback = inherited.get("callback")
        errback: Any = request.errback
        if errback in (None, self._on_failure):
            errback = inherited.get("errback")
        data = data_of(request, callback, errback)
        if "cb_kwargs" in inherited:
            data.setdefault("cb_kwargs", inherited["cb_kwargs"])
        return data

    # The scheduler's requests

    def request_for(self, attempt: Attempt, data: RequestData) -> Request:
        record = attempt.task.record
        rule = self.rule_of(record)
        meta = {"verbatim_url": True, ATTEMPT: attempt, "depth": record.depth}
        if rule:
            meta["rule"] = self._rules.index(rule)
            meta["rule_name"] = rule.name
            meta["link_text"] = record.notes.get("link_text", "")
        if "via" in record.notes:
            meta |= redirect_meta(record)
        code = self._user_code(rule, data)
        if data or code.callback:
            meta["any_body"] = "request" in record.notes  # what the user asked for is read, whatever its type
            request = self._for_user_code(record.url, data, code, meta)
            if "retry" not in record.notes:  # a retry has the cookies of its last try
                self._logins.note(request)
        else:
            request = Request(record.url, self._on_response, errback=self._on_failure, meta=meta)
            if not self.customizations.changes_requests:  # that code must see the page's links in every pass
                self._add_validators(request, attempt)
        if "has_cookies" in record.notes:
            self._redirects.add_cookies(record, request)
        return request

    def _for_user_code(self, url: str, data: RequestData, code: UserCode, meta: dict[str, Any]) -> Request:
        """It is never conditional, since the user's code needs the body on every pass."""
        kind, further_attributes = data.get("subclass", (Request, {}))
        given: dict[str, Any] = {
            name: value for name, value in data.items() if name in ("method", "body", "headers", "cookies", "flags")
        }
        return kind(
            url=url,
            callback=self._standing_for(code.callback),
            errback=self._on_failure,
            cb_kwargs=code.cb_kwargs,
            meta={**self._handled_statuses, **data.get("meta", {}), **meta},
            **given,
            **further_attributes,
        )

    def _add_validators(self, request: Request, attempt: Attempt) -> None:
        """Make it conditional, if the stored copy was read with the arguments of this run."""
        if (memo := attempt.task.memo) and memo.get("kept") == self._plan.read_options:
            validators = {"If-None-Match": memo.get("etag"), "If-Modified-Since": memo.get("modified")}
            request.headers.update({name: value.encode("latin-1") for name, value in validators.items() if value})

    def _standing_for(self, callback: Callback | None) -> Any:
        """Our callback, with the signature of the user's, by which components such as scrapy-poet fill `cb_kwargs`."""
        if callback is None:
            return self._on_response

        @functools.wraps(callback)
        def ours(response: Response, **cb_kwargs: Any) -> Any:
            return self._on_response(response, **cb_kwargs)

        # `copied_from` and `data_in` know the wrapper by `stands_for`.
        vars(ours).update(__signature__=inspect.signature(callback), stands_for=callback)
        return ours


def _handled_statuses(spider: CrawlSpider) -> dict[str, Any]:
    """The HTTPERROR settings, as the `meta` that means the same."""
    if spider.settings.getbool("HTTPERROR_ALLOW_ALL"):
        return {"handle_httpstatus_all": True}
    statuses = list(map(int, spider.settings.getlist("HTTPERROR_ALLOWED_CODES")))
    return {"handle_httpstatus_list": statuses} if statuses and not hasattr(spider, "handle_httpstatus_list") else {}

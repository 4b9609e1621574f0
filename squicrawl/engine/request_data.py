"""What a Request of the user's holds beyond its URL, and how that is kept until the request's turn comes."""

import base64
import json
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypedDict, cast

from scrapy import Spider
from scrapy.http import Request

from squicrawl.engine.attempt import ATTEMPT
from squicrawl.engine.logins import LOGIN_META
from squicrawl.engine.origins import LINK, ORIGIN, RANK
from squicrawl.engine.private import has_optional_parts

logger = logging.getLogger(__name__)

# Keys of `meta` that are set anew for each download, so they say nothing about the request itself.
OWN_META = frozenset(
    {ATTEMPT, LINK, ORIGIN, RANK, "verbatim_url", "any_body", "rule", "rule_name", "link_text", "depth"}
    | {"download_latency", "redirect_urls", "redirect_reasons", "redirect_times"}
)
_SECRET_HEADERS = frozenset(("Cookie", "Authorization", "Proxy-Authorization"))
_SECRET_META = LOGIN_META | {"proxy", "proxy_headers"}
_CALLBACKS = ("callback", "errback")


class RequestData(TypedDict, total=False):
    """Only what differs from a plain GET. The names are those of Request's arguments."""

    callback: str | Callable[..., Any]  # a method of the spider is kept by its name
    errback: str | Callable[..., Any]
    method: str
    body: bytes
    headers: dict[str, str]
    cookies: Any
    cb_kwargs: dict[str, Any]
    meta: dict[str, Any]
    flags: list[str]
    subclass: tuple[type[Request], dict[str, Any]]  # one of the user's own, with its further attributes


def is_plain(request: Request) -> bool:
    """Whether it holds nothing but its URL, as the request for a link does unless the user's code adds to it."""
    if type(request) is not Request or request.method != "GET" or request.body or request.dont_filter:
        return False
    if request.callback or request.errback or has_optional_parts(request):
        return False
    return OWN_META.issuperset(request.meta)


def data_of(request: Request, callback: Any, errback: Any) -> RequestData:
    """The callbacks are given apart, since a request that was copied from a scheduled one has ours."""
    headers = {name.decode().title(): b", ".join(values).decode("latin-1") for name, values in request.headers.items()}
    data = {
        "callback": callback,
        "errback": errback,
        "method": request.method != "GET" and request.method,
        "body": request.body,
        "headers": headers,
        "cookies": request.cookies,
        "cb_kwargs": dict(request.cb_kwargs),
        "meta": {name: value for name, value in request.meta.items() if name not in OWN_META},
        "flags": list(request.flags),
    }
    if not type(request).__module__.startswith("scrapy."):  # Scrapy's own subclasses only fill in the body and headers
        more = {name: getattr(request, name) for name in request.attributes if name not in Request.attributes}
        data["subclass"] = type(request), more
    return cast(RequestData, {name: value for name, value in data.items() if value})


def after_redirect(data: RequestData) -> RequestData:
    """A redirect keeps the callbacks with their arguments, and the `meta`. It is a GET with no login."""
    kept = {name: value for name, value in data.items() if name in (*_CALLBACKS, "cb_kwargs", "flags")}
    kept["meta"] = {name: value for name, value in data.get("meta", {}).items() if name not in LOGIN_META}
    return cast(RequestData, kept)


class RequestDataStore:
    """Turns a request's data into the note that its record is stored with, and back.

    The note is the data as JSON, or else pickled, as in Scrapy's JOBDIR. Data that may hold a secret stays in memory,
    and the note only names it.
    """

    def __init__(self, spider: Spider, may_pickle: bool) -> None:
        self._spider = spider
        self._may_pickle = may_pickle
        self._in_memory: dict[int, RequestData] = {}
        self._warnings: set[str] = set()

    def save(self, key: int, url: str, data: RequestData) -> dict[str, Any]:
        """Returns the note. Data that cannot be stored is kept in memory under `key`."""
        callback_names = {role: self._name_of(data.get(role)) for role in _CALLBACKS if role in data}
        named = {**data, **callback_names}
        obstacle = _obstacle_to_storing(named)
        if obstacle is None:
            if (copy := _json_copy(named)) is not None:
                return copy
            if self._may_pickle:
                with suppress(Exception):  # an object may raise anything when it is pickled
                    return {"pickled": base64.b64encode(pickle.dumps(named)).decode()}
            obstacle = "a value in its meta or cb_kwargs that cannot be stored"
        if self._spider.settings["SQUICRAWL_DB"] != ":memory:":
            message = f"A request with {obstacle} is kept in memory only, and is lost if the run stops before its turn"
            self._warn_once(message, url)
        if "cookies" in data and not self._spider.settings.getbool("COOKIES_ENABLED"):
            self._warn_once("A request's cookies are sent only if COOKIES_ENABLED is set", url)
        self._in_memory.setdefault(key, data)  # of two requests for one URL, the first is made
        return {"in_memory": key}

    def restore(self, note: dict[str, Any], url: str) -> RequestData | None:
        """None if the data went with an earlier run, or no longer fits the user's code."""
        if "in_memory" in note:
            data = self._in_memory.get(note["in_memory"])
            if data is None:
                self._warn_once("A request that an earlier run kept in memory must be yielded again", url)
        elif "pickled" in note:
            data = self._unpickled(note["pickled"], url)
        else:
            data = cast(RequestData, note)
        if not data:
            return data
        for name in map(data.get, _CALLBACKS):
            if isinstance(name, str) and not callable(getattr(self._spider, name, None)):
                message = f"Stored requests name the callback {name!r}, which the spider no longer has"
                self._warn_once(message, url)
                return None
        return data

    def _unpickled(self, text: str, url: str) -> RequestData | None:
        # Unpickling can run any code, so our own spiders never do it, whoever has made their database.
        if not self._may_pickle:
            return None
        try:
            return cast(RequestData, pickle.loads(base64.b64decode(text)))
        except Exception as error:
            self._warn_once(f"A stored request cannot be restored ({error!r})", url)
            return None

    def _name_of(self, callback: Any) -> Any:
        """The name of a method of the spider. Any other callback is returned as it is."""
        name = getattr(callback, "__name__", "")
        return name if getattr(self._spider, name, None) == callback else callback

    def _warn_once(self, message: str, url: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            logger.warning("%s. The first is for %s", message, url)


def _obstacle_to_storing(data: dict[str, Any]) -> str | None:
    if "body" in data:  # it may be a login form's
        return "a body"
    has_secret_header = not _SECRET_HEADERS.isdisjoint(data.get("headers", ()))
    if "cookies" in data or has_secret_header or not _SECRET_META.isdisjoint(data.get("meta", ())):
        return "cookies, credentials or a proxy"
    if any(callable(data.get(role)) for role in _CALLBACKS):
        return "a callback that is not a method of the spider"
    return None


def _json_copy(data: dict[str, Any]) -> dict[str, Any] | None:
    """None unless it comes back from JSON as it is."""
    try:
        copy: dict[str, Any] = json.loads(json.dumps(data, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return None
    # An enum or a defaultdict equals the plain value that it comes back as, but has another repr.
    return copy if repr(copy) == repr(data) else None

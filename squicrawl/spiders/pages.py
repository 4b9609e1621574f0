"""From a response to its item, its text and its redirect: what all our spiders do with a page."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any, cast

from scrapy.http import Request, Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure as TwistedFailure

from squicrawl.engine.requests import SEED_RULE
from squicrawl.extract.directives import directives_for
from squicrawl.extract.document import Document, document_of
from squicrawl.extract.html import Html
from squicrawl.extract.markup import Unreadable
from squicrawl.frontier.records import FAILED, INDEXED, SKIPPED, Lead, Memo, Notes, Visit
from squicrawl.items import PageItem
from squicrawl.model.errors import StoreUnreachable
from squicrawl.model.text import timestamp
from squicrawl.model.urls import Target, id_within, target_of
from squicrawl.net.failures import TOO_LARGE, UNUSABLE, Failure, Postponed
from squicrawl.net.responses import REDIRECTS, header, is_large_document, redirect_of
from squicrawl.pipelines import current_visit
from squicrawl.policy.merge import has_way_round
from squicrawl.spiders.base import Crawl

_BREATH = 300  # outputs between two turns of the event loop


class PageCrawl(Crawl):
    """Subclasses fill in `study` and `follow`."""

    def study(self, visit: Visit, item: PageItem, document: Document | None) -> None:
        """Look at a fetched document, or None if it is unchanged, before its item is yielded."""

    def follow(self, visit: Visit, response: Response, document: Document) -> Iterator[Any]:
        """The requests, and any further items, that a document leads to."""
        return iter(())

    def link(self, visit: Visit, target: Target, priority: int = 0, **meta: Any) -> Request:
        meta |= {"verbatim_url": True, "found_by": visit, "target": target}
        return Request(target.url, priority=priority, meta=meta)

    async def parse_visit(self, response: Response) -> AsyncIterator[Any]:
        visit: Visit = response.meta["visit"]
        if visit.is_postponed:
            return
        current_visit.set(visit)
        item, document = self.blank_item(visit, response.status), None
        try:
            if 200 <= response.status < 300:
                document = await self._read(visit, response, item)
            elif response.status == 304 and visit.lead.memo:
                item["title"], item["indexed"] = visit.lead.memo.get("title"), True
            else:
                item["error"] = self._redirect_error(visit, response) or f"HTTP {response.status}"
            if item["indexed"]:
                self.study(visit, item, document)
        except StoreUnreachable:
            visit.is_postponed = True
            return
        self._settle(visit, item)
        yield item
        try:
            if callback := self._user_code(visit, response):
                async for output in callback:
                    yield self._adopted(output, visit)
        finally:
            onward = self.follow(visit, response, document) if document else self._redirect(visit, response)
            for count, output in enumerate(onward, 1):
                yield output
                if count % _BREATH == 0:
                    await asyncio.sleep(0)

    async def parse_failure(self, failure: Any) -> AsyncIterator[Any]:
        visit: Visit = failure.request.meta["visit"]
        lead, error = visit.lead, failure.value
        visit.is_postponed |= isinstance(error, Postponed | asyncio.CancelledError)
        if visit.is_postponed:
            return
        current_visit.set(visit)
        reason = error.reason if isinstance(error, Failure) else type(error).__name__
        if isinstance(error, Failure) and error.is_refusal:
            lead.state, lead.reason = SKIPPED, reason
        elif has_way_round(lead, reason):
            lead.state, lead.reason = FAILED, reason
            return
        else:
            item = self.blank_item(visit, None, reason)
            self._settle(visit, item)
            yield item
        async for output in self._errback_output(visit, failure):
            yield self._adopted(output, visit)

    def blank_item(self, visit: Visit, status: int | None, error: str | None = None) -> PageItem:
        lead = visit.lead
        return {
            "url": lead.url,
            "root": visit.site.root,
            "indexed": False,
            "status": status,
            "title": None,
            "depth": lead.depth,
            "found_on": lead.found_on,
            "fetched_at": timestamp(),
            "error": error,
        }

    def _settle(self, visit: Visit, item: PageItem) -> None:
        lead = visit.lead
        lead.state, lead.reason = INDEXED if item["indexed"] else FAILED, item["error"]
        visit.draft = item.copy()
        if not item["indexed"]:
            visit.memos[lead.id], lead.once = Memo(), self.is_final(item)

    def is_final(self, item: PageItem) -> bool:
        """Whether a page that failed is left alone by later passes."""
        return False

    async def _read(self, visit: Visit, response: Response, item: PageItem) -> Document | None:
        flaw = next((flag for flag in response.flags if flag != "cached"), None)
        is_large = is_large_document(response)
        try:
            document = await asyncio.to_thread(document_of, response) if is_large else document_of(response)
        except Unreadable as error:
            item["error"] = flaw or str(error)
            return None
        if document is None or (flaw and not isinstance(document, Html)) or flaw == UNUSABLE:
            item["indexed"] = not flaw and response.meta.get("any_body", False)
            item["error"] = None if item["indexed"] else flaw or UNUSABLE
            return None
        item["indexed"] = flaw in (None, TOO_LARGE)
        item["error"] = flaw or ("not rendered" if visit.is_rendered is False else None)
        metas = document.directives if isinstance(document, Html) else ()
        said = directives_for(self.frontier.manners.agents, metas, dict.get(response.headers, b"X-Robots-Tag", ()))
        visit.hides_text, visit.hides_links, visit.links = "noindex" in said, "nofollow" in said, []
        item["title"] = None if visit.hides_text else getattr(document, "title", None)
        memo = visit.memos[visit.lead.id] = Memo(title=item["title"], kept=self.plan.keeping)
        if not item["error"] and not visit.is_rendered:  # an unchanged shell says nothing of what its scripts load
            memo["etag"], memo["modified"] = header(response, b"Etag"), header(response, b"Last-Modified")
        if isinstance(document, Html) and item["indexed"]:
            self._read_page(visit, document)
        return document

    def _read_page(self, visit: Visit, page: Html) -> None:
        if page.feeds:
            visit.feed = page.feeds[0].url
        if self.plan.text and not visit.hides_text:
            visit.text = page.text.main.replace("\n", " "), page.text.rest.replace("\n", " ")

    def _redirect_error(self, visit: Visit, response: Response) -> str | None:
        if response.status not in REDIRECTS:
            return None
        target = _destination(visit.lead, response)
        if target is None:
            return "bad redirect"
        return "redirect loop" if target.url in (visit.lead.url, *visit.lead.notes.get("via", ())) else "redirect"

    def _redirect(self, visit: Visit, response: Response) -> Iterator[Request]:
        """Each hop is a page of its own, so that robots.txt, the guard and the delay hold for it as for any."""
        lead = visit.lead
        if lead.reason != "redirect" or not (target := _destination(lead, response)):
            return
        if not lead.depth:
            self.frontier.journal.follow_seed(lead.url, target.url)
        notes = cast(Notes, {key: value for key, value in lead.notes.items() if key not in ("tries", "twin", "rule")})
        notes["via"] = via = [*lead.notes.get("via", ()), lead.url]
        if "request" in notes:
            notes["request"] = self._codec.after_redirect(lead)
        visit.links = [target]
        twins = {twin.id for url in via if (twin := target_of(url))}
        hint = "" if lead.hint is None and not lead.priority else lead.hint
        priority = 0 if hint is not None else lead.priority
        yield self.link(visit, target, priority, hint=hint, notes=notes, twins=twins, rule=lead.notes.get("rule", 0))

    def _user_code(self, visit: Visit, response: Response) -> AsyncIterator[Any] | None:
        """The output of the callback or errback that the user has for this page, if any."""
        lead, rule = visit.lead, self.rule_for(visit.lead)
        if rule and not (rule.callback or rule.errback or "request" in lead.notes):
            return None
        allowed = response.meta.get("handle_httpstatus_list", getattr(self, "handle_httpstatus_list", ()))
        if not 200 <= response.status < 300 and response.status not in allowed:
            if response.status == 304 or lead.reason == "redirect":
                return None
            failure = TwistedFailure(HttpError(response, "Ignoring non-200 response"))  # type: ignore[no-untyped-call]
            failure.request = response.request  # type: ignore[attr-defined]
            return self._errback_output(visit, failure)
        own = self.particulars(lead) or {}
        callback = own.get("callback") or (rule.callback if rule else self.parse_start_url)
        visit.hides_links |= bool(own.get("callback"))  # as in Scrapy, a callback of its own replaces the rules
        arguments = {**(rule.cb_kwargs if rule and not own.get("callback") else {}), **own.get("cb_kwargs", {})}
        return self.parse_with_rules(response, callback, arguments, follow=False)  # type: ignore[arg-type]

    async def _errback_output(self, visit: Visit, failure: Any) -> AsyncIterator[Any]:
        rule = self.rule_for(visit.lead)
        if errback := (self.particulars(visit.lead) or {}).get("errback") or (rule and rule.errback):
            async for output in self.parse_with_rules(failure, errback, {}, follow=False):  # type: ignore[arg-type]
                yield output

    def _adopted(self, output: Any, visit: Visit) -> Any:
        """A request that the user's code made is a link of this page like any other."""
        if isinstance(output, Request):
            for copied in ("visit", "rule", "rule_name"):
                output.meta.pop(copied, None)
            output.meta.update(found_by=visit, rule=SEED_RULE)
        return output


def _destination(lead: Lead, response: Response) -> Target | None:
    """Where a redirect leads. A page that insists on a session id or a tracking parameter gets it, once."""
    location = redirect_of(response)
    target = target_of(location or "")
    if location and target and target.url == lead.url != location:
        return target._replace(url=location, id=id_within(target.site, f"insisted {target.id}"))
    return target

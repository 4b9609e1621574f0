"""`hunt`: follow links only through the pages that match some keywords, the best first."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from squicrawl.extract.html import Html
from squicrawl.items import page_item
from squicrawl.model.errors import BadArgument
from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Memo, UrlRecord
from squicrawl.model.runs import Opening
from squicrawl.model.urls import site_id
from squicrawl.policy.ranking import hunt_priority
from squicrawl.search.hits import SUMMARY_WIDTH
from squicrawl.search.matching import count, excerpt, holds
from squicrawl.search.query import Query, Term, parse_keywords, terms_of
from squicrawl.search.words import fold
from squicrawl.seeds.arguments import seed_path
from squicrawl.spiders.base import Parsed
from squicrawl.spiders.links import LinksSpider
from squicrawl.spiders.reading import Page
from squicrawl.store.crawl import hits

_NO_SITE = 0  # for a page that is a file on this machine


class HuntSpider(LinksSpider):
    """Adds `keywords` and `summary` to each page's item. A seed's links are followed whether it matches or not."""

    name = "hunt"
    _arguments = (*(name for name in LinksSpider._arguments if name != "order"), "keywords")
    _default_depth = 4

    _query: Query
    _terms: dict[str, Term]  # by the keyword as it is shown

    def _checked(self, plan: Plan) -> Plan:
        query = parse_keywords(plan.keywords or "")
        terms = terms_of(query) if query else ()
        self._terms = {f"{term.text}*" if term.is_prefix else term.text: term for term in terms}
        if not query or not self._terms:
            raise BadArgument('hunt needs words to look for, as in -a keywords="otter,sea otter"')
        self._query = query
        return plan

    def _first_items(self) -> Iterator[Any]:
        """A saved page that gave the seeds is searched too, once in each pass."""
        run = self._run.context.run
        path = seed_path(vars(self))
        saved_page = self._seed_file and self._seed_file.page
        if not path or not saved_page or run.opening is Opening.RESUMED:
            return
        url = path.resolve().as_uri()
        record = UrlRecord(id=site_id(url), site=_NO_SITE, url=url)
        item = page_item(Outcome(record, Ending.FETCHED), root="", found_on=None, status=None, title=saved_page.title)
        item["keywords"], item["summary"] = self._search(saved_page, url)
        with self._run.database.transaction():
            hits.put(self._run.database, run.crawl, record.id, record.site, item)
        yield item

    def _follow(self, page: Page, parsed: Parsed, priority: int = 0, refusal: Reason | None = None) -> Parsed:
        """Search the page. Its matches go into its item, and give its links their priority."""
        record = page.task.record
        outcome = parsed.outcome
        memo = page.task.memo or Memo()
        counts: dict[str, int] = {}
        summary = None
        if outcome.ending is Ending.UNCHANGED:
            counts = memo.get("keywords", {})
            summary = memo.get("summary")
        elif outcome.is_indexed and isinstance(page.document, Html):
            counts, summary = self._search(page.document, record.url)
            summary = None if page.is_noindex else summary
            outcome = replace(outcome, memo=Memo(**outcome.memo or {}, keywords=counts, summary=summary))
        parsed = replace(parsed, outcome=outcome, fields={"keywords": counts, "summary": summary})
        matches = sum(counts.values())
        is_seed = not record.depth
        if not (refusal or matches or is_seed):
            refusal = Reason.UNMATCHED
        return super()._follow(page, parsed, hunt_priority(matches, is_seed), refusal)

    def _search(self, page: Html, url: str) -> tuple[dict[str, int], str | None]:
        """The count of each keyword, and an excerpt. One is counted in the title only if the text lacks it."""
        title = page.title or ""
        text = page.visible_text.replace("\n", " ")
        folded_title = fold(title)
        folded_text = fold(text)
        in_text = {term: count(term, folded_text) for term in self._terms.values()}
        counts = {term: found or count(term, folded_title) for term, found in in_text.items()}
        if not any(counts.values()) or not holds(self._query, counts, f"{folded_title} {folded_text}", url):
            return {}, None
        summary = excerpt(self._query, text if any(in_text.values()) else title, SUMMARY_WIDTH)
        return {name: counts[term] for name, term in self._terms.items() if counts[term]}, summary

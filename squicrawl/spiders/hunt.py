"""`hunt`: follow links only through the pages that match some keywords, the best first."""

from collections.abc import AsyncIterator
from typing import Any

from squicrawl.extract.document import Document
from squicrawl.extract.html import Html
from squicrawl.frontier.records import Visit
from squicrawl.items import PageItem
from squicrawl.model.errors import BadArgument
from squicrawl.model.text import timestamp
from squicrawl.model.urls import host_of, site_id
from squicrawl.plan import Plan
from squicrawl.policy.merge import UNMATCHED
from squicrawl.policy.ranking import points
from squicrawl.search.matching import count, excerpt, holds
from squicrawl.search.query import parse_keywords, terms_of
from squicrawl.search.words import fold
from squicrawl.spiders.links import LinksSpider
from squicrawl.store import results

SUMMARY_WIDTH = 100
_FROM_SEED = 750  # the user vouches for these links, so they go with the best


class HuntSpider(LinksSpider):
    name = "hunt"
    default_depth = 4

    def check_plan(self, plan: Plan) -> None:
        query = parse_keywords(plan.keywords or "")
        self._terms = {term.text + "*" * term.is_prefix: term for term in terms_of(query)} if query else {}
        if not query or not self._terms:
            raise BadArgument('hunt needs words to look for, as in -a keywords="otter,sea otter"')
        self._query = query

    async def start(self) -> AsyncIterator[Any]:
        """A saved page that gave the seeds is searched too, once in each pass."""
        run = self.frontier.journal.run
        if self.plan.saved_page and run.opening != "resumed":
            path, page = self.plan.saved_page
            url = path.resolve().as_uri()
            item = PageItem(
                url=url,
                root="",
                indexed=True,
                status=None,
                title=page.title,
                depth=0,
                found_on=None,
                fetched_at=timestamp(),
                error=None,
            )
            item["keywords"], item["summary"] = self._search(page, "")
            with self.database.transaction():
                results.save_hits(self.database, run.crawl, site_id(url), 0, item)
            yield item

    def blank_item(self, visit: Visit, status: int | None, error: str | None = None) -> PageItem:
        return {**super().blank_item(visit, status, error), "keywords": {}, "summary": None}

    def study(self, visit: Visit, item: PageItem, document: Document | None) -> None:
        super().study(visit, item, document)
        lead = visit.lead
        if document is None and lead.memo:
            item["keywords"], item["summary"] = lead.memo.get("keywords", {}), lead.memo.get("summary")
        elif isinstance(document, Html):
            counts, summary = self._search(document, host_of(lead.url))
            item["keywords"], item["summary"] = counts, None if visit.hides_text else summary
            visit.memos[lead.id].update({"keywords": counts, "summary": item["summary"]})

    def _search(self, page: Html, host: str) -> tuple[dict[str, int], str | None]:
        """Keywords are counted in the visible text, and in the title only if they stand nowhere else."""
        title, text = page.title or "", page.visible_text.replace("\n", " ")
        folded_title, folded = fold(title), fold(text)
        in_text = {term: count(term, folded) for term in self._terms.values()}
        counts = {term: found or count(term, folded_title) for term, found in in_text.items()}
        if not any(counts.values()) or not holds(self._query, counts, f"{folded_title} {folded}", host):
            return {}, None
        summary = excerpt(self._query, text if any(in_text.values()) else title, SUMMARY_WIDTH)
        return {name: counts[term] for name, term in self._terms.items() if counts[term]}, summary

    def terms_for_links(self, visit: Visit) -> tuple[int, str | None]:
        if not visit.lead.depth:
            return _FROM_SEED, None
        matches = sum(visit.draft.get("keywords", {}).values()) if visit.draft else 0
        # Scaled so that the count outweighs what a site's spent budget takes away.
        return min(1 + 8 * points(1 + matches), _FROM_SEED), None if matches else UNMATCHED

"""`links`: find as many sites as possible, or every page of some sites."""

from collections.abc import Iterable, Iterator
from typing import Any

from scrapy.http import HtmlResponse, Request, Response
from scrapy.link import Link
from scrapy.spiders import Rule

from squicrawl.engine.private import compiled_rules
from squicrawl.extract.document import Document
from squicrawl.extract.feed import Feed
from squicrawl.extract.html import Html
from squicrawl.extract.opml import Opml
from squicrawl.frontier.frontier import WEAK
from squicrawl.frontier.records import Visit
from squicrawl.items import PageItem
from squicrawl.linkextractor import LinkExtractor
from squicrawl.model.urls import Target, origin_of, target_of
from squicrawl.policy.merge import NOFOLLOW
from squicrawl.policy.ranking import hint_for
from squicrawl.policy.traps import Traps
from squicrawl.spiders.pages import PageCrawl

_NEVER_SEEN = 1 << 30


class LinksSpider(PageCrawl):
    name = "links"
    rules = (Rule(LinkExtractor(), follow=True),)

    def study(self, visit: Visit, item: PageItem, document: Document | None) -> None:
        if isinstance(document, Html):
            lead, traps = visit.lead, Traps(visit.site.memory.traps)
            visit.barren = traps.observe(lead.url, lead.depth, lead.notes.get("barren", 0), document)
            visit.site.memory.traps = traps.dump()
        elif isinstance(document, Feed):
            visit.feed = visit.lead.url

    def terms_for_links(self, visit: Visit) -> tuple[int, str | None]:
        """The priority of a page's links, with 0 to have them ranked, and the reason if they are not followed."""
        return 0, None

    def follow(self, visit: Visit, response: Response, document: Document) -> Iterator[Any]:
        found_by = self.rule_for(visit.lead)
        if visit.hides_links or (found_by and not found_by.follow):
            return
        priority, refusal = self.terms_for_links(visit)
        taken: set[Target] = set()
        for index, rule in enumerate(compiled_rules(self)):
            if rule.from_rules is not None and (found_by and found_by.name) not in rule.from_rules:
                continue
            for target, link, place in self._unseen_links(visit, response, document, rule):
                reason = refusal or (NOFOLLOW if link.nofollow else None)
                if target not in taken and (not reason or self._is_news(visit, target)):
                    taken.add(target)
                    meta = {
                        "rule": index,
                        "link_text": link.text,
                        "hint": hint_for(place, "" if visit.hides_text else link.text),
                        "refusal": reason,
                    }
                    yield from self._processed(self.link(visit, target, priority, **meta), response, rule)
        if refusal:
            visit.links = []

    def _processed(self, request: Request, response: Response, rule: Rule) -> Iterator[Request]:
        if processed := rule.process_request(request, response):  # type: ignore[operator]
            processed.meta.setdefault("found_by", request.meta["found_by"])
            yield processed

    def _is_news(self, visit: Visit, target: Target) -> bool:
        """For a link that is not followed: whether the store still lacks it."""
        return self.frontier.journal.seen.get(target.url, _NEVER_SEEN) > self.frontier.rank(visit) + WEAK

    def _unseen_links(
        self, visit: Visit, response: Response, document: Document, rule: Rule
    ) -> Iterable[tuple[Target, Link, str]]:
        """Most links of most pages have been seen, and dropping those here is most of the crawler's speed."""
        extractor, seen, rank = rule.link_extractor, self.frontier.journal.seen, self.frontier.rank(visit)
        assert visit.links is not None
        if (
            isinstance(document, Html)
            and isinstance(extractor, LinkExtractor)
            and not self._edits_links(rule)
            and (targets := extractor.targets(document)) is not None
        ):
            unfollowed = document.unfollowed
            anchors = [(to, document.anchor(to)) for to in targets if seen.get(to.url, _NEVER_SEEN) > rank]
            unseen = [(to, Link(to.url, text, nofollow=to in unfollowed), place) for to, (text, place) in anchors]
            visit.links += [to for to in targets if to not in unfollowed] if unfollowed else targets
            return unseen + self._own_feed(visit, document, extractor)
        if isinstance(document, Html):
            links = extractor.extract_links(response) if isinstance(response, HtmlResponse) else []
        else:
            links = [Link(url) for url in _listed_by(document) if extractor.matches(url)]
        found = [(to, link, "") for link in rule.process_links(links) if (to := target_of(link.url, response.url))]  # type: ignore[operator]
        visit.links += [to for to, link, _ in found if not link.nofollow]
        return [each for each in found if seen.get(each[0].url, _NEVER_SEEN) > rank]

    @staticmethod
    def _edits_links(rule: Rule) -> bool:
        return rule.process_links is not _PLAIN_RULE.process_links

    def _own_feed(self, visit: Visit, page: Html, extractor: LinkExtractor) -> list[tuple[Target, Link, str]]:
        """One request for a feed reads the links of many posts. Only a site's first is taken: the rest are comments."""
        if not page.feeds or not self.frontier.scope.is_open or visit.site.queue.reached or self.plan.keywords:
            return []
        feed = page.feeds[0]
        is_wanted = feed.url not in self.frontier.journal.seen and extractor.matches(feed.url)
        return [(feed, Link(feed.url, "feed"), "link")] if is_wanted else []


_PLAIN_RULE = Rule()


def _listed_by(document: Document) -> Iterator[str]:
    """The sites of a list, the links of a feed's posts, the pages of a sitemap."""
    if isinstance(document, Opml):
        for outline in document.outlines:
            feed = target_of(outline.feed or "")
            yield outline.include or outline.page or (origin_of(feed.url) if feed else outline.feed or "")
    elif isinstance(document, Feed):
        yield from filter(None, [document.home])
        for entry in document.entries:
            yield from (entry.url, *(link.url for link in entry.links))
    elif not isinstance(document, Html):
        yield from (url for url, _ in document.entries)

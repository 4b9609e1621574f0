"""`links`: find as many sites as possible, or every page of some sites."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple

from scrapy.http import HtmlResponse
from scrapy.link import Link
from scrapy.spiders import Rule

from squicrawl.engine.origins import FoundLink
from squicrawl.engine.private import compiled_rules
from squicrawl.extract.document import Document
from squicrawl.extract.feed import Feed
from squicrawl.extract.html import Html
from squicrawl.extract.links import IN_HEAD
from squicrawl.extract.opml import Opml
from squicrawl.linkextractor import LinkExtractor
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, UrlRecord
from squicrawl.model.sites import SiteReport
from squicrawl.model.text import clean
from squicrawl.model.urls import Target, origin_of, target_of
from squicrawl.policy.placeholders import MIN_SITES, Templates
from squicrawl.policy.scope import folder_around
from squicrawl.policy.yields import hint_for
from squicrawl.seeds.arguments import COMMON, OF_LINKS
from squicrawl.spiders.base import BaseSpider, Parsed
from squicrawl.spiders.describing import describe
from squicrawl.spiders.reading import Page, unless_challenge


class RuleLinks(NamedTuple):
    """What one rule takes from a page."""

    number: int
    rule: Rule
    targets: dict[Target, Link]  # each place once, with the first link to it that may be followed, or else the first

    @property
    def followed(self) -> list[Target]:
        return [target for target, link in self.targets.items() if not link.nofollow]


class LinksSpider(BaseSpider):
    name = "links"
    _arguments: ClassVar[tuple[str, ...]] = (*COMMON, *OF_LINKS)
    rules = (Rule(LinkExtractor(), follow=True),)

    @cached_property
    def _templates(self) -> Templates:
        return Templates()

    def _examine(self, page: Page) -> Parsed:
        page = unless_challenge(page)
        if page.hop and self._has_moved_away(page, page.hop.target):
            return Parsed(page.outcome, links=[FoundLink(page.hop.target)])
        return self._follow(page, super()._examine(page))

    def _has_moved_away(self, page: Page, destination: Target) -> bool:
        """A seed's site that was read, and now redirects, may have been sold. Its redirect counts only as a link."""
        record = page.task.record
        was_read = record.was_fetched and page.task.site.queue.pages > 0
        is_seed = not record.depth and "request" not in record.notes
        return is_seed and was_read and self._run.context.scope.is_new_place(record, destination)

    def _follow(self, page: Page, parsed: Parsed, priority: int = 0, refusal: Reason | None = None) -> Parsed:
        """Add a page's links. With no `priority` they are ranked, and with a `refusal` they are only recorded."""
        if (document := page.document) is None:
            return parsed
        by_rule = list(self._links_by_rule(page, document))
        outcome, record = parsed.outcome, page.task.record
        if not record.depth and outcome.is_indexed:
            self._settle_scope(record, by_rule)
        if outcome.is_indexed:
            taken = [] if refusal else [to for links in by_rule for to in links.followed]
            report = describe(page, self._templates)
            outcome = outcome._replace(targets=taken, report=report, on_page=_all_links(page, len(taken)))
            refusal = refusal or self._refusal_of_site(page, report)
        return parsed._replace(outcome=outcome, links=self._links(page, by_rule, priority, refusal))

    def _settle_scope(self, seed: UrlRecord, by_rule: list[RuleLinks]) -> None:
        """A seed that answers no longer stands for where it once redirected to. It may stand for its folder."""
        last, url = self._run.context.scope.redirects.get(seed.url), seed.url
        found = (to.url for links in by_rule for to in links.targets if to.id != seed.id)
        if self._run.plan.scope == "path" and (folder := folder_around(url, found)):
            self._run.frontier.sync.follow_seeds({url: folder})
        elif last and not url.startswith(last):
            self._run.frontier.sync.follow_seeds({url: url})

    def _refusal_of_site(self, page: Page, report: SiteReport) -> Reason | None:
        wanted, language = self._run.plan.language, page.task.site.history.language
        if wanted and language and language not in wanted:
            return Reason.OTHER_LANGUAGE
        return Reason.FROM_PLACEHOLDER if report.copies >= MIN_SITES else None

    def _links_by_rule(self, page: Page, document: Document) -> Iterator[RuleLinks]:
        found_by = self._run.requests.rule_of(page.task.record)
        if page.hides_links or (found_by and not found_by.follow):
            return
        if self._run.requests.user_code(page.task.record).replaces_rules:
            return
        for number, rule in enumerate(compiled_rules(self)):
            if rule.from_rules is None or (found_by and found_by.name) in rule.from_rules:
                yield self._links_of(number, rule, page, document)

    def _links_of(self, number: int, rule: Rule, page: Page, document: Document) -> RuleLinks:
        links = rule.process_links(self._extract_links(rule, page, document))  # type: ignore[operator]
        resolved = {target.url: target for target in document.links} if isinstance(document, Html) else {}
        link_to: dict[Target, Link] = {}
        for link in links:
            target = resolved.get(link.url) or target_of(link.url, page.task.record.url)
            if target and link_to.setdefault(target, link).nofollow and not link.nofollow:
                link_to[target] = link
        return RuleLinks(number, rule, link_to)

    def _extract_links(self, rule: Rule, page: Page, document: Document) -> list[Link]:
        extractor = rule.link_extractor
        if not isinstance(document, Html):
            return [Link(url) for url in _listed_by(document) if extractor.matches(url)]
        is_quick = isinstance(extractor, LinkExtractor) and extractor.is_quick
        if not is_quick and not isinstance(page.response, HtmlResponse):
            return []
        links = extractor.extract_links(page.response)  # type: ignore[arg-type]
        # A subclass has had the last word on its links.
        feed = self._own_feed(page, document) if is_quick and type(extractor) is LinkExtractor else None
        return [*links, Link(feed.url, "feed")] if feed and extractor.matches(feed.url) else links

    def _own_feed(self, page: Page, document: Html) -> Target | None:
        """One request for a feed reads the links of many posts. Only a site's first is taken: the rest are comments."""
        is_wanted = self._run.context.scope.is_open and not page.task.site.queue.pages and not self._run.plan.keywords
        return document.feeds[0] if is_wanted and document.feeds else None

    def _links(
        self, page: Page, by_rule: list[RuleLinks], priority: int, refusal: Reason | None
    ) -> Iterator[FoundLink]:
        """Most links of most pages have been seen, and are dropped here before a Request is built."""
        seen, record, document = self._run.frontier.seen, page.task.record, page.document
        cost = seen.cost(record.depth + 1)
        unseen = [seen.unseen(links.targets, cost) for links in by_rule]
        repeats = self._repeats(page, has_unseen=any(unseen))
        places = _places_of(document) if any(unseen) else {}
        taken: set[Target] = set()
        for links, targets in zip(by_rule, unseen, strict=True):
            notes = Notes(rule=links.number) if links.number else Notes()
            if repeats:
                notes["repeats"] = repeats
            for target in targets:
                reason = _refusal_of_link(target, record.site, refusal, links)
                if target in taken or not seen.unseen([target], seen.cost(record.depth + 1, bool(repeats), not reason)):
                    continue
                taken.add(target)
                text = links.targets[target].text
                own_notes = Notes(**notes, link_text=clean(text)) if links.rule.callback and text else notes
                hint = hint_for(places.get(target, ""), "" if page.hides_text else text)
                yield FoundLink(target, own_notes, hint, reason, priority, links.rule, text)

    @staticmethod
    def _repeats(page: Page, has_unseen: bool) -> int:
        """How many pages in a row, up to this one, have shown nothing new."""
        record, document = page.task.record, page.document
        repeats = record.notes.get("repeats", 0)
        if record.was_fetched:  # fetched again, it would be a repeat of itself
            return repeats
        if not isinstance(document, Html) or not (has_unseen or repeats):
            return 0
        return page.task.site.history.traps.observe(record.url, record.depth, repeats, document)


def _refusal_of_link(target: Target, site: int, refusal: Reason | None, links: RuleLinks) -> Reason | None:
    # A site that only looks like a placeholder must be able to show its own pages.
    if refusal is Reason.FROM_PLACEHOLDER and target.site == site and "?" not in target.url:
        refusal = None
    return refusal or (Reason.NOFOLLOW if links.targets[target].nofollow else None)


def _places_of(document: Document | None) -> dict[Target, str]:
    """Where on the page each link stands."""
    if not isinstance(document, Html):
        return {}
    return dict.fromkeys(document.feeds, IN_HEAD) | dict(zip(document.links, document.link_places, strict=True))


def _all_links(page: Page, taken: int) -> Collection[Target]:
    """Those that may be followed, if that is more than the crawl has taken."""
    document = page.document
    if not isinstance(document, Html) or page.hides_links or len(document.links) - len(document.unfollowed) <= taken:
        return ()
    return [target for target in document.links if target not in document.unfollowed]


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

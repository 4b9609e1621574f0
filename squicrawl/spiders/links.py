"""`links`: find as many sites as possible, or every page of some sites."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import ClassVar

from msgspec.structs import replace
from scrapy.spiders import Rule

from squicrawl.engine.origins import FoundLink
from squicrawl.engine.private import compiled_rules
from squicrawl.extract.document import Document
from squicrawl.extract.html import Html
from squicrawl.linkextractor import LinkExtractor
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.sites import SiteFacts
from squicrawl.model.urls import Target
from squicrawl.policy.placeholders import MIN_SITES, Templates
from squicrawl.policy.scope import folder_around
from squicrawl.seeds.arguments import COMMON, OF_LINKS
from squicrawl.spiders.base import BaseSpider, Parsed
from squicrawl.spiders.describing import note_site_facts
from squicrawl.spiders.reading import Page, unless_challenge
from squicrawl.spiders.rules import RuleLinks, apply_rule
from squicrawl.spiders.unseen import unseen_links


class LinksSpider(BaseSpider):
    """Follows the links that its `rules` take from each page. `hunt` and users' own spiders subclass it."""

    name = "links"
    _arguments: ClassVar[tuple[str, ...]] = (*COMMON, *OF_LINKS)
    rules = (Rule(LinkExtractor(), follow=True),)

    @cached_property
    def _templates(self) -> Templates:
        return Templates()

    def _examine(self, page: Page) -> Parsed:
        page = unless_challenge(page)
        if page.redirect and self._has_moved_away(page, page.redirect.target):
            return Parsed(page.outcome, links=[FoundLink(page.redirect.target)])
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
        outcome = parsed.outcome
        record = page.task.record
        if not record.depth and outcome.is_indexed:
            self._update_scope(record, by_rule)
        if outcome.is_indexed:
            taken = [] if refusal else list(chain.from_iterable(links.followed for links in by_rule))
            site_facts = note_site_facts(page, self._templates)
            outcome = replace(outcome, targets=taken, site_facts=site_facts)
            refusal = refusal or self._refusal_of_site(page, site_facts)
        links = unseen_links(page, by_rule, self._run.frontier.seen, priority, refusal)
        return replace(parsed, outcome=outcome, links=links)

    def _update_scope(self, seed: UrlRecord, by_rule: list[RuleLinks]) -> None:
        """For a seed that was fetched: set its folder with `scope=path`, or else forget where it once redirected to."""
        url = seed.url
        last_redirect = self._run.context.scope.redirects.get(url)
        found = (target.url for links in by_rule for target in links.targets if target.id != seed.id)
        if self._run.plan.scope == "path" and (folder := folder_around(url, found)):
            self._run.frontier.transaction.follow_seeds({url: folder})
        elif last_redirect and not url.startswith(last_redirect):
            self._run.frontier.transaction.follow_seeds({url: url})

    def _refusal_of_site(self, page: Page, site_facts: SiteFacts) -> Reason | None:
        wanted = self._run.plan.language
        language = page.task.site.history.language
        if wanted and language and language not in wanted:
            return Reason.OTHER_LANGUAGE
        return Reason.FROM_PLACEHOLDER if site_facts.sites_with_template >= MIN_SITES else None

    def _links_by_rule(self, page: Page, document: Document) -> Iterator[RuleLinks]:
        found_by = self._run.requests.rule_of(page.task.record)
        if page.is_nofollow or (found_by and not found_by.follow):
            return
        if self._run.requests.user_code(page.task.record).replaces_rules:
            return
        assert page.response is not None
        feed = self._own_feed(page, document) if isinstance(document, Html) else None
        name_of_finder = found_by.name if found_by else None
        for number, rule in enumerate(compiled_rules(self)):
            if rule.from_rules is None or name_of_finder in rule.from_rules:
                yield apply_rule(number, rule, page.response, document, feed)

    def _own_feed(self, page: Page, document: Html) -> Target | None:
        """The first feed on a site's first page, which has the links of many posts. Other feeds are mostly comments."""
        is_wanted = (
            self._run.context.scope.is_whole_web and not page.task.site.queue.pages and not self._run.plan.keywords
        )
        return document.feeds[0] if is_wanted and document.feeds else None

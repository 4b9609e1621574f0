"""Of the links that the rules take from a page, those that the crawl has not seen. `LinksSpider` offers these."""

from collections.abc import Iterator

from squicrawl.engine.origins import FoundLink
from squicrawl.extract.document import Document
from squicrawl.extract.html import Html
from squicrawl.extract.links import IN_HEAD
from squicrawl.frontier.seen import Seen
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes
from squicrawl.model.text import clean
from squicrawl.model.urls import Target
from squicrawl.policy.yields import hint_for
from squicrawl.spiders.reading import Page
from squicrawl.spiders.rules import RuleLinks


def unseen_links(
    page: Page, by_rule: list[RuleLinks], seen: Seen, priority: int, refusal: Reason | None
) -> Iterator[FoundLink]:
    """A link that several rules take belongs to the first. `priority` and `refusal` hold for all of the page's."""
    record = page.task.record
    depth = record.depth + 1
    unseen_by_rule = [seen.unseen(links.targets, depth) for links in by_rule]
    has_unseen = any(unseen_by_rule)
    repeats = _observe_for_traps(page, has_unseen)
    if not has_unseen:
        return
    landmarks = _landmarks_of(page.document)
    taken: set[str] = set()
    for links, targets in zip(by_rule, unseen_by_rule, strict=True):
        texts = dict(zip(links.targets, links.texts, strict=True))
        notes = _notes_for(links.number, repeats)
        for target in targets:
            reason = _refusal_of_link(target, record.site, refusal, links)
            # `seen` was first asked as if no link had a drawback, so one that has is asked about again.
            has_drawback = repeats or reason
            if target.url in taken or (has_drawback and not seen.unseen([target], depth, repeats > 0, not reason)):
                continue
            taken.add(target.url)
            text = texts[target]
            own_notes = Notes(**notes, link_text=clean(text)) if links.rule.callback and text else notes
            hint = hint_for(landmarks.get(target, ""), "" if page.is_noindex else text)
            yield FoundLink(target, own_notes, hint, reason, priority, links.rule, text)


def _observe_for_traps(page: Page, has_unseen: bool) -> int:
    """Show the page to trap detection. Returns how many pages in a row, up to this one, showed nothing new."""
    record = page.task.record
    document = page.document
    repeats = record.notes.get("repeats", 0)
    if record.was_fetched:  # fetched again, it would be a repeat of itself
        return repeats
    if not isinstance(document, Html) or not (has_unseen or repeats):
        return 0
    return page.task.site.history.traps.observe(record.url, record.depth, repeats, document)


def _notes_for(rule_number: int, repeats: int) -> Notes:
    """A note that would be 0 is left out, so that most URLs are stored with none."""
    notes = Notes()
    if rule_number:
        notes["rule"] = rule_number
    if repeats:
        notes["repeats"] = repeats
    return notes


def _refusal_of_link(target: Target, site: int, refusal: Reason | None, links: RuleLinks) -> Reason | None:
    # A site that only looks like a placeholder must be able to show its own pages.
    if refusal is Reason.FROM_PLACEHOLDER and target.site == site and "?" not in target.url:
        refusal = None
    return refusal or (Reason.NOFOLLOW if target in links.unfollowed else None)


def _landmarks_of(document: Document | None) -> dict[Target, str]:
    """Where on the page each link stands."""
    if not isinstance(document, Html):
        return {}
    return dict.fromkeys(document.feeds, IN_HEAD) | dict(zip(document.links, document.link_landmarks, strict=True))

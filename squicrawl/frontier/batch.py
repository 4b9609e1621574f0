"""The finished work that one commit stores."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from squicrawl.model.outcome import Link, Outcome
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import Target, root_at
from squicrawl.policy.blocks import Blocklist


@dataclass(slots=True)
class Batch:
    """`PendingWork` fills one between commits, and `commit.save` stores it. It is false while it is empty."""

    outcomes: list[Outcome] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)  # that no page gave, such as seeds
    revised: list[UrlRecord] = field(default_factory=list)  # records that were changed without a request

    def __bool__(self) -> bool:
        return bool(self.outcomes or self.links or self.revised)

    def named_sites(self) -> dict[int, str]:
        """The root of each site that it names, in the order in which they were met."""
        roots = {link.record.site: link.root for link in self.links}
        for outcome in self.outcomes:
            roots[outcome.record.site] = root_at(outcome.record.url)
            roots |= {link.record.site: link.root for link in outcome.links}
            roots |= {target.site: target.root for target in _leads_to(outcome)}
        return roots

    def without(self, blocklist: Blocklist) -> "Batch":
        """A copy that has no trace of what is blocked."""

        def is_kept(url: UrlRecord | Target) -> bool:
            return not blocklist.covers(url.site, url.url)

        def without_blocked_links(outcome: Outcome) -> Outcome:
            if outcome.targets:
                outcome = replace(outcome, targets=list(filter(is_kept, outcome.targets)))
            if outcome.content and outcome.content.links:
                content = replace(outcome.content, links=list(filter(is_kept, outcome.content.links)))
                outcome = replace(outcome, content=content)
            return replace(outcome, links=[link for link in outcome.links if is_kept(link.record)])

        return Batch(
            [without_blocked_links(outcome) for outcome in self.outcomes if is_kept(outcome.record)],
            [link for link in self.links if is_kept(link.record)],
            list(filter(is_kept, self.revised)),
        )


def _leads_to(outcome: Outcome) -> list[Target]:
    """The links of its page's record: those to other sites, or its redirect."""
    targets = outcome.content.links if outcome.content else outcome.targets
    return list(targets or ())

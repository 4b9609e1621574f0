"""The `why` command: how a crawl came to a URL or a site, what it did there, and what makes the site near."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from squicrawl.cli import StoreCommand, add_crawl_option, listed, named_crawl
from squicrawl.model.errors import BadArgument
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.model.text import clean, printable, without_email

if TYPE_CHECKING:
    from squicrawl.model.urls import Target
    from squicrawl.store.crawl.crawls import Crawl
    from squicrawl.store.crawl.nearness import NearNeighbour, NearnessEvidence
    from squicrawl.store.database import SqlDatabase
    from squicrawl.store.reports.paths import LinkPath

_VERDICTS = {
    State.INDEXED: "was fetched",
    State.FAILED: "was requested, and failed",
    State.QUEUED: "is queued",
    State.SKIPPED: "was skipped",
}
_NEIGHBOURS_SHOWN = 8


class Command(StoreCommand):
    """Answers for each crawl that knows the URL, or else for each that knows its site."""

    def syntax(self) -> str:
        return "URL|SITE [--crawl NAME]"

    def short_desc(self) -> str:
        return "Show the links that led to a URL or a site and that make it near, or the rule that skipped it"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_crawl_option(parser)

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.seeds.typed import required_seed
        from squicrawl.store.crawl import crawls

        (typed,) = self.expect_arguments(1, args)
        try:
            target = required_seed(typed).target
        except BadArgument as error:
            raise BadArgument(clean(str(error))) from None
        with self.database() as database:
            asked = crawls.select(database) if opts.crawl is None else [named_crawl(database, opts.crawl)]
            for line in _answer(database, asked, target):
                print(printable(line))


def _answer(database: "SqlDatabase", crawls: "list[Crawl]", target: "Target") -> Iterator[str]:
    from squicrawl.store.crawl import nearness
    from squicrawl.store.reports import paths
    from squicrawl.store.shared import blocks

    url = without_email(target.url)
    if block := blocks.covering(database, target.url):
        yield f"{url} is not crawled: {without_email(block.name)} is blocked"
        return
    found = [(crawl, path) for crawl in crawls if (path := paths.to_url(database, crawl.id, target))]
    if not found:
        found = [(crawl, path) for crawl in crawls if (path := paths.to_site(database, crawl.id, target.site, target))]
        if found:
            yield f"No link to {url} itself has been taken. This is the way to {target.root}:"
        else:
            yield f"{url} is not known: no link to it or to its site has been taken from any page"
    for crawl, path in found:
        yield from _path_lines(path, crawl.name)
        evidence = nearness.evidence_for(database, crawl.id, target.site)
        if evidence and not evidence.is_seed:
            yield from _nearness_lines(evidence, target.root)


def _path_lines(path: "LinkPath", crawl: str) -> Iterator[str]:
    last = path.steps[-1]
    verdict = "redirects" if last.reason is Reason.REDIRECT else _VERDICTS[last.state]
    if last.state is State.QUEUED and last.was_fetched:
        verdict = "was requested before, and is queued again"
    reason = f": {last.reason}" if last.reason not in (None, Reason.REDIRECT) else ""
    yield f"{without_email(last.url)} {verdict}{reason} (crawl {crawl})"
    if not path.is_from_seed:
        yield "     …  a page that has since been removed"
    first_depth = 0 if path.is_from_seed else path.steps[0].depth
    for depth, step in enumerate(path.steps, first_depth):
        yield f"  {depth or 'seed':>4}  {without_email(step.url)}"


def _nearness_lines(evidence: "NearnessEvidence", root: str) -> Iterator[str]:
    yield f"{root} is {'near' if evidence.is_near else 'not near'}: its nearness is {evidence.nearness:.2f}"
    yield f"  Seeds and near sites that it links to: {_share(evidence.links_to, evidence.links)}"
    yield f"  Seeds and near sites that link to it: {_share(evidence.linked_from, evidence.inbound)}"
    if evidence.likeness:
        yield f"  Its text is {'like' if evidence.likeness > 0 else 'unlike'} the seeds'"


def _share(neighbours: "list[NearNeighbour]", total: int) -> str:
    names = [f"{site.root} (seed)" if site.is_seed else f"{site.root} ({site.nearness:.2f})" for site in neighbours]
    share = f"{len(names):,} of {total:,}"
    return f"{share}: {listed(names, _NEIGHBOURS_SHOWN)}" if names else share

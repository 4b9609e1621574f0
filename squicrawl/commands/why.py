import argparse

from squicrawl.cli import StoreCommand

_VERDICTS = {
    "indexed": "was fetched",
    "failed": "was requested, and failed",
    "queued": "is queued",
    "skipped": "was skipped",
}


class Command(StoreCommand):
    def syntax(self) -> str:
        return "URL"

    def short_desc(self) -> str:
        return "Show the links from the seed to a URL, or the rule that skipped it"

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.seeds.typed import required_seed
        from squicrawl.store import blocks, overview

        target = required_seed(*self.exactly(1, args)).target
        with self.database() as database:
            if blocks.read(database).covers(target.site, target.url):
                print(f"{target.url} is not crawled: {target.root} is blocked")
                return
            stories = overview.stories(database, target)
        for story in stories:
            verdict = "redirects" if story.reason == "redirect" else _VERDICTS[story.state]
            reason = f": {story.reason}" if story.reason not in (None, "redirect") else ""
            print(f"{story.chain[-1]} {verdict}{reason} (crawl {story.crawl}, {story.spider})")
            for step, url in enumerate(story.chain):
                print(f"  {step or 'seed':>4}  {url}")
        if not stories:
            print(f"{target.url} is not known: no link to it has been taken from any page")

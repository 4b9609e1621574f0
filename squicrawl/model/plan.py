"""What a run is asked to do."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from squicrawl.model.urls import Target

DAY = 86_400
DEFAULT_REFRESH = 7 * DAY
FILTERS = ("scope", "depth", "allow", "deny", "keywords")  # with the seeds, they tell one unnamed crawl from another


class Seed(NamedTuple):
    """A URL that a crawl starts from, as `seeds/` has read it from an argument or a file."""

    target: Target
    has_no_scheme: bool = False  # typed without a scheme, so `http` is tried if `https` cannot be reached
    notes: tuple[tuple[str, str], ...] = ()  # the other cells of its row in a table, each after its heading
    has_login: bool = False  # it was typed with one, which `target` has lost


@dataclass(frozen=True, slots=True)
class Plan:
    """A spider's arguments, checked and parsed by `seeds/arguments.py`. docs/reference.md explains each."""

    spider: str
    crawl: str | None = None  # its name, if one was given
    seeds: tuple[Seed, ...] = ()
    seed_source: str | None = None  # the path of the seed file, and any seeds typed beside it
    scope: str = "web"
    depth: int | None = None
    allow: str | None = None
    deny: str | None = None
    keywords: str | None = None
    order: str = "new"
    site_pages: int | None = None
    language: tuple[str, ...] = ()
    refresh: int | None = DEFAULT_REFRESH  # seconds; None for never
    text: bool = True
    full_text: bool = False
    render: str = "auto"
    max_pages: int | None = None
    user_arguments_digest: str = ""  # of the arguments that only the user's code reads
    rules_digest: str = ""  # of the spider's rules, if they are the user's

    @property
    def key(self) -> str:
        """The same for every command with these seeds and filters."""
        return self._hash(sorted({seed.target.url for seed in self.seeds}))

    @property
    def file_key(self) -> str | None:
        """The same for every command with this seed file and these filters, however the file is edited."""
        return self.seed_source and self._hash(self.seed_source)

    def _hash(self, seeds: object) -> str:
        return xxh3_128_hexdigest(json.dumps([self.spider, seeds, *(getattr(self, name) for name in FILTERS)]).encode())

    @property
    def interval(self) -> int:
        """`refresh`, in seconds. Times are kept even with `never`, since a later run may be given another value."""
        return self.refresh or DEFAULT_REFRESH

    @property
    def read_options(self) -> str:
        """A short code for the arguments that decide what is kept of a page. A 304 will do only if it is unchanged."""
        return f"{self.text:d}{self.render[:2]}{','.join(self.language)}{'+' * self.full_text}{self.rules_digest}"

    def arguments(self) -> dict[str, Any]:
        """Arguments that give this crawl again."""
        seeds = (seed.target.url.removeprefix("https://" if seed.has_no_scheme else "") for seed in self.seeds)
        names = (*FILTERS, "order", "site_pages", "text", "full_text", "render")
        return {
            "seed": list(dict.fromkeys(seeds)),
            **{name: value for name in names if (value := getattr(self, name)) is not None},
            "own_digest": self.user_arguments_digest,
            "language": ",".join(self.language),
            "refresh": f"{self.refresh}s" if self.refresh else "never",
        }

"""What a run is asked to do: the spider's arguments, checked."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from squicrawl.extract.html import Html
from squicrawl.model.errors import BadArgument
from squicrawl.seeds.file import read_seed_file
from squicrawl.seeds.typed import Seed, parse_seeds, required_seed

ARGUMENTS = ("seed", "seed_file", "scope", "depth", "allow", "deny", "max_pages", "text", "render", "keywords")
_NAMING = ("scope", "depth", "allow", "deny", "keywords")
_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(slots=True)
class Plan:
    spider: str
    seeds: list[Seed] = field(default_factory=list)
    scope: str = "web"
    depth: int | None = None
    allow: str | None = None
    deny: str | None = None
    keywords: str | None = None
    max_pages: int | None = None
    text: bool = True
    render: str = "auto"
    saved_page: tuple[Path, Html] | None = None  # a seed file that is a page, which `hunt` searches too

    @property
    def name(self) -> str:
        """The same for every command that means this crawl."""
        seeds = sorted({seed.target.url for seed in self.seeds})
        return xxh3_128_hexdigest(json.dumps([self.spider, seeds, *(getattr(self, key) for key in _NAMING)]).encode())

    @property
    def keeping(self) -> str:
        """What is kept of a page. A 304 can stand for a page only if that has not changed."""
        return f"{self.text:d}{self.render[:2]}"

    def arguments(self) -> dict[str, Any]:
        """Arguments that give this crawl again."""
        words = (seed.target.url.removeprefix("https://" if seed.is_bare else "") for seed in self.seeds)
        named = {key: value for key in _NAMING if (value := getattr(self, key)) is not None}
        return {"seed": list(dict.fromkeys(words)), **named, "text": self.text, "render": self.render}


def make_plan(spider: str, arguments: Mapping[str, Any], feeds_wanted: bool = False) -> Plan:
    plan = Plan(
        spider,
        seeds=_seeds(arguments.get("seed") or ""),
        scope=_choice(arguments, "scope", ("web", "site", "path")),
        depth=_number(arguments, "depth", least=0),
        allow=_pattern(arguments, "allow"),
        deny=_pattern(arguments, "deny"),
        keywords=arguments.get("keywords"),
        max_pages=_number(arguments, "max_pages", least=1),
        text=_SWITCH[_choice(arguments, "text", tuple(_SWITCH))],
        render=_choice(arguments, "render", ("auto", "never", "always")),
    )
    if "seed_file" in arguments:
        path = Path(os.path.expanduser(arguments["seed_file"]))  # noqa: PTH111 (pathlib raises on ~name)
        found = read_seed_file(path, feeds_wanted)
        plan.seeds += found.seeds
        plan.saved_page = (path, found.page) if found.page else None
    if "seed" in arguments and not plan.seeds:
        raise BadArgument("seed is empty")
    return plan


def _seeds(given: str | list[str]) -> list[Seed]:
    try:
        return parse_seeds(given) if isinstance(given, str) else [required_seed(word) for word in given]
    except BadArgument as error:
        raise BadArgument(f"seed {error}") from None


def _choice(arguments: Mapping[str, Any], name: str, choices: tuple[str, ...]) -> str:
    value = str(arguments.get(name, choices[0])).lower()
    if value not in choices:
        raise BadArgument(f"{name} must be one of {', '.join(choices)}, not {arguments[name]!r}")
    return value


def _number(arguments: Mapping[str, Any], name: str, least: int) -> int | None:
    value = arguments.get(name)
    if value is None:
        return None
    if not re.fullmatch(r"[0-9]{1,15}", str(value)) or int(value) < least:
        raise BadArgument(f"{name} must be a whole number from {least}, not {value!r}")
    return int(value)


def _pattern(arguments: Mapping[str, Any], name: str) -> str | None:
    pattern: str | None = arguments.get(name) or None
    try:
        re.compile(pattern or "")
    except (re.error, OverflowError) as error:
        raise BadArgument(f"{name} is not a regular expression: {error}") from error
    return pattern

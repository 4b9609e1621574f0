"""Check a spider's arguments and make a `Plan` of them, whether they were typed or stored with a crawl."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from squicrawl.model.errors import BadArgument
from squicrawl.model.paths import typed_path
from squicrawl.model.plan import DAY, DEFAULT_REFRESH, Plan, Seed
from squicrawl.model.units import seconds_in
from squicrawl.seeds.typed import FILE_NAME, parse_seeds, required_seed

# The names of the arguments: those of every spider, those of spiders that follow links, and all of them.
COMMON = ("crawl", "seed", "seed_file", "scope", "depth", "allow", "deny", "max_pages", "text", "render")
OF_LINKS = ("refresh", "order", "site_pages", "language")
ARGUMENTS = (*COMMON, *OF_LINKS, "keywords", "full_text")
_BOOLEANS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_NO_LIMIT = ("", "none")
_LONGEST_REFRESH = 100 * 365 * DAY


def make_plan(spider: str, arguments: Mapping[str, Any], file_seeds: Sequence[Seed] = ()) -> Plan:
    """`file_seeds` are those of the `seed_file`, which the caller has read."""
    typed = _seeds(arguments.get("seed") or "")
    path = seed_path(arguments)
    typed_urls = sorted(seed.target.url for seed in typed)
    return Plan(
        spider,
        crawl=_name(arguments.get("crawl")),
        seeds=(*typed, *file_seeds),
        seed_source=" ".join([str(path.resolve()), *typed_urls]) if path else None,
        scope=_choice(arguments, "scope", ("web", "site", "path")),
        depth=_number(arguments, "depth", least=0),
        allow=_pattern(arguments, "allow"),
        deny=_pattern(arguments, "deny"),
        keywords=arguments.get("keywords"),
        order=_choice(arguments, "order", ("new", "near")),
        site_pages=_number(arguments, "site_pages", least=1),
        language=_languages(str(arguments.get("language", ""))),
        refresh=_refresh(arguments.get("refresh")),
        text=_boolean(arguments, "text", default=True),
        full_text=_boolean(arguments, "full_text", default=False),
        render=_choice(arguments, "render", ("auto", "never", "always")),
        max_pages=_number(arguments, "max_pages", least=1),
    )


def seed_path(arguments: Mapping[str, Any]) -> Path | None:
    if "seed_file" not in arguments:
        return None
    name = str(arguments["seed_file"])
    if re.match(r"(?i)https?://", name):
        raise BadArgument("seed_file is a file on this machine; give a URL as -a seed=URL")
    return typed_path(name)


def _name(given: str | None) -> str | None:
    if given is not None and not re.fullmatch(r"\w[\w.-]{0,63}", given):
        raise BadArgument(f"crawl must be a name of up to 64 letters, digits, dots and dashes, not {given!r}")
    return given


def _seeds(given: str | list[str]) -> list[Seed]:
    if isinstance(given, str) and FILE_NAME.fullmatch(given):
        raise BadArgument(f"seed {given!r} looks like a file; use -a seed_file={given}")
    try:
        return parse_seeds(given) if isinstance(given, str) else [required_seed(word) for word in given]
    except BadArgument as error:
        raise BadArgument(f"seed {error}") from None


def _choice(arguments: Mapping[str, Any], name: str, choices: tuple[str, ...]) -> str:
    """The first choice is the default."""
    value = str(arguments.get(name, choices[0])).lower()
    if value not in choices:
        raise BadArgument(f"{name} must be one of {', '.join(choices)}, not {arguments[name]!r}")
    return value


def _boolean(arguments: Mapping[str, Any], name: str, default: bool) -> bool:
    return _BOOLEANS[_choice(arguments, name, tuple(_BOOLEANS))] if name in arguments else default


def _number(arguments: Mapping[str, Any], name: str, least: int) -> int | None:
    value = arguments.get(name)
    if value is None or str(value).lower() in _NO_LIMIT:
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


def _languages(given: str) -> tuple[str, ...]:
    """A region, as in `en-GB`, is left out: the text does not tell it."""
    codes = {re.split("[-_]", word)[0] for word in re.findall(r"[^\s,;]+", given.lower())} - {"any"}
    if not codes:
        return ()
    from squicrawl.extract.language import known_languages  # most crawls are given no language, and start sooner

    if unknown := sorted(codes - known_languages()):
        raise BadArgument(f"language must be codes such as en,de, and {unknown[0]!r} is none that can be detected")
    return tuple(sorted(codes))


def _refresh(given: object) -> int | None:
    if given is None:
        return DEFAULT_REFRESH
    if str(given).lower() == "never":
        return None
    seconds = seconds_in(str(given))
    if not seconds or seconds > _LONGEST_REFRESH:
        raise BadArgument(f"refresh must be a time such as 30s, 12h or 7d, or never, not {given!r}")
    return seconds

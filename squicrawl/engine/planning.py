"""From a spider's arguments and attributes to the Plan of its run. Each of our spiders calls this as it is made."""

import difflib
import hashlib
import inspect
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from scrapy import Spider

from squicrawl.engine.users_spider import our_classes, users_classes
from squicrawl.model.errors import BadArgument, NoDatabase
from squicrawl.seeds.arguments import ARGUMENTS, make_plan
from squicrawl.store import open_database
from squicrawl.store.crawl import crawls


def refuse_clashing_names(spider: Spider) -> None:
    """Our spiders' own attributes begin with an underscore. A subclass that overrode one by chance would break them."""
    ours = {name for cls in our_classes(spider) for name in (*vars(cls), *inspect.get_annotations(cls))}
    for owner in (spider, *users_classes(spider)):
        for name in ours.intersection(vars(owner)):
            if name.startswith("_") and not name.startswith(("__", "_abc_")):
                raise BadArgument(f"{type(spider).__name__}.{name} has a name that squicrawl's spiders use; rename it")


def refuse_unknown_arguments(spider: Spider, given: Mapping[str, Any], known: Sequence[str]) -> None:
    """Only for our own spiders. A user's may take any argument, as in Scrapy."""
    if users_classes(spider):
        return
    for name in own_arguments(given, known):
        similar = [] if name in ARGUMENTS else difflib.get_close_matches(name, known, 1)
        raise BadArgument(f"unknown argument {name!r} for {spider.name}; try {', '.join(similar or known)}")


def our_arguments(spider: Spider, known: Sequence[str]) -> dict[str, Any]:
    """Scrapy has made each argument an attribute, so a subclass may set them in either way."""
    values = {name: getattr(spider, name, None) for name in known}
    arguments = {name: value for name, value in values.items() if value is not None and not callable(value)}
    if users_classes(spider):
        _refuse_clashing_attributes(spider, arguments)
    if spider.start_urls:
        arguments.setdefault("seed", list(spider.start_urls))
    return arguments


def _refuse_clashing_attributes(spider: Spider, arguments: Mapping[str, Any]) -> None:
    """A value that is wrong for our argument may be an attribute of the user's own, which happens to have its name."""
    for name, value in arguments.items():
        try:
            make_plan(spider.name, {name: value})
        except (BadArgument, TypeError) as error:
            clash = f"{type(spider).__name__}.{name} is read as squicrawl's argument `{name}`"
            raise BadArgument(f"{error}. {clash}; if it is your own, rename it") from None


def own_arguments(given: Mapping[str, Any], known: Sequence[str]) -> dict[str, Any]:
    """Those that only the user's code reads. Scrapyd's begin with an underscore, and differ from job to job."""
    ours = (*known, "name", "start_urls")
    return {name: value for name, value in given.items() if name not in ours and not name.startswith("_")}


def digest_of(positional: Sequence[Any], named: Mapping[str, Any]) -> str:
    """It tells crawls apart by the user's own arguments, which may be passwords and so are not stored."""
    if not positional and not named:
        return ""
    return hashlib.sha256(json.dumps(_comparable([positional, named])).encode()).hexdigest()[:32]


def _comparable(value: Any) -> Any:
    """A form that is the same in every process. A number equals its text, as the command line would give it."""
    if isinstance(value, Mapping):
        return sorted([str(name), json.dumps(_comparable(each))] for name, each in value.items())
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(_comparable(each)) for each in value)
    if isinstance(value, list | tuple):
        return [_comparable(each) for each in value]
    text = str(value)
    shows_memory_address = " at 0x" in text and not isinstance(value, str)
    return type(value).__name__ if shows_memory_address else text


def with_stored_arguments(
    location: str, spider: str, given: Mapping[str, Any], user_arguments_digest: str, needs_seeds: bool
) -> dict[str, Any]:
    """Fill in what is not given from the crawl that is named, or with no name and no seeds from the latest crawl."""
    has_seeds = "seed" in given or "seed_file" in given
    lacks_seeds = needs_seeds and not has_seeds
    crawl = None
    if "crawl" in given or lacks_seeds:
        with suppress(NoDatabase), open_database(location) as database:
            if "crawl" in given:
                crawl = crawls.named(database, given["crawl"])
            else:
                crawl = crawls.latest(database, spider, user_arguments_digest)
    if crawl is None:
        if lacks_seeds:
            which = f"crawl named {given['crawl']!r}" if "crawl" in given else f"{spider} crawl"
            raise BadArgument(f"there is no {which} to resume; start one with -a seed=https://example.org/")
        return dict(given)
    kept = {name: value for name, value in crawl.arguments.items() if name != "seed" or not has_seeds}
    if crawl.is_named:
        kept["crawl"] = crawl.name
    return {**kept, **given}

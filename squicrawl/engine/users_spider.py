"""What the user has added to one of our spiders. The engine takes short cuts wherever the user has added nothing."""

from typing import Any, NamedTuple

from scrapy import Spider
from scrapy.spiders import CrawlSpider, Rule
from scrapy.utils.conf import build_component_list
from xxhash import xxh3_64_hexdigest

from squicrawl.engine.private import compiled_rules
from squicrawl.engine.unsupported import OUR_PARTS
from squicrawl.settings import SPIDER_MIDDLEWARES

# A user may put a spider into our package too, so our modules are named one by one.
_OUR_MODULES = tuple(f"squicrawl.spiders.{name}" for name in ("base", "links", "hunt", "interactive", "feeds.spider"))
_PLAIN_RULE = Rule()
_EXTRACTOR_FILTERS = ("allow_res", "deny_res", "allow_domains", "deny_domains", "restrict_xpaths", "restrict_text")


class Customizations(NamedTuple):
    """The kinds of code that the user has added."""

    has_subclass: bool
    has_middleware: bool  # a spider middleware
    has_own_start: bool
    changes_requests: bool  # by a middleware, or a rule's `process_request`
    sees_requests: bool  # as those do, or by other spider middlewares than ours or another scheduler

    @property
    def has_code(self) -> bool:
        return self.has_subclass or self.has_middleware


def customizations_of(spider: CrawlSpider) -> Customizations:
    classes = users_classes(spider)
    middlewares = build_component_list(spider.settings.get_component_priority_dict_with_base("SPIDER_MIDDLEWARES"))
    has_middleware = any(map(_is_users, middlewares))
    changes_requests = has_middleware or any(map(processes_requests, compiled_rules(spider)))
    has_our_components = (
        middlewares == list(SPIDER_MIDDLEWARES) and spider.settings["SCHEDULER"] == OUR_PARTS["SCHEDULER"]
    )
    return Customizations(
        has_subclass=bool(classes),
        has_middleware=has_middleware,
        has_own_start=any("start" in vars(cls) for cls in classes),
        changes_requests=changes_requests,
        sees_requests=changes_requests or not has_our_components,
    )


def our_classes(spider: Spider) -> list[type]:
    return [cls for cls in type(spider).__mro__ if cls.__module__ in _OUR_MODULES]


def users_classes(spider: Spider) -> list[type]:
    """The spider's class and its bases, but for ours, Scrapy's and Python's."""
    others = (*our_classes(spider), *CrawlSpider.__mro__)
    return [cls for cls in type(spider).__mro__ if cls not in others]


def processes_requests(rule: Rule) -> bool:
    return rule.process_request is not _PLAIN_RULE.process_request


def rules_digest(spider: CrawlSpider) -> str:
    """It changes when a stored link might fall under another rule. It is empty for our own rules."""
    if any(spider.rules is vars(cls).get("rules") for cls in our_classes(spider)) or not spider.rules:
        return ""
    description = repr([_described(rule) for rule in spider.rules])
    return xxh3_64_hexdigest(description.encode(errors="replace"))[:8]


def _described(rule: Rule) -> list[Any]:
    extractor = rule.link_extractor
    # A pattern's repr is cut short, and the order of a set differs between processes.
    filters = [
        sorted(str(getattr(value, "pattern", value)) for value in getattr(extractor, name, ()))
        for name in _EXTRACTOR_FILTERS
    ]
    code = (rule.callback, rule.process_links, rule.process_request)
    names = [each if isinstance(each, str) else getattr(each, "__name__", None) for each in code]
    return [type(extractor).__name__, filters, names, rule.follow, rule.name, sorted(rule.from_rules or ())]


def _is_users(component: Any) -> bool:
    path = component if isinstance(component, str) else f"{component.__module__}."
    return not path.startswith(("scrapy.", "squicrawl.middlewares.priority."))

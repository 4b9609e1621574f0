"""Which of the user's requests are one and the same. It does for `Intake` what a fingerprinter does in Scrapy."""

from collections import Counter

from scrapy.http import Request

from squicrawl.model.urls import Target, id_within, resolve, target_of


def exact_target(url: str) -> Target | None:
    """A URL that the user's code has built keeps its tracking parameters, and with them is a URL of its own."""
    target = target_of(url)
    exact = resolve(url)
    if target is None or exact is None or exact == target.url:
        return target
    return target._replace(url=exact, id=id_within(target.site, exact))


class RequestIds:
    """A plain GET has the id of its URL. Another method or body, or `dont_filter`, gives a request an id of its own."""

    def __init__(self) -> None:
        self._unfiltered_seeds: Counter[int] = Counter()

    def assign(self, request: Request, target: Target, is_seed: bool) -> Target:
        key = target.id
        if request.method != "GET" or request.body:
            key = id_within(target.site, f"{key} {request.method} {request.body!r}")
        if request.dont_filter or request.meta.get("skip_dupefilter_once"):
            repeat = self._count_seed(key) if is_seed else request.id
            if repeat:
                key = id_within(target.site, f"{key} again {repeat}")
        return target._replace(id=key)

    def _count_seed(self, key: int) -> int:
        """Each run yields the seeds anew, and must give them the same ids, or a resume would repeat them."""
        earlier = self._unfiltered_seeds[key]
        self._unfiltered_seeds[key] += 1
        return earlier

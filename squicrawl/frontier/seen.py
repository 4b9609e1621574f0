"""The URLs that were lately offered to the frontier. Most links of a page are among them, and are dropped at once."""

from collections.abc import Iterable

from squicrawl.model.urls import Target

MAX_REMEMBERED = 100_000
# The parts of a link's cost. Each outweighs those after it, and all outweigh any depth.
_NEVER = 1 << 30  # the URL has not been offered
_NOT_FOLLOWED = 1 << 21
_ON_A_REPEAT = 1 << 20  # the link is on a page that showed nothing new, and may lead into a trap


class Seen:
    """The spiders ask it which links are worth offering. It only saves work: the store is what prevents duplicates.

    A URL is offered again only by a better link, which is one whose `cost` is lower.
    """

    def __init__(self, depth_matters: bool) -> None:
        self._depth_matters = depth_matters
        self._costs: dict[str, int] = {}
        self.sites: set[int] = set()  # that `middlewares/priority.py` has lately ranked as new

    def cost(self, depth: int, is_on_a_repeat: bool = False, is_followed: bool = True) -> int:
        return depth * self._depth_matters + _ON_A_REPEAT * is_on_a_repeat + _NOT_FOLLOWED * (not is_followed)

    def unseen(self, targets: Iterable[Target], cost: int) -> list[Target]:
        known = self._costs.get
        return [target for target in targets if known(target.url, _NEVER) > cost]

    def add(self, url: str, cost: int) -> None:
        self._costs[url] = cost

    def trim(self) -> None:
        if len(self._costs) + len(self.sites) > MAX_REMEMBERED:
            self.clear()

    def clear(self) -> None:
        self._costs.clear()
        self.sites.clear()

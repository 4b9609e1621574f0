"""What was offered lately. Most links of most pages are in here, and dropping them early is most of our speed."""

from collections.abc import Iterable

from squicrawl.model.urls import Target

MAX_REMEMBERED = 100_000
# The parts of a link's cost. Each outweighs those after it, and all outweigh any depth.
_NEVER = 1 << 30
_NOT_FOLLOWED = 1 << 21
_ON_A_REPEAT = 1 << 20


class Seen:
    """A URL is offered again only by a better link, whose `cost` is lower. The store has the last word."""

    def __init__(self, depth_matters: bool) -> None:
        self._depth_matters = depth_matters
        self._costs: dict[str, int] = {}
        self.sites: set[int] = set()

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

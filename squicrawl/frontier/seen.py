"""The URLs that were lately offered to the frontier. Most links of a page are among them, and are dropped at once."""

from collections.abc import Iterable

from squicrawl.model.urls import Target

MAX_REMEMBERED = 100_000
# A link's drawbacks add up to one number, which is quick to compare. Each outweighs those after it, and any depth.
_NEVER_OFFERED = 1 << 30
_NOT_FOLLOWED = 1 << 21
_ON_A_REPEAT = 1 << 20  # the link is on a page that showed nothing new, and may lead into a trap


class Seen:
    """The spiders ask it which links are worth offering. It only saves work: the store is what prevents duplicates.

    A URL is offered again only by a link with fewer drawbacks, such as one that may be followed or is nearer a seed.
    """

    def __init__(self, depth_matters: bool) -> None:
        self._depth_matters = depth_matters
        self._drawbacks: dict[str, int] = {}  # of the link that last offered each URL
        self.sites: set[int] = set()  # that `middlewares/priority.py` has lately ranked as new

    def unseen(
        self, targets: Iterable[Target], depth: int, is_on_a_repeat: bool = False, is_followed: bool = True
    ) -> list[Target]:
        """The targets that no link as good as this has offered."""
        drawbacks = self._drawbacks_of(depth, is_on_a_repeat, is_followed)
        earlier_drawbacks = self._drawbacks.get
        return [target for target in targets if earlier_drawbacks(target.url, _NEVER_OFFERED) > drawbacks]

    def add(self, url: str, depth: int, is_on_a_repeat: bool, is_followed: bool) -> None:
        self._drawbacks[url] = self._drawbacks_of(depth, is_on_a_repeat, is_followed)

    def _drawbacks_of(self, depth: int, is_on_a_repeat: bool, is_followed: bool) -> int:
        drawbacks = depth if self._depth_matters else 0
        if is_on_a_repeat:
            drawbacks += _ON_A_REPEAT
        if not is_followed:
            drawbacks += _NOT_FOLLOWED
        return drawbacks

    def trim(self) -> None:
        if len(self._drawbacks) + len(self.sites) > MAX_REMEMBERED:
            self.clear()

    def clear(self) -> None:
        self._drawbacks.clear()
        self.sites.clear()

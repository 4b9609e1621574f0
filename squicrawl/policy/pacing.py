"""When a request may be sent: the pause for each site, and a tenth of it for each server address."""

from squicrawl.policy.manners import backoff

# These are judgements: no standard says how fast a shared server may be asked.
ADDRESS_SHARE = 10  # requests to one address in the time of one to a site
OVERLOADED_SITES = 3  # that answer 429 on one address, before the address gets a pause
_FIRST_REST = 4  # as a step of `backoff`: about a minute
_MARGIN = 0.002  # requests that leave exactly so far apart may arrive a little closer
_LATE = 1.0  # seconds; a site that misses its turn by more must book again, if others are using the server
_KEEP_BOOKING = 600.0  # seconds after its turn
_MAX_OVERLOADED = 10_000  # addresses that are remembered


class Pacer:
    """Who must wait, and until when. `frontier/turns.py` keeps it up to date.

    A site is known by its id and a server by its address. The sites of one server book turns there, `gap` apart.
    """

    def __init__(self, delay: float) -> None:
        self.gap = delay / ADDRESS_SHARE + _MARGIN if delay else 0.0
        self._free_at: dict[int | str, float] = {}
        self._bookings: dict[int, tuple[str, float]] = {}  # by site: its turn at a server
        self._line_ends: dict[str, float] = {}  # by address: the first turn that is not booked
        self._granted_at: dict[str, float] = {}  # by address: when a site last got its turn
        self._overloads: dict[str, set[int]] = {}  # by address: the sites that answered 429 since any did better

    def ready_at(self, key: int | str) -> float:
        return self._free_at.get(key, 0.0)

    def pause(self, key: int | str, until: float) -> None:
        if until > self._free_at.get(key, 0.0):
            self._free_at[key] = until

    def book(self, site: int, address: str, now: float) -> float:
        """Put a site in line at a server, and return the time of its turn. Asking again keeps its place."""
        free_at = self.ready_at(address)
        if not self.gap:
            return free_at
        server, turn = self._bookings.get(site, ("", 0.0))
        is_crowded = now < self._granted_at.get(address, 0.0) + self.gap
        has_lost_its_place = free_at > max(turn, now) + _LATE or (turn < now - _LATE and is_crowded)
        if server != address or has_lost_its_place:
            turn = max(now, free_at, self._line_ends.get(address, 0.0))
            self._bookings[site] = address, turn
            self._line_ends[address] = turn + self.gap
        if turn <= now:
            self._bookings[site] = address, now
            self._granted_at[address] = now
        return turn

    def cancel_booking(self, site: int) -> None:
        self._bookings.pop(site, None)

    def note_sent(self, site: int, delay: float, address: str, now: float) -> None:
        if delay:
            self.pause(site, now + delay + _MARGIN)
        if self.gap:
            self.cancel_booking(site)
            self._free_at[address] = now + self.gap

    def note_answer(self, site: int, address: str, is_overloaded: bool, now: float) -> float:
        """Returns the pause that the server now needs. It grows while site after site there answers 429."""
        if not is_overloaded:
            self._overloads.pop(address, None)
            return 0.0
        if self.ready_at(address) > now + self.gap + _LATE:  # it was asked before this pause began
            return 0.0
        sites = self._overloads.setdefault(address, set())
        sites.add(site)
        if len(sites) < OVERLOADED_SITES:
            return 0.0
        return backoff(len(sites) - OVERLOADED_SITES + _FIRST_REST)

    def forget_past(self, now: float) -> None:
        """Drop the waits that have ended, so that memory stays bounded."""
        self._overloads = dict(list(self._overloads.items())[-_MAX_OVERLOADED:])
        self._free_at = {key: at for key, at in self._free_at.items() if at > now}
        self._line_ends = {key: at for key, at in self._line_ends.items() if at > now}
        self._granted_at = {key: at for key, at in self._granted_at.items() if at + self.gap > now}
        self._bookings = {key: turn for key, turn in self._bookings.items() if turn[1] + _KEEP_BOOKING > now}

"""When a request may be sent: the pause for each site, a tenth of it for each server address, and backing off."""

HORIZON = 120.0  # a run ends when nothing is due within this time
LONGEST_WAIT = 366 * 86_400.0
# Requests that leave exactly so far apart may arrive a little closer.
_MARGIN = 0.002


def backoff(failures: int) -> float:
    """2 s, 6 s, 18 s and so on, up to six hours."""
    return min(2.0 * 3 ** min(failures - 1, 12), 6 * 3600)


class Pacer:
    """The last word on timing. The scheduler tries to send nothing early; this sees to it, whoever asks."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.gap = delay / 10 + _MARGIN if delay else 0.0
        self._free_at: dict[int | str, float] = {}  # by site id or by address
        self._line: dict[str, float] = {}  # by address: when the last place that was booked ends

    def wait_for(self, site: int, now: float) -> float:
        return self._free_at.get(site, 0) - now

    def pause(self, site: int, until: float) -> None:
        self._free_at[site] = max(self._free_at.get(site, 0), until)

    def book(self, address: str, now: float) -> float:
        """Take a place in the line for a server. Returns the wait for it."""
        start = max(now, self._line.get(address, 0))
        self._line[address] = start + self.gap
        return start - now

    def wait_to_send(self, site: int, address: str, now: float) -> float:
        return max(self._free_at.get(site, 0), self._free_at.get(address, 0)) - now

    def sent(self, site: int, delay: float, address: str, now: float) -> None:
        self._free_at[site] = now + delay + _MARGIN
        self._free_at[address] = now + self.gap
        self._line[address] = max(self._line.get(address, 0), now + self.gap)

    def forget_past(self, now: float) -> None:
        self._free_at = {key: at for key, at in self._free_at.items() if at > now}
        self._line = {key: at for key, at in self._line.items() if at > now}

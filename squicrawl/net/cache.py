"""A cache whose entries expire, and whose size is bounded."""

import time
from collections import OrderedDict
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Cache(Generic[Value]):
    def __init__(self, size: int, lifetime: float) -> None:
        self._size, self._lifetime = size, lifetime
        self._entries: OrderedDict[str, tuple[float, Value]] = OrderedDict()

    def get(self, key: str, since: float = 0.0) -> Value | None:
        """An entry that was put before `since` is not believed."""
        entry = self._entries.get(key)
        return entry[1] if entry and since <= entry[0] > time.monotonic() - self._lifetime else None

    def put(self, key: str, value: Value) -> None:
        self._entries[key] = time.monotonic(), value
        self._entries.move_to_end(key)
        if len(self._entries) > self._size:
            self._entries.popitem(last=False)

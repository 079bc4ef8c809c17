"""A limit on the memory of one pass. It keeps every reply, because some rules compare them."""

from __future__ import annotations

from ..http.exchange import Exchange
from ..http.footprint import MAX_FOOTPRINT, cut_down, footprint


class Memory:
    def __init__(self, max_response_bytes: int) -> None:
        self.full = False  # a reply would have fitted alone, and did not beside the others
        self._size = max(MAX_FOOTPRINT, 16 * max_response_bytes)
        self._held = 0

    def hold(self, exchange: Exchange) -> None:
        """Sets aside what the reply will take once parsed, or cuts it down if it would not fit."""
        size = footprint(exchange)
        detail = f"more than {self._size >> 20} MiB once parsed"
        if size > self._size:
            cut_down(exchange, detail)
        elif self._held + size > self._size:
            cut_down(exchange, f"{detail}, with the earlier replies")
            self.full = True
        else:
            self._held += size

    def release(self, size: int) -> None:
        self._held -= size

"""The one error that this package raises for what a server or the network does wrong."""

from __future__ import annotations

from .exchange import Failure, FailureKind


class TransportError(Exception):
    """Ends an exchange. `Client.send` turns it into the exchange's failure."""

    def __init__(self, kind: FailureKind, detail: str) -> None:
        super().__init__(detail)
        self.failure = Failure(kind, detail)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TransportError("too_large", f"more than {limit:,} bytes")

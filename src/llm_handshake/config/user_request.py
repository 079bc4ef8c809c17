"""A request of the user's own, as `read_requests` gives it."""

from __future__ import annotations

from typing import Any, NamedTuple


class UserRequest(NamedTuple):
    route: str  # of a known API, below the base URL
    body: dict[str, Any]
    headers: tuple[tuple[str, str], ...] = ()  # only those that choose a version of the protocol
    file: str = ""  # for the command that runs it again
    dropped: tuple[str, ...] = ()  # the paths of credentials that were taken out of the body

    def __repr__(self) -> str:
        return f"UserRequest({self.route!r})"  # the body is the user's text

    @property
    def model(self) -> str:
        model = self.body.get("model")
        return model if isinstance(model, str) else ""

"""How to tell which API a saved exchange belongs to, when its route does not say."""

from __future__ import annotations

from typing import NamedTuple


class Marks(NamedTuple):
    """The first three are patterns for a reply, the surest first.

    They search bytes, because a reply that does not parse must be recognised too.
    """

    names: bytes = b""  # the reply names its API
    members: bytes = b""  # it has members that are typical of the API
    last_resort: bytes = b""  # replies of other APIs may have this too
    request: tuple[str, ...] = ()  # top-level members that are typical of a request
    is_common_route: bool = False  # many applications have a route of this name for themselves


def says(member: str, value: str) -> bytes:
    """A pattern for a member whose value is a string that matches `value`."""
    return rf'"{member}"\s*:\s*"{value}"'.encode()


def has_both(first: str, second: str) -> bytes:
    """A pattern for a body that has both members, in any order."""
    return rf'(?s:\A(?=.*"{first}"\s*:).*"{second}"\s*:)'.encode()

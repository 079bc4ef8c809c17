"""Which members may differ among the merged chunks of a long chat stream. See wire/merging.py."""

from __future__ import annotations

from ...rules.shapes import Shape
from ...wire.merging import FaultFinder, MemberPath, no_faults
from ...wire.reply import Reply
from .chunks import CONSTANT_MEMBERS

# Their inner members come and go, or change in number, so each is checked as a whole.
_CHECKED_WHOLE = ("usage", "logprobs")


def may_vary(reply: Reply, table: Shape, path: MemberPath) -> FaultFinder | None:
    """A member that is not in the chunk's table is the server's own, such as `timings`."""
    if path == ("type",):  # it can mark an error
        return None
    shape = table.at(path)
    if shape is None:
        return no_faults
    if path[0] in CONSTANT_MEMBERS:
        first = next(filter(None, (chunk.get(path[0]) for _, chunk in reply.chunks)))
        return lambda value: (shape.problems(value), value == first)
    if shape.allows or path[-1] in _CHECKED_WHOLE:
        return shape.problems
    if shape.members or shape.item:
        return None
    return no_faults

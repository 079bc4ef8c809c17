"""What an agent makes of one reply, and the parts that all the readers share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..http.sse import SseParser
from ..report.model import Json
from ..rules.shapes import Shape
from ..wire.ask import ToolCall
from ..wire.jsontext import JsonError, loads
from ..wire.reply import Reply


class Obstacle(NamedTuple):
    """A place in a reply that an agent cannot use."""

    effect: str  # what the agent does; it follows "it" in a sentence
    codes: str = ""  # the rules that can name its cause, the likeliest first
    path: str = ""
    expected: str = ""
    seen: str = ""
    event: int | None = None

    def at(self, path: str, expected: str, seen: str, event: int | None = None) -> Obstacle:
        return self._replace(path=path, expected=expected, seen=seen, event=event)


class Stop(Exception):
    """Raised inside a reader, where the agent stops reading."""

    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


@dataclass
class Reading:
    calls: list[ToolCall] = field(default_factory=list)  # those that it tries to run
    text: str = ""  # the answer that it shows
    sent_back: list[Json] = field(default_factory=list)  # the turn, as its next request has it
    failure: Obstacle | None = None  # why it cannot go on from this reply
    falls_back: bool = False  # after the failure, it asks again without streaming
    # What it dropped in silence. That matters only if the call or the answer is then missing.
    skipped: list[Obstacle] = field(default_factory=list)


class StreamEvent(NamedTuple):
    number: int
    name: str
    data: bytes | None  # None without a data line


BODY_BROKEN = Obstacle("loses the connection, and asks again")
BODY_OPEN = Obstacle("waits for the end of the reply", "connection_left_open")
COMPACTS = Obstacle("takes the context for full, and replaces the conversation with a summary")
NOT_JSON = "event_not_json comment_as_data events_joined event_data_empty"


def stream_bytes(reply: Reply) -> bytes:
    """No agent looks at the Content-Type, or at how the body begins."""
    return reply.exchange.stream_bytes or reply.exchange.body


def events_in(stream: bytes) -> list[StreamEvent]:
    """As the standard has it, an event that no blank line closes is left out."""
    events = SseParser().feed(stream)
    return [StreamEvent(number, event.name, event.data) for number, event in enumerate(events)]


def parse(event: StreamEvent, obstacle: Obstacle) -> Any:
    """The event's JSON. Bytes that are not UTF-8 are replaced, as JavaScript does."""
    try:
        return loads((event.data or b"").decode(errors="replace"))
    except JsonError as error:
        raise Stop(obstacle.at("data", "JSON", str(error), event.number)) from None


def demand(shape: Shape, value: Any, obstacle: Obstacle, event: int | None, path: str = "") -> None:
    """Stops at the first member that does not fit."""
    for wrong in shape.check(value, path, event):
        raise Stop(obstacle.at(wrong.path, wrong.expected, wrong.seen, event))


def demand_end_of_body(reply: Reply) -> None:
    """For an agent that reads on after the stream's last event."""
    failure = reply.exchange.failure
    if reply.exchange.left_open or (failure and failure.kind == "timeout"):
        raise Stop(BODY_OPEN)
    if failure:
        raise Stop(BODY_BROKEN)

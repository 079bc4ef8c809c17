"""Allowed oddities in how chat carries reasoning."""

from __future__ import annotations

from typing import Any

from ...messages import Json, Request
from .. import fault
from .parts import chunk_like, messages


@fault("body", "", "chat")
@fault("events", "", "stream", name="stream-reasoning-field-name-varies")
def reasoning_field_name_varies(reply: Json | list[Any], request: Request) -> None:
    """Reasoning comes under reasoning, not reasoning_content."""
    if request.switches_thinking_off:
        return
    for message in messages(reply)[:1]:
        message["reasoning"] = "The user wants an answer."


@fault("events", "", "stream")
def whitespace_only_reasoning(events: list[Any], request: Request) -> None:
    """A blank reasoning delta comes before the answer."""
    events.insert(1, chunk_like(events, {"reasoning_content": "\n\n"}))


@fault("events", "", "stream")
def empty_string_reasoning_delta(events: list[Any], request: Request) -> None:
    """The first delta has empty reasoning and null content."""
    messages(events)[0].update(reasoning_content="", content=None)

"""What a request asks for, whatever its dialect."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ..report.model import Json


class Tool(NamedTuple):
    """A function that the model may call."""

    name: str
    description: str = ""
    schema: Json | None = None
    strict: bool = False


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON text


class Message(NamedTuple):
    role: str  # system, developer, user, assistant or tool
    content: str | tuple[str, ...] | None  # a tuple holds text parts
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # for a tool's result: the call that it answers
    verbatim: tuple[Json, ...] = ()  # in the dialect's own form; sent in place of the above


class OutputFormat(NamedTuple):
    kind: str  # text, json_object or json_schema
    name: str = ""
    schema: Json | None = None
    strict: bool = False


class Ask(NamedTuple):
    messages: tuple[Message, ...] = ()
    model: str = ""
    limit: int | None = None  # on the output tokens of each choice
    limit_member: str = ""  # the request member that holds it
    tools: tuple[Tool, ...] = ()
    tool_choice: str = ""  # auto, required or none; empty when it is not said
    forced_tool: str = ""
    parallel_calls: bool = True
    format: OutputFormat | None = None
    stops: tuple[str, ...] = ()
    choices: int = 1
    logprobs: bool = False
    top_logprobs: int = 0
    stream: bool = False
    stream_usage: bool = False
    members: Mapping[str, Any] = MappingProxyType({})  # more of them, in the dialect's own form


def user(text: str) -> tuple[Message, ...]:
    """A conversation of one prompt."""
    return (Message("user", text),)

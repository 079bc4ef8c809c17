"""What a request asks for, whatever its dialect.

A probe makes an Ask, and its dialect writes the request. A dialect also reads any request into an
Ask, for the rules. Reading keeps only what rules need, so it does not give the same request back.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from ..report.model import Json

# A custom tool takes free text. A hosted tool, such as web search, is run by the server.
ToolKind = Literal["function", "custom", "hosted"]


class Tool(NamedTuple):
    name: str  # empty for a hosted tool
    description: str = ""
    schema: Json | None = None
    strict: bool = False
    kind: ToolKind = "function"
    namespace: str = ""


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

    @property
    def text(self) -> str:
        if isinstance(self.content, tuple):
            return "\n".join(self.content)
        return self.content or ""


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
    lists_prompt: bool = False  # a lone prompt goes in a list too, where a string would do
    # In the dialect's own form: more members to write, or all the members that were read.
    members: Mapping[str, Any] = MappingProxyType({})

    # The rest are read from requests, and never written.
    known: bool = True  # false for a reply that was saved without its request
    allowed_tools: frozenset[str] = frozenset()  # if any, no other tool may be called
    stored_context: bool = False  # it refers to turns or a prompt on the server
    may_shorten: bool = False  # it lets the server leave out a part of the prompt
    may_echo: bool = False  # the answer may begin with the prompt
    raw_reasoning: bool = False  # it asks for tagged reasoning inside the text

    @property
    def prompt_text(self) -> str:
        """The text of every message."""
        return "\n".join(message.text for message in self.messages)

    @property
    def format_kind(self) -> str:
        if self.format and self.format.kind:
            return self.format.kind
        return "text"

    @property
    def roles(self) -> list[str]:
        return [message.role for message in self.messages]

    @property
    def call_ids(self) -> set[str]:
        """The ids of the tool calls in the history."""
        ids = {call.id for message in self.messages for call in message.calls}
        ids.update(message.call_id for message in self.messages)
        return ids - {""}

    @property
    def functions(self) -> dict[str, Tool]:
        """The offered functions by name. One in a namespace is also under `namespace.name`."""
        offered: dict[str, Tool] = {}
        for tool in self.tools:
            if tool.kind != "function":
                continue
            if tool.namespace:
                offered[f"{tool.namespace}.{tool.name}"] = tool
                offered.setdefault(tool.name, tool)
            else:
                offered[tool.name] = tool
        return offered

    @property
    def tool_names(self) -> set[str]:
        return {tool.name for tool in self.tools} - {""}

    @property
    def forbidden_tools(self) -> set[str]:
        """The offered tools that `allowed_tools` leaves out."""
        if not self.allowed_tools:
            return set()
        return self.tool_names - self.allowed_tools

    @property
    def must_call(self) -> bool:
        return bool(self.tools) and (self.tool_choice == "required" or bool(self.forced_tool))


UNKNOWN = Ask(known=False)


def user(text: str) -> tuple[Message, ...]:
    """A conversation of one prompt."""
    return (Message("user", text),)

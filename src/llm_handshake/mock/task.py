"""What a request asks of the model, in a form that is the same for every dialect.

Each dialect's module reads its request into a Task. Faults about meaning edit the Task, so they
need not know how a dialect spells it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from .fields import invalid, items, one_of, optional, required
from .messages import Json


@dataclass
class Message:
    role: str  # a tool's result has the role "tool"
    texts: list[str] = field(default_factory=list)  # one for each part
    media: list[str] = field(default_factory=list)  # the kind of each other part, such as "image"
    calls: list[tuple[str, str]] = field(default_factory=list)  # name and arguments

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


class Tool(NamedTuple):
    name: str
    schema: Json
    strict: bool
    definition: Json  # as it was sent, which is what the prompt's tokens count
    namespace: str = ""


@dataclass
class Task:
    messages: list[Message]
    recalled: list[Message] = field(default_factory=list)  # earlier turns that the server stored
    instructions: str = ""  # guidance that is not a message
    limit: int | None = None
    other_limit: int | None = None  # where a dialect has a second member for the token limit
    stops: list[str] = field(default_factory=list)
    format: str = "text"  # or "json_object", or "json_schema"
    schema: Json = field(default_factory=dict)
    tools: list[Tool] = field(default_factory=list)
    other_tools: list[Json] = field(default_factory=list)  # custom, hosted and namespace tools
    tool_choice: str | None = None  # "auto", "none", "required" or "named"; None if not stated
    named_tool: str | None = None
    parallel: bool = True

    @property
    def conversation(self) -> list[Message]:
        return self.recalled + self.messages

    @property
    def prompt(self) -> str:
        """The text of the last user message."""
        for message in reversed(self.conversation):
            if message.role == "user":
                return message.text
        return ""

    @property
    def lowest_limit(self) -> int | None:
        limits = [limit for limit in (self.limit, self.other_limit) if limit is not None]
        return min(limits, default=None)

    @property
    def callable_tools(self) -> dict[str, Tool]:
        """The functions by name, with those in a namespace. A plain function wins."""
        in_namespaces = [
            read_tool(member, member)._replace(namespace=holder["name"])
            for holder in self.other_tools
            for member in items(holder, "tools")
            if member["type"] == "function"
        ]
        return {tool.name: tool for tool in (*in_namespaces, *self.tools)}

    def messages_of(self, *roles: str) -> list[Message]:
        return [message for message in self.messages if message.role in roles]

    def choose_tool(self, choice: str | None, name: str | None = None) -> None:
        self.tool_choice = choice
        self.named_tool = name


def read_tool(function: Json, definition: Json) -> Tool:
    """A function as both of OpenAI's dialects describe it."""
    name = required(function, "name", str)
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise invalid("tools", "function names of up to 64 letters, digits, _ and -")
    schema = optional(function, "parameters", dict, default={})
    return Tool(name, schema, bool(function.get("strict")), definition)


def read_tool_choice(task: Task, body: Json, named: Json | None) -> None:
    """Reads the choice among the task's tools. `named` is the object that names one, if any."""
    names = [tool.name for tool in task.tools]
    if named is not None:
        task.choose_tool("named", required(named, "name", str))
    elif body.get("tool_choice") is not None:
        task.choose_tool(one_of(body, "tool_choice", ("none", "auto", "required")))
    names_another = task.tool_choice == "named" and task.named_tool not in names
    if names_another or (task.tool_choice == "required" and not names):
        raise invalid("tool_choice", "a choice among the functions in 'tools'")
    task.parallel = optional(body, "parallel_tool_calls", bool, default=True)

"""The parts of a request that Chat Completions and Responses spell nearly alike.

Chat nests a tool's name and schema in a member named after its type, and Responses does not.
Servers accept either form in either API, so both are read. Each dialect nests what it writes.
"""

from __future__ import annotations

from typing import Any

from ..report.model import Json
from ..wire.ask import Ask, OutputFormat, Tool
from ..wire.jsontext import as_count, as_object, as_objects, as_text

# Members of Chat Completions that the other dialects do not take.
ONLY_IN_CHAT = ("frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "seed", "stop")


def write_tool_members(ask: Ask, tools: list[Json], named_choice: Json) -> Json:
    """`named_choice` is the dialect's `tool_choice` for the ask's forced tool, if it has one."""
    members: Json = {}
    if tools:
        members["tools"] = tools
    if ask.forced_tool:
        members["tool_choice"] = named_choice
    elif ask.tool_choice:
        members["tool_choice"] = ask.tool_choice
    if not ask.parallel_calls:
        members["parallel_tool_calls"] = False
    return members


def write_named_schema(wanted: OutputFormat) -> Json:
    return {"name": wanted.name, "strict": wanted.strict, "schema": wanted.schema}


def read_common(body: Json, limit_members: tuple[str, ...]) -> Ask:
    """The first of `limit_members` that holds a number is the limit."""
    ask = Ask(
        known=bool(body),
        model=as_text(body.get("model")),
        tools=read_tools(body),
        parallel_calls=body.get("parallel_tool_calls") is not False,
        stream=body.get("stream") is True,
        raw_reasoning=body.get("reasoning_format") == "raw",  # Groq's
    )
    for member in limit_members:
        if as_count(body.get(member)) is not None:
            ask = ask._replace(limit=body[member], limit_member=member)
            break
    return _with_tool_choice(ask, body.get("tool_choice"))


def read_tools(holder: Json) -> tuple[Tool, ...]:
    """The tools of a request or an item. A namespace gives its members."""
    tools: list[Tool] = []
    for entry in as_objects(holder.get("tools")):
        if entry.get("type") == "namespace":
            namespace = as_text(entry.get("name"))
            members = map(_read_tool, as_objects(entry.get("tools")))
            tools += [member._replace(namespace=namespace) for member in members]
        else:
            tools.append(_read_tool(entry))
    return tuple(tools)


def read_content(content: Any) -> str | tuple[str, ...] | None:
    """A part that is not text, such as an image, becomes an empty string."""
    if isinstance(content, list):
        return tuple(as_text(part.get("text")) for part in as_objects(content))
    if isinstance(content, str):
        return content
    return None


def read_format(given: Any) -> OutputFormat | None:
    outer = as_object(given)
    if not outer:
        return None
    flat = as_object(outer.get("json_schema")) | outer
    return OutputFormat(
        kind=as_text(flat.get("type")),
        name=as_text(flat.get("name")),
        schema=as_object(flat.get("schema")),
        strict=flat.get("strict") is True,
    )


def _read_tool(entry: Json) -> Tool:
    kind = as_text(entry.get("type")) or "function"
    definition = as_object(entry.get(kind, entry))
    name = as_text(definition.get("name"))
    description = as_text(definition.get("description"))
    if kind == "function":
        schema = as_object(definition.get("parameters"))
        return Tool(name, description, schema, strict=definition.get("strict") is True)
    if kind == "custom":
        return Tool(name, description, kind="custom")
    return Tool("", kind="hosted")


def _with_tool_choice(ask: Ask, choice: Any) -> Ask:
    if not isinstance(choice, dict):
        return ask._replace(tool_choice=as_text(choice))
    if choice.get("type") != "allowed_tools":
        return ask._replace(forced_tool=_read_tool(choice).name)
    definition = as_object(choice.get("allowed_tools", choice))
    ask = ask._replace(tool_choice=as_text(definition.get("mode")))
    allowed = as_objects(definition.get("tools"))
    if any(entry.get("type") == "namespace" for entry in allowed):
        return ask  # its members are not listed, so no call can be ruled out
    return ask._replace(allowed_tools=frozenset(_read_tool(entry).name for entry in allowed))

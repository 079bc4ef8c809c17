"""From the body of a Messages request, which may hold anything, to an Ask."""

from __future__ import annotations

from typing import Any

from ...report.model import Json
from ...wire.ask import Ask, Message, OutputFormat, Tool, ToolCall
from ...wire.jsontext import as_count, as_object, as_objects, as_text, dumps

_CHOICES = {"auto": "auto", "any": "required", "none": "none"}


def read_ask(body: Json) -> Ask:
    choice = as_object(body.get("tool_choice"))
    return Ask(
        known=bool(body),
        messages=_messages(body),
        model=as_text(body.get("model")),
        limit=as_count(body.get("max_tokens")),
        limit_member="max_tokens",
        tools=tuple(map(_tool, as_objects(body.get("tools")))),
        tool_choice=_CHOICES.get(as_text(choice.get("type")), ""),
        forced_tool=as_text(choice.get("name")),
        parallel_calls=choice.get("disable_parallel_tool_use") is not True,
        format=_format(body),
        stops=_stops(body.get("stop_sequences")),
        stream=body.get("stream") is True,
        may_shorten=_may_shorten(body),
    )


def thinking_type(ask: Ask) -> str:
    """Such as "adaptive" or "disabled". Empty if the request does not say."""
    return as_text(as_object(ask.members.get("thinking")).get("type"))


def _messages(body: Json) -> tuple[Message, ...]:
    messages = []
    if body.get("system"):
        messages.append(Message("system", _content(body["system"])))
    for entry in as_objects(body.get("messages")):
        messages += _split(entry)
    return tuple(messages)


def _split(entry: Json) -> list[Message]:
    """Each tool result is a message of its own, before the rest of its turn."""
    blocks = as_objects(entry.get("content"))
    results = [_result(block) for block in blocks if block.get("type") == "tool_result"]
    calls = tuple(_call(block) for block in blocks if block.get("type") == "tool_use")
    content = _content(entry.get("content"))
    if results and content is None:
        return results
    return [*results, Message(as_text(entry.get("role")), content, calls)]


def _content(content: Any) -> str | tuple[str, ...] | None:
    if isinstance(content, str):
        return content
    texts = [block for block in as_objects(content) if block.get("type") == "text"]
    return tuple(as_text(block.get("text")) for block in texts) or None


def _result(block: Json) -> Message:
    call_id = as_text(block.get("tool_use_id"))
    return Message("tool", _content(block.get("content")), call_id=call_id)


def _call(block: Json) -> ToolCall:
    arguments = dumps(block.get("input")).decode()
    return ToolCall(as_text(block.get("id")), as_text(block.get("name")), arguments)


def _tool(entry: Json) -> Tool:
    name = as_text(entry.get("name"))
    if entry.get("type") not in (None, "custom"):
        return Tool(name, kind="hosted")  # Anthropic defines it, so the request has no schema
    description = as_text(entry.get("description"))
    schema = as_object(entry.get("input_schema"))
    return Tool(name, description, schema, strict=entry.get("strict") is True)


def _format(body: Json) -> OutputFormat | None:
    wanted = as_object(as_object(body.get("output_config")).get("format"))
    if not wanted:
        return None
    schema = as_object(wanted.get("schema"))
    return OutputFormat(as_text(wanted.get("type")), schema=schema, strict=True)


def _stops(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list):
        return ()
    return tuple(filter(as_text, given))


def _may_shorten(body: Json) -> bool:
    """The server ignores everything before a compaction block."""
    contents = (entry.get("content") for entry in as_objects(body.get("messages")))
    blocks = (block for content in contents for block in as_objects(content))
    is_compacted = any(block.get("type") == "compaction" for block in blocks)
    edits = as_objects(as_object(body.get("context_management")).get("edits"))
    # Clearing earlier thinking takes out none of the messages' text.
    others = [edit for edit in edits if not as_text(edit.get("type")).startswith("clear_thinking")]
    return is_compacted or bool(others)

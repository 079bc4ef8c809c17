"""From an Ask to the body of a Responses request."""

from __future__ import annotations

from ...report.model import Json
from ...wire.ask import Ask, Message, OutputFormat, Tool, ToolCall
from ...wire.jsontext import merged
from ..openai_request import ONLY_IN_CHAT, write_named_schema, write_tool_members

LEAST_LIMIT = 16  # the API refuses a lower max_output_tokens

# Members of Chat Completions that this API keeps inside another member.
_MOVED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}


def from_chat_members(members: Json) -> Json:
    left_out = (*_MOVED, *ONLY_IN_CHAT)
    result = {name: value for name, value in members.items() if name not in left_out}
    for name, (outer, inner) in _MOVED.items():
        if name in members:
            result = merged(result, {outer: {inner: members[name]}})
    return result


def write_body(ask: Ask) -> Json:
    body: Json = {
        "model": ask.model,
        "input": _input(ask),
        "max_output_tokens": max(ask.limit or 0, LEAST_LIMIT),
        "store": False,
    }
    body |= _tool_members(ask)
    if ask.format:
        body["text"] = {"format": _format(ask.format)}
    if ask.stream:
        body["stream"] = True
    return body | dict(ask.members)


def _input(ask: Ask) -> str | list[Json]:
    """A single prompt goes as a string, as most applications send it."""
    messages = ask.messages
    if len(messages) == 1 and not ask.lists_prompt:
        only = messages[0]
        if only.role == "user" and isinstance(only.content, str):
            return only.content
    return [item for message in messages for item in _items(message)]


def _items(message: Message) -> list[Json]:
    if message.verbatim:
        return list(message.verbatim)
    if message.call_id:
        return [_result(message)]
    calls = [_call(call) for call in message.calls]
    if calls and not message.content:
        return calls
    return [_message(message), *calls]


def _call(call: ToolCall) -> Json:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
    }


def _result(message: Message) -> Json:
    item: Json = {"type": "function_call_output", "call_id": message.call_id}
    if isinstance(message.content, tuple):
        return item | {"output": [{"type": "input_text", "text": text} for text in message.content]}
    return item | {"output": message.content}


def _message(message: Message) -> Json:
    if not isinstance(message.content, tuple):
        written = {"role": message.role, "content": message.content}
        if message.role == "assistant":
            # The type is optional, but llama-server refuses this role without it. That would
            # look like a refusal of whichever feature the probe tests.
            return {"type": "message", **written}
        return written
    # As coding agents replay it: without the members that only an output has.
    kind = "output_text" if message.role == "assistant" else "input_text"
    parts = [{"type": kind, "text": text} for text in message.content]
    return {"type": "message", "role": message.role, "content": parts}


def _tool_members(ask: Ask) -> Json:
    tools = [write_tool(tool) for tool in ask.tools]
    return write_tool_members(ask, tools, {"type": "function", "name": ask.forced_tool})


def write_tool(tool: Tool) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.schema,
        "strict": tool.strict,  # always sent, because this API defaults to true
    }


def _format(wanted: OutputFormat) -> Json:
    if wanted.kind != "json_schema":
        return {"type": wanted.kind}
    return {"type": wanted.kind, **write_named_schema(wanted)}

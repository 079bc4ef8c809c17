"""From an Ask to the body of a Chat Completions request."""

from __future__ import annotations

from ...report.model import Json
from ...wire.ask import Ask, Message, OutputFormat, Tool, ToolCall
from ..openai_request import write_named_schema, write_tool_members


def write_body(ask: Ask) -> Json:
    body: Json = {
        "model": ask.model,
        "messages": [write_message(message) for message in ask.messages],
        ask.limit_member: ask.limit,
    }
    body |= _tool_members(ask)
    if ask.format:
        body["response_format"] = _format(ask.format)
    if ask.stops:
        body["stop"] = list(ask.stops)
    if ask.choices > 1:
        body["n"] = ask.choices
    if ask.logprobs:
        body |= {"logprobs": True, "top_logprobs": ask.top_logprobs}
    if ask.stream:
        body["stream"] = True
    if ask.stream_usage:
        body["stream_options"] = {"include_usage": True}
    return body | dict(ask.members)


def write_message(message: Message) -> Json:
    if message.verbatim:
        return message.verbatim[0]
    written: Json = {"role": message.role}
    if message.call_id:
        written["tool_call_id"] = message.call_id
    written["content"] = message.content
    if isinstance(message.content, tuple):
        written["content"] = [{"type": "text", "text": text} for text in message.content]
    if message.calls:
        written["tool_calls"] = [_call(call) for call in message.calls]
    return written


def write_function(tool: Tool) -> Json:
    function: Json = {"name": tool.name}
    if tool.description:
        function["description"] = tool.description
    if tool.schema is not None:
        function["parameters"] = tool.schema
    if tool.strict:
        function["strict"] = True
    return function


def write_tool(tool: Tool) -> Json:
    return {"type": "function", "function": write_function(tool)}


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}


def _tool_members(ask: Ask) -> Json:
    tools = [write_tool(tool) for tool in ask.tools]
    named_choice = {"type": "function", "function": {"name": ask.forced_tool}}
    return write_tool_members(ask, tools, named_choice)


def _format(wanted: OutputFormat) -> Json:
    if wanted.kind != "json_schema":
        return {"type": wanted.kind}
    return {"type": wanted.kind, "json_schema": write_named_schema(wanted)}

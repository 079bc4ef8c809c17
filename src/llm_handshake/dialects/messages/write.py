"""From an Ask to the body of a Messages request."""

from __future__ import annotations

from itertools import groupby, takewhile

from ...report.model import Json
from ...wire.ask import Ask, Message, Tool, ToolCall
from ...wire.jsontext import loads_or_none, merged
from ..openai_request import ONLY_IN_CHAT

_CHOICE_TYPES = {"": "auto", "auto": "auto", "required": "any", "none": "none"}
_ONLY_IN_OPENAI = (*ONLY_IN_CHAT, "reasoning_effort", "verbosity", "user", "store")


def from_chat_members(members: Json) -> Json:
    result = {name: value for name, value in members.items() if name not in _ONLY_IN_OPENAI}
    effort = members.get("reasoning_effort")
    if effort == "none":
        return merged(result, {"thinking": {"type": "disabled"}})
    if effort:
        return merged(result, {"output_config": {"effort": effort}})
    return result


def write_body(ask: Ask) -> Json:
    body: Json = {"model": ask.model, "max_tokens": ask.limit}
    system = list(takewhile(lambda message: message.role == "system", ask.messages))
    if system:
        body["system"] = _system(system)
    body["messages"] = _messages(ask.messages[len(system) :])
    body |= _tool_members(ask)
    if ask.stops:
        body["stop_sequences"] = list(ask.stops)
    if ask.format:
        body["output_config"] = {"format": {"type": "json_schema", "schema": ask.format.schema}}
    if ask.stream:
        body["stream"] = True
    return body | dict(ask.members)


def _system(messages: list[Message]) -> str | list[Json]:
    if len(messages) == 1 and isinstance(messages[0].content, str):
        return messages[0].content
    return [block for message in messages for block in _text_blocks(message)]


def _messages(messages: tuple[Message, ...]) -> list[Json]:
    written: list[Json] = []
    for are_results, group in groupby(messages, key=lambda message: bool(message.call_id)):
        if are_results:  # all the results of a turn go in one message
            written.append({"role": "user", "content": [_result(result) for result in group]})
        else:
            written += map(_message, group)
    return [message for message in written if message["content"]]  # the API refuses empty ones


def _message(message: Message) -> Json:
    if message.verbatim:
        return {"role": message.role, "content": list(message.verbatim)}
    if isinstance(message.content, str) and not message.calls:
        return {"role": message.role, "content": message.content}
    blocks = _text_blocks(message) + [_call(call) for call in message.calls]
    return {"role": message.role, "content": blocks}


def _text_blocks(message: Message) -> list[Json]:
    texts = message.content if isinstance(message.content, tuple) else (message.content,)
    return [{"type": "text", "text": text} for text in texts if text]


def _call(call: ToolCall) -> Json:
    given = loads_or_none(call.arguments)
    if given is None:
        given = call.arguments  # a plan's placeholder
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": given}


def _result(message: Message) -> Json:
    return {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}


def _tool_members(ask: Ask) -> Json:
    members: Json = {}
    if ask.tools:
        members["tools"] = [write_tool(tool) for tool in ask.tools]
    if ask.forced_tool:
        members["tool_choice"] = {"type": "tool", "name": ask.forced_tool}
    elif ask.tool_choice or not ask.parallel_calls:
        members["tool_choice"] = {"type": _CHOICE_TYPES[ask.tool_choice]}
    if not ask.parallel_calls:
        members["tool_choice"]["disable_parallel_tool_use"] = True
    return members


def write_tool(tool: Tool) -> Json:
    written: Json = {
        "name": tool.name,
        "description": tool.description,
        "input_schema": tool.schema or {"type": "object"},  # the API has no tool without one
    }
    if tool.strict:
        written["strict"] = True
    return written

"""Checks a Messages request as strictly as Anthropic does, and turns it into a task."""

from __future__ import annotations

import re
from hashlib import sha256

from ..fields import integer, invalid, items, number, one_of, optional, required
from ..messages import Json, Request, refusal, to_json
from ..task import Message, Task, Tool

FIRST_VERSION = "2023-06-01"
LATEST_VERSION = "2026-10-21"
COUNTED_MEMBERS = (
    *("model", "messages", "system", "tools", "tool_choice", "thinking"),
    *("output_config", "cache_control", "context_management"),
)
_SAMPLING = ("temperature", "top_p", "top_k")
MEMBERS = (
    *COUNTED_MEMBERS,
    *_SAMPLING,
    *("max_tokens", "stop_sequences", "stream", "metadata", "service_tier"),
)
# Anthropic refuses every other member. The mock refuses only OpenAI's, and accepts a vendor's own.
_OPENAI_MEMBERS = (
    *("max_completion_tokens", "max_output_tokens", "stop", "stream_options", "response_format"),
    *("n", "seed", "user", "store", "logprobs", "frequency_penalty", "presence_penalty"),
    *("parallel_tool_calls", "reasoning", "reasoning_effort", "input", "instructions"),
)
_BLOCKS = {
    "system": ("text",),
    "user": ("text", "image", "document", "tool_result"),
    "assistant": ("text", "thinking", "redacted_thinking", "tool_use"),
    "tool": ("text", "image", "document", "tool_reference"),
}
_CHOICES = {"auto": "auto", "any": "required", "tool": "named", "none": "none"}
_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
_OWN_SIGNATURE = "mock-"


def signature_of(thinking: str) -> str:
    return _OWN_SIGNATURE + sha256(thinking.encode(errors="replace")).hexdigest()[:24]


def read_task(request: Request, allowed: tuple[str, ...]) -> Task:
    body = request.body
    _check_members(request, allowed)
    required(body, "messages", list)
    turns = items(body, "messages")
    if not turns:
        raise invalid("messages", "at least one message")
    task = Task(_system(body))
    for turn in turns:
        task.messages += _messages(turn)
    _check_results(turns)
    task.limit = integer(body, "max_tokens", 0)
    task.stops = [stop for stop in items(body, "stop_sequences", str) if stop]
    _read_format(task, body)
    _read_tools(task, body)
    _check_thinking(task, body)
    return task


def _check_members(request: Request, allowed: tuple[str, ...]) -> None:
    version = request.headers.get("anthropic-version")
    if version not in (FIRST_VERSION, LATEST_VERSION):
        raise refusal(f"anthropic-version: must be {FIRST_VERSION} or {LATEST_VERSION}")
    for name in request.body:
        is_misplaced = name not in allowed and name in (*MEMBERS, *_OPENAI_MEMBERS)
        if is_misplaced or (name in _SAMPLING and version == LATEST_VERSION):
            raise refusal(f"{name}: Extra inputs are not permitted")
    number(request.body, "temperature", 0, 1)
    number(request.body, "top_p", 0, 1)


def _blocks(holder: Json, name: str, role: str) -> list[Json]:
    content = optional(holder, name, str, list)
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    blocks = items(holder, name)
    for block in blocks:
        kind = one_of(block, "type", _BLOCKS[role])
        if kind == "text" and not required(block, "text", str):
            raise refusal("messages: text content blocks must be non-empty")
    return blocks


def _system(body: Json) -> list[Message]:
    return [Message("system", [block["text"]]) for block in _blocks(body, "system", "system")]


def _messages(turn: Json) -> list[Message]:
    """Each tool result is a message of its own, before the rest of its turn."""
    role = one_of(turn, "role", ("user", "assistant", "system"))
    blocks = _blocks(turn, "content", role)
    if not blocks:
        raise refusal("messages: all messages must have non-empty content")
    results = [block for block in blocks if block["type"] == "tool_result"]
    messages = [_message("tool", _blocks(result, "content", "tool")) for result in results]
    if blocks[: len(results)] != results:
        raise refusal("messages: tool_result blocks must come first in their message")
    if len(blocks) > len(results):
        messages.append(_message(role, blocks[len(results) :]))
    return messages


def _message(role: str, blocks: list[Json]) -> Message:
    message = Message(role)
    for block in blocks:
        if block["type"] == "text":
            message.texts.append(block["text"])
        elif block["type"] == "thinking":
            message.texts.append(_signed_thinking(block))
        elif block["type"] == "tool_use":
            arguments = to_json(required(block, "input", dict))
            message.calls.append((required(block, "name", str), arguments))
        elif block["type"] in ("image", "document"):
            source = required(block, "source", dict)
            if source.get("type") == "text":
                message.texts.append(required(source, "data", str))
            else:
                message.media.append(block["type"])
    return message


def _signed_thinking(block: Json) -> str:
    """A signature from another server cannot be checked, and is accepted."""
    thinking: str = required(block, "thinking", str)
    signature = required(block, "signature", str)
    if signature.startswith(_OWN_SIGNATURE) and signature != signature_of(thinking):
        raise refusal("messages: Invalid `signature` in `thinking` block")
    return thinking


def _check_results(turns: list[Json]) -> None:
    dialogue = [turn for turn in turns if turn["role"] != "system"]
    calls = [_ids(turn, "tool_use", "id") for turn in dialogue]
    results = [_ids(turn, "tool_result", "tool_use_id") for turn in dialogue]
    # Each turn's results must be for exactly the calls of the turn before it.
    if [set(), *calls] != [*results, set()]:
        raise refusal("messages: each `tool_use` needs its `tool_result` in the next message")


def _ids(turn: Json, block_type: str, member: str) -> set[str]:
    blocks = _blocks(turn, "content", turn["role"])
    ids = {required(block, member, str) for block in blocks if block["type"] == block_type}
    if not all(map(_NAME.fullmatch, ids)):
        raise invalid("messages", "tool ids of letters, digits, _ and -")
    return ids


def _read_format(task: Task, body: Json) -> None:
    wanted = optional(optional(body, "output_config", dict, default={}), "format", dict)
    if wanted is not None:
        task.format = one_of(wanted, "type", ("json_schema",))
        task.schema = required(wanted, "schema", dict)


def _read_tools(task: Task, body: Json) -> None:
    # A tool of another type is one that Anthropic defines. The mock never calls it.
    custom = [tool for tool in items(body, "tools") if tool.get("type") in (None, "custom")]
    task.tools = [_tool(definition) for definition in custom]
    choice = optional(body, "tool_choice", dict)
    if choice is None:
        return
    kind = _CHOICES[one_of(choice, "type", _CHOICES)]
    task.choose_tool(kind, required(choice, "name", str) if kind == "named" else None)
    task.parallel = not optional(choice, "disable_parallel_tool_use", bool)
    names = [tool.name for tool in task.tools]
    if (kind == "named" and task.named_tool not in names) or (kind == "required" and not names):
        raise invalid("tool_choice", "a choice among 'tools'")


def _tool(definition: Json) -> Tool:
    name = required(definition, "name", str)
    schema = required(definition, "input_schema", dict)
    if not _NAME.fullmatch(name) or schema.get("type") != "object":
        raise invalid("tools", "a name of letters, digits, _ and -, and an object's schema")
    return Tool(name, schema, bool(definition.get("strict")), definition)


def wants_thinking(body: Json) -> bool:
    thinking = optional(body, "thinking", dict, default={"type": "disabled"})
    return one_of(thinking, "type", ("enabled", "adaptive", "disabled")) != "disabled"


def _check_thinking(task: Task, body: Json) -> None:
    if not wants_thinking(body):
        return
    if body["thinking"]["type"] == "enabled":
        budget = required(body["thinking"], "budget_tokens", int)
        if budget < 1024 or (task.limit is not None and budget >= task.limit):
            raise refusal("thinking.budget_tokens: must be at least 1024, and below the limit")
    if body.get("temperature") not in (None, 1):
        raise refusal("`temperature` may only be set to 1 when thinking is enabled")
    if task.tool_choice in ("required", "named"):
        raise refusal("Thinking may not be enabled when tool_choice forces tool use.")

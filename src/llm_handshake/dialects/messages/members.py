"""The members of a message, of its blocks, and of each event that builds one."""

from __future__ import annotations

import re
from typing import Any

from ...findings.rule import Findings, Topic
from ...report.model import Json
from ...rules.shapes import COUNT, NAME, ByType, Limited, may, need
from ...rules.turn import answer, arguments, limits, stop, tools, usage
from ...wire.jsontext import as_text
from . import contract

TOPIC = Topic("Messages: members", order=1)

CONTENT_MISSING = TOPIC.rule(
    "messages_content_missing",
    "fail",
    "server",
    "A message has no array of content blocks.",
    why="Clients find no answer in it. Often the route passes on a chat completion as it is.",
    fix="Send content as an array of blocks, also when there is one block or none.",
    bad='"content": "Hello"',
    good='"content": [{"type": "text", "text": "Hello"}]',
    source=contract.REFERENCE,
    any_client=True,
    loses_content=True,
)
CUT_CONTENT_NULL = TOPIC.rule(
    "messages_cut_content_null",
    "warn",
    "server",
    "A message that the token limit ends before its first block has no array of blocks.",
    why="Code that loops over the blocks throws, and never sees that the limit was too low.",
    fix="Send an empty array.",
    workaround="Check stop_reason before you read the content.",
    bad='"content": null, "stop_reason": "max_tokens"',
    good='"content": [], "stop_reason": "max_tokens"',
    source=contract.REFERENCE,
    about="token-limit",
)
BLOCK_UNREADABLE = TOPIC.rule(
    "messages_block_unreadable",
    "fail",
    "server",
    "A content block or its delta lacks its type or its text.",
    why="Clients throw on it, or skip it and lose a part of the answer.",
    fix="Send the member at the path shown, under the name that Messages has for it.",
    bad='{"type": "output_text", "content": "Hello"}',
    good='{"type": "text", "text": "Hello"}',
    source=contract.REFERENCE,
    loses_content=True,
)
NOT_A_MESSAGE = TOPIC.rule(
    "messages_type_or_role",
    "fail",
    "server",
    'A message does not have the type "message" and the role "assistant".',
    why="Claude Code rejects such a stream, and a history built from such a message is refused.",
    fix="Send both members, in message_start too.",
    bad='{"id": "msg_1", "content": []}',
    good='{"id": "msg_1", "type": "message", "role": "assistant", "content": []}',
    source=contract.REFERENCE,
)
MEMBER_MISSING = TOPIC.rule(
    "messages_member_missing",
    "warn",
    "server",
    "A member that Anthropic always sends is missing.",
    why="Clients with typed models refuse the whole reply.",
    fix="Send the member at the path shown.",
    bad='{"type": "message", "content": [...]}',
    good='{"id": "msg_1", "model": "m", "type": "message", "content": [...]}',
    source=contract.REFERENCE,
)
STREAM_USAGE_MISSING = TOPIC.rule(
    "messages_stream_usage_missing",
    "fail",
    "server",
    "message_start or message_delta has no usage.",
    why="The Python SDK's stream helper and OpenCode throw, and lose the whole answer.",
    fix="Send usage in both events. In message_delta, output_tokens is enough.",
    bad='{"type": "message_delta", "delta": {...}}',
    good='{"type": "message_delta", "delta": {...}, "usage": {"output_tokens": 9}}',
    source=contract.STREAMING,
    hides=(usage.MISSING, usage.IMPLAUSIBLE),
)
TOOL_ID_CHARACTERS = TOPIC.rule(
    "messages_tool_id_characters",
    "warn",
    "server",
    "A tool_use id has characters other than letters, digits, _ and -.",
    why="Anthropic refuses a history with such an id, so the conversation cannot move there.",
    fix="Replace the other characters, and map the id back when its result comes.",
    bad='"id": "functions.get_time:0"',
    good='"id": "functions_get_time_0"',
    source=contract.REFERENCE,
)
STOP_REASON_MISSING = TOPIC.rule(
    "messages_stop_reason_missing",
    "fail",
    "server",
    "The message never says how it ended.",
    why="Agents cannot tell whether to run a tool. OpenCode retries at once, in an endless loop.",
    fix="Send stop_reason in the message, or in a stream's message_delta.",
    bad='"stop_reason": null',
    good='"stop_reason": "end_turn"',
    source=contract.REFERENCE,
    hides=(limits.LIMIT_UNPROVEN, stop.STOP_UNPROVEN, answer.EMPTY_REPLY),
)

# Types that a translator lets through from OpenAI's APIs. Any other new type is allowed.
_FOREIGN_BLOCKS = ("output_text", "function", "function_call", "tool_call", "reasoning")
_BLOCK_TYPE = Limited(
    (str,), "a block type of Messages", lambda name: bool(name) and name not in _FOREIGN_BLOCKS
)
_TOOL_ID = re.compile(r"[A-Za-z0-9_-]*")

_TEXT = need(str, BLOCK_UNREADABLE)
_BLOCKS: dict[str, Json] = {
    "text": {"text": _TEXT},
    "thinking": {"thinking": _TEXT, "signature": may(str)},
    "redacted_thinking": {"data": _TEXT},
    "tool_use": {
        "id": need(NAME, tools.ID_MISSING),
        "name": need(NAME, tools.NAME_MISSING),
        "input": need(dict, arguments.ARGUMENTS, missing=arguments.ARGUMENTS_EMPTY),
    },
}
_STARTED_CALL = {**_BLOCKS["tool_use"], "input": need(dict, missing=MEMBER_MISSING)}
_TYPED_BLOCK = need({"type": need(_BLOCK_TYPE, BLOCK_UNREADABLE)}, BLOCK_UNREADABLE)
_BLOCK = need(ByType(_BLOCKS))
_STARTED_BLOCK = need(ByType({**_BLOCKS, "tool_use": _STARTED_CALL}))

_CACHE_COUNTS = {"cache_creation_input_tokens": may(COUNT), "cache_read_input_tokens": may(COUNT)}
_USAGE = {
    "input_tokens": need(COUNT, missing=MEMBER_MISSING),
    "output_tokens": need(COUNT, missing=MEMBER_MISSING),
    **_CACHE_COUNTS,
}
_CLOSING_USAGE = {
    "input_tokens": may(COUNT),
    "output_tokens": need(COUNT, missing=STREAM_USAGE_MISSING),
    **_CACHE_COUNTS,
}
_ENDING = {"stop_reason": may(str), "stop_sequence": may(str)}
_MESSAGE = {
    "id": need(NAME, missing=MEMBER_MISSING),
    "type": need({"message"}, NOT_A_MESSAGE),
    "role": need({"assistant"}, NOT_A_MESSAGE),
    "model": need(str, missing=MEMBER_MISSING),
    "content": need(list, CONTENT_MISSING),
    "usage": may(_USAGE),
    **_ENDING,
}
MESSAGE = need(_MESSAGE)

_STARTED_MESSAGE = {**_MESSAGE, "usage": need(_USAGE, missing=STREAM_USAGE_MISSING)}
MESSAGE_START = need({"message": need(_STARTED_MESSAGE, CONTENT_MISSING)})
MESSAGE_DELTA = need(
    {
        "delta": need(_ENDING, STOP_REASON_MISSING),
        "usage": need(_CLOSING_USAGE, missing=STREAM_USAGE_MISSING),
    }
)


def check_block(block: Any, path: str, event: int | None = None) -> Findings:
    """With an event, the block has only started, and its input is still to come."""
    untyped = list(_TYPED_BLOCK.check(block, path, event))
    if untyped:
        yield from untyped
        return
    shape = _BLOCK if event is None else _STARTED_BLOCK
    yield from shape.check(block, path, event)
    if block["type"] == "tool_use" and not _TOOL_ID.fullmatch(as_text(block.get("id"))):
        expected = "letters, digits, _ and -"
        yield TOOL_ID_CHARACTERS.at(f"{path}.id", expected, "other characters", event)

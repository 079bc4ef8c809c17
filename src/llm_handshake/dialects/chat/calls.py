"""A tool call's members, the same in a message and in a stream's deltas."""

from __future__ import annotations

from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...rules.shapes import may, need
from ...rules.turn.arguments import ARGUMENTS_TYPE
from ...rules.turn.tools import FINISH, ID_MISSING, NAME_MISSING
from ...wire.reply import Reply
from .choices import Choice, JoinedCall, choices_of

TOPIC = Topic("Chat: tool calls", needs_content=True, order=3)

_SOURCE = openapi("ChatCompletionMessageToolCall")

TYPE_MISSING = TOPIC.rule(
    "tool_type_missing",
    "fail",
    "server",
    'A tool call does not have the type "function".',
    why="Stream helpers throw, and SDKs that send the call back as it came are refused "
    "on the second turn.",
    fix='Send "type": "function"; in a stream, in the first delta of each call.',
    bad='{"id": "call_a1", "function": {...}}',
    good='{"id": "call_a1", "type": "function", "function": {...}}',
    source=_SOURCE,
)

# An absent or empty id, name or arguments is judged on the joined call.
CALL_MEMBERS = {
    "id": may(str, ID_MISSING),
    "type": may({"function", "custom"}, TYPE_MISSING),
    "custom": may({"name": may(str, NAME_MISSING), "input": may(str, ARGUMENTS_TYPE)}),
    "function": may(
        {"name": may(str, NAME_MISSING), "arguments": may(str, ARGUMENTS_TYPE)}, NAME_MISSING
    ),
}
CALL = need(CALL_MEMBERS)


def check(reply: Reply) -> Findings:
    if reply.exchange.hung_up:
        return
    for choice in choices_of(reply):
        if choice.calls and choice.ending_word == "function_call":
            yield FINISH.at(
                choice.paths.ending, '"tool_calls"', '"function_call"', choice.ending_event
            )
        for call in choice.joined_calls:
            yield from _check_members(choice, call)


def _check_members(choice: Choice, call: JoinedCall) -> Findings:
    event = call.first_event
    call_id = call.first_fragment.get("id")
    if not call_id:
        yield ID_MISSING.at(call.paths.id, "a non-empty string", keyword(call_id), event)
    kind = call.first_fragment.get("type")
    if kind is None:
        yield TYPE_MISSING.at(f"{call.path}.type", f'"{call.kind}"', "none", event)
    elif kind in ("function", "custom") and kind != call.kind:
        yield TYPE_MISSING.at(f"{call.path}.type", f'"{call.kind}"', keyword(kind), event)
    if not call.name and not choice.may_have_cut(call):
        yield NAME_MISSING.at(f"{call.path}.{call.kind}.name", "the function's name", "none", event)

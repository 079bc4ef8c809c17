"""A tool call as a whole: its id, its name, its arguments and how its turn ends."""

from __future__ import annotations

from collections.abc import Iterable

from ..common.words import counted
from ..report.model import Json
from ..wire import asked
from ..wire.chat import Call, Choice
from ..wire.jsontext import JsonError, as_text, loads
from ..wire.reply import Reply
from ..wire.schema import misfit
from .rule import Findings, Rule, keyword, kind_of, openapi, rule
from .shapes import may, need
from .structured import TRUNCATED
from .text import check_constant

_SOURCE = openapi("ChatCompletionMessageToolCall")

ID_MISSING = rule(
    "tool_id_missing",
    "fail",
    "server",
    "A tool call has no id.",
    why="Its result cannot be sent back, because a tool message must name the call it answers.",
    fix="Give each call a unique, non-empty id; in a stream, in its first delta.",
    bad='"id": ""',
    good='"id": "call_a1"',
    source=_SOURCE,
)
ID_REPEATED = rule(
    "tool_id_repeated",
    "fail",
    "server",
    "Two tool calls of one turn have the same id.",
    why="Their results cannot be told apart, and clients that key on the id drop one.",
    fix="Give each call its own id.",
    bad='"call_0" and "call_0"',
    good='"call_0" and "call_1"',
    source=_SOURCE,
)
TYPE_MISSING = rule(
    "tool_type_missing",
    "fail",
    "server",
    'A tool call does not have the type "function".',
    why="Stream helpers throw, and SDKs that send the call back as it came are refused on the second turn.",
    fix='Send "type": "function"; in a stream, in the first delta of each call.',
    bad='{"id": "call_a1", "function": {...}}',
    good='{"id": "call_a1", "type": "function", "function": {...}}',
    source=_SOURCE,
)
NAME_MISSING = rule(
    "tool_name_missing",
    "fail",
    "server",
    "A tool call names no function.",
    why="The application cannot tell what to run.",
    fix="Send the function's name; in a stream, in the first delta of each call.",
    bad='"function": {"arguments": "{}"}',
    good='"function": {"name": "get_time", "arguments": "{}"}',
    source=_SOURCE,
    hides=("tool_arguments", "tool_arguments_empty", "tool_choice_ignored", "tool_choice_unproven"),
)
ARGUMENTS = rule(
    "tool_arguments",
    "fail",
    "server",
    "A finished tool call's arguments are not a JSON object.",
    why="The application cannot run the tool. The call was reported as complete, so the token limit is not the cause.",
    fix="Check the tool parser: the argument fragments, joined, must be exactly one JSON object.",
    bad='"arguments": "{\\"n\\": 7"',
    good='"arguments": "{\\"n\\": 7}"',
    source=_SOURCE,
)
ARGUMENTS_TYPE = rule(
    "tool_arguments_not_string",
    "fail",
    "server",
    "A tool call's arguments are not a string.",
    why="Clients parse the member as JSON text and throw.",
    fix="Serialise the arguments, and send the resulting string.",
    bad='"arguments": {"n": 7}',
    good='"arguments": "{\\"n\\": 7}"',
    source=_SOURCE,
)
ARGUMENTS_EMPTY = rule(
    "tool_arguments_empty",
    "fail",
    "server",
    "A tool call's arguments are empty, null or never sent.",
    why="The empty string is not JSON, so clients throw or drop the call.",
    fix='Send "{}" when a function takes no arguments.',
    bad='"arguments": ""',
    good='"arguments": "{}"',
    source=_SOURCE,
)
ARGUMENTS_MISMATCH = rule(
    "tool_arguments_mismatch",
    "warn",
    "model",
    "A tool call's arguments parse, but do not fit the tool's schema.",
    why="Without strict, the model chooses the arguments, so this does not show a fault of the server.",
    fix="Run again. If a capable model always does this, look for a parser that changes types or text.",
    bad='{"n": "7"} for an integer',
    good='{"n": 7}',
    source=_SOURCE,
)
STRICT_IGNORED = rule(
    "tool_strict_ignored",
    "fail",
    "server",
    "A strict tool is accepted, and its schema is not enforced.",
    why="Applications skip validation for strict tools, and get arguments that they cannot use.",
    fix="Constrain decoding to the schema, or refuse strict with a 400.",
    bad='{"n": "seven"} for a strict integer',
    good='{"n": 7}',
    source=openapi("FunctionObject.strict"),
    any_client=True,
)
UNKNOWN_TOOL = rule(
    "tool_unknown",
    "warn",
    "model",
    "The call is to a function that was not offered.",
    why="A model can make up a name, so this does not show a fault of the server.",
    fix="Run again. If a capable model always does this, look for a gateway that renames tools.",
    bad='"name": "functions.get_time"',
    good='"name": "get_time"',
    source=_SOURCE,
)
NAME_ALTERED = rule(
    "tool_name_altered",
    "fail",
    "server",
    "The named function is called under an altered name.",
    why="The application has no tool of that name. The choice was forced, so the model is not the cause.",
    fix="Strip the prefix or control tokens that the model's format puts around the name.",
    bad='"name": "functions.get_time"',
    good='"name": "get_time"',
    source=_SOURCE,
    any_client=True,
    hides=("tool_choice_ignored", "tool_unknown", "tool_choice_unproven"),
)
FINISH = rule(
    "tool_finish_reason",
    "fail",
    "server",
    'A turn with tool calls does not end with "tool_calls".',
    why="Agent loops run tools only on tool_calls, so they end or hang. A named function's call may end with stop.",
    fix='Send "finish_reason": "tool_calls" when the turn has calls.',
    bad='"tool_calls": [...], "finish_reason": "stop"',
    good='"tool_calls": [...], "finish_reason": "tool_calls"',
    source=openapi("CreateChatCompletionResponse.finish_reason"),
)
CALLS_LOST = rule(
    "tool_calls_lost",
    "fail",
    "server",
    "The turn ends as a tool call, and has no tool_calls.",
    why="Agent loops find nothing to run, and crash or ask again forever.",
    fix="Look for a gateway that rebuilds replies from their text, or that answers with the old function_call.",
    bad='"finish_reason": "tool_calls" alone',
    good='"tool_calls": [...], "finish_reason": "tool_calls"',
    source=_SOURCE,
    any_client=True,
    hides=(
        "tool_choice_ignored",
        "no_tool_call",
        "parallel_unproven",
        "tool_choice_unproven",
        "empty_reply",
    ),
)

# Absent and empty ids, names and arguments are judged on the joined call, the same for both forms.
CALL_MEMBERS = {
    "id": may(str, ID_MISSING),
    "type": may({"function"}, TYPE_MISSING),
    "function": may(
        {"name": may(str, NAME_MISSING), "arguments": may(str, ARGUMENTS_TYPE)}, NAME_MISSING
    ),
}
CALL = need(CALL_MEMBERS)


def check(reply: Reply) -> Findings:
    if reply.exchange.hung_up:
        return
    for choice in reply.choices:
        yield from _check_turn(reply, choice)
        for call in choice.calls:
            # With no finish_reason it may have been cut off, but that does not account for a wrong beginning.
            unsure = not choice.finish and call.arguments.lstrip()[:1] in ("", "{")
            cut = (choice.finish == "length" or unsure) and call is choice.calls[-1]
            yield from _check_call(reply.asked, call, cut)


def check_distinct(repeated: Rule, given: Iterable[object], path: str) -> Findings:
    ids = list(filter(as_text, given))
    if len(set(ids)) < len(ids):
        yield repeated.at(path, counted(len(ids), "id"), str(len(set(ids))))


def _check_turn(reply: Reply, choice: Choice) -> Findings:
    yield from check_distinct(
        ID_REPEATED, (call.id for call in choice.calls), f"{choice.message_path}.tool_calls[].id"
    )
    if (
        choice.calls
        and choice.finish == "stop"
        and reply.asked
        and not asked.forced_name(reply.asked)
    ):
        yield FINISH.at(
            f"{choice.path}.finish_reason", '"tool_calls"', '"stop"', choice.finishes[0][0]
        )
    elif choice.calls and choice.finish == "function_call":
        yield FINISH.at(
            f"{choice.path}.finish_reason", '"tool_calls"', '"function_call"', choice.finishes[0][0]
        )
    old_style = bool(choice.finish == "function_call" or choice.message.get("function_call"))
    if not choice.calls and (
        choice.finish == "tool_calls" or old_style and reply.asked.get("tools")
    ):
        seen = "function_call" if old_style else "none"
        yield CALLS_LOST.at(f"{choice.message_path}.tool_calls", "at least one call", seen)


def _check_call(request: Json, call: Call, cut: bool) -> Findings:
    first = call.fragments[0][1]
    if not first.get("id"):
        yield ID_MISSING.at(
            f"{call.path}.id", "a non-empty string", keyword(first.get("id")), call.event
        )
    if first.get("type") is None:
        yield TYPE_MISSING.at(f"{call.path}.type", '"function"', "none", call.event)
    if not call.name and not cut:
        yield NAME_MISSING.at(
            f"{call.path}.function.name", "the function's name", "none", call.event
        )
    if call.arguments_are_text:
        path, last = f"{call.path}.function", call.fragments[-1][0]
        yield from check_arguments(request, call.name, call.arguments, cut, path, last)


def check_arguments(
    request: Json, name: str, text: str, cut: bool, path: str, event: int | None = None
) -> Findings:
    """Judges a call's name and argument text, in any API. `cut` says that the token limit ended it."""
    where, offered = f"{path}.arguments", asked.functions(request)
    try:
        value = loads(text)
    except JsonError as error:
        broken = TRUNCATED if cut else ARGUMENTS_EMPTY if error.kind == "empty" else ARGUMENTS
        yield broken.at(where, "a JSON object", str(error), event)
        return
    if not isinstance(value, dict):
        yield ARGUMENTS.at(where, "a JSON object", kind_of(value), event)
    elif name not in offered:
        if (forced := asked.forced_name(request)) and forced in name:
            yield NAME_ALTERED.at(
                f"{path}.name", "the function's name", "that name with more around it", event
            )
        elif offered and name:
            yield UNKNOWN_TOOL.at(f"{path}.name", "an offered function", "another name", event)
    elif wrong := misfit(value, offered[name].get("parameters")):
        strict = offered[name].get("strict") is True
        garbled = list(check_constant(wrong, where, enforced=False))
        mismatch = STRICT_IGNORED if strict else ARGUMENTS_MISMATCH
        yield from garbled or [
            mismatch.at(where, f"{wrong.expected} at {wrong.path}", kind_of(wrong.value), event)
        ]

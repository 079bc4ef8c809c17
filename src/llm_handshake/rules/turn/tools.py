"""A tool call as a whole: its id, its name, its arguments and how its turn ends."""

from __future__ import annotations

from collections.abc import Iterable

from ...common.words import counted
from ...findings.describe import keyword, kind_of
from ...findings.rule import Findings, Rule, Topic, openapi
from ...report.model import Json
from ...wire import asked
from ...wire.arguments import is_encoded_twice, is_object_with_slip
from ...wire.chat import Call, Choice
from ...wire.jsontext import JsonError, as_object, as_text, loads
from ...wire.reply import Reply
from ...wire.schema import misfit
from ..errors.complaints import OUTPUT_DISCARDED
from ..shapes import may, need
from .structured import TRUNCATED
from .text import check_constant

TOPIC = Topic("Tools", needs_content=True)

_SOURCE = openapi("ChatCompletionMessageToolCall")
_STRIPPED_DELTAS = 4  # a healthy stream has up to three deltas that carry no output

ID_MISSING = TOPIC.rule(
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
ID_REPEATED = TOPIC.rule(
    "tool_id_repeated",
    "fail",
    "server",
    "Two tool calls of one turn have the same id.",
    why="Their results cannot be told apart, and clients that key on the id drop one.",
    fix="Give each call its own id.",
    bad='"call_0" and "call_0"',
    good='"call_0" and "call_1"',
    source=_SOURCE,
    hides=("tool_id_reused",),
)
ID_REUSED = TOPIC.rule(
    "tool_id_reused",
    "warn",
    "server",
    "A tool call has the same id as a call of another turn.",
    why="Clients that key on the id overwrite the earlier call or skip the new one, "
    "and some providers refuse a history in which an id repeats.",
    fix="Make a new, random id for each call. Until then, replace the ids in your client.",
    bad='"call_0" in every turn',
    good='"call_a1", then "call_x7"',
    source=_SOURCE,
)
TYPE_MISSING = TOPIC.rule(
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
NAME_MISSING = TOPIC.rule(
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
ARGUMENTS = TOPIC.rule(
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
ARGUMENTS_TYPE = TOPIC.rule(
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
ARGUMENTS_EMPTY = TOPIC.rule(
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
ARGUMENTS_MISMATCH = TOPIC.rule(
    "tool_arguments_mismatch",
    "warn",
    "model",
    "The model wrote arguments that do not fit the tool's schema.",
    why="Without strict, the model chooses the arguments, so this does not show a fault of the server.",
    fix="Validate the arguments, or make the tool strict. "
    "If a capable model always does this, look for a parser that changes types or text.",
    bad='{"n": "7"} for an integer',
    good='{"n": 7}',
    source=_SOURCE,
)
STRICT_IGNORED = TOPIC.rule(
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
UNKNOWN_TOOL = TOPIC.rule(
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
NAME_ALTERED = TOPIC.rule(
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
FINISH = TOPIC.rule(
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
CALLS_LOST = TOPIC.rule(
    "tool_calls_lost",
    "fail",
    "server",
    "The turn ends as a tool call, and has no tool_calls.",
    why="Agent loops find nothing to run, and crash or ask again forever. "
    "The reply shows that there was a call, or the request left the model no way to spoil it.",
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


def check_id_is_new(request: Json, given: Iterable[object], path: str) -> Findings:
    if not asked.call_ids(request).isdisjoint(map(as_text, given)):
        yield ID_REUSED.at(path, "a new id", "the id of a call in the request's history")


def check_ids_differ(replies: Iterable[Reply]) -> Findings:
    """Looks for one id in the replies to separate requests.

    Some servers number the calls of a conversation, which is sound. So a repeat counts only
    when the two histories hold different numbers of calls.
    """
    history_sizes: dict[str, int] = {}  # by call id
    for reply in replies:
        size = len(asked.call_ids(reply.asked))
        for call in reply.turn.calls if reply.turn else ():
            if call.id and history_sizes.setdefault(call.id, size) != size:
                seen = "the same id in separate replies"
                yield ID_REUSED.at(f"{call.path}.id", "a new id", seen, step=reply.step)
                return


def _check_turn(reply: Reply, choice: Choice) -> Findings:
    ids, id_path = [call.id for call in choice.calls], f"{choice.message_path}.tool_calls[].id"
    yield from check_distinct(ID_REPEATED, ids, id_path)
    if ids:
        yield from check_id_is_new(reply.asked, ids, id_path)
    else:
        yield from _check_missing_calls(reply.asked, choice)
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


def _check_missing_calls(request: Json, choice: Choice) -> Findings:
    path = f"{choice.message_path}.tool_calls"
    old_style = choice.finish == "function_call" or choice.message.get("function_call")
    if old_style and (request.get("tools") or choice.finish == "tool_calls"):
        yield CALLS_LOST.at(path, "at least one call", "function_call")
    elif choice.finish == "tool_calls":
        broken = CALLS_LOST if _server_had_a_call(request, choice) else OUTPUT_DISCARDED
        yield broken.at(path, "at least one call", "none")


def _server_had_a_call(request: Json, choice: Choice) -> bool:
    """A server that cannot parse what a weak model wrote may also end with no calls."""
    if choice.empty_deltas >= _STRIPPED_DELTAS:  # the chunks came, and their calls were taken out
        return True
    if not asked.must_call(request):
        return False
    functions = asked.functions(request).values()
    if functions and all(function.get("strict") is True for function in functions):
        return True
    # A named function needs no parser. An empty list shows that one ran and found nothing.
    return bool(asked.forced_name(request)) and choice.message.get("tool_calls") != []


def _check_call(request: Json, call: Call, cut: bool) -> Findings:
    first = call.fragments[0][1]
    if not first.get("id"):
        yield ID_MISSING.at(
            f"{call.path}.id", "a non-empty string", keyword(first.get("id")), call.event
        )
    kind = first.get("type")
    if kind is None:
        yield TYPE_MISSING.at(f"{call.path}.type", f'"{call.kind}"', "none", call.event)
    elif kind in ("function", "custom") and kind != call.kind:
        yield TYPE_MISSING.at(f"{call.path}.type", f'"{call.kind}"', keyword(kind), call.event)
    if not call.name and not cut:
        yield NAME_MISSING.at(
            f"{call.path}.{call.kind}.name", "the function's name", "none", call.event
        )
    if call.kind == "function" and call.arguments_are_text:
        path, last = f"{call.path}.function", call.fragments[-1][0]
        yield from check_arguments(request, call.name, call.arguments, cut, path, last)


def check_arguments(
    request: Json, name: str, text: str, cut: bool, path: str, event: int | None = None
) -> Findings:
    """Judges a call's name and argument text, in any API. `cut` says that the token limit ended it."""
    where = f"{path}.arguments"
    function = asked.functions(request).get(name)
    try:
        value = loads(text)
    except JsonError as error:
        broken = TRUNCATED if cut else _rule_for_unparsed(text, error, function or {})
        yield broken.at(where, "a JSON object", str(error), event)
        return
    if not isinstance(value, dict):
        broken = _rule_for_other_value(value, function or {})
        yield broken.at(where, "a JSON object", kind_of(value), event)
    elif function is None:
        yield from _check_name(request, name, f"{path}.name", event)
    elif wrong := misfit(value, function.get("parameters")):
        garbled = list(check_constant(wrong, where, enforced=False))
        mismatch = STRICT_IGNORED if function.get("strict") is True else ARGUMENTS_MISMATCH
        yield from garbled or [
            mismatch.at(where, f"{wrong.expected} at {wrong.path}", kind_of(wrong.value), event)
        ]


def _rule_for_unparsed(text: str, error: JsonError, function: Json) -> Rule:
    if error.kind == "empty":
        return ARGUMENTS_EMPTY
    if function.get("strict") is not True and is_object_with_slip(text):
        return ARGUMENTS_MISMATCH
    return ARGUMENTS


def _rule_for_other_value(value: object, function: Json) -> Rule:
    """Unless the tool is strict, a parser passes on any JSON value that the model wrote."""
    if function.get("strict") is True or is_encoded_twice(value):
        return ARGUMENTS
    if value is None and not as_object(function.get("parameters")).get("required"):
        return ARGUMENTS  # the model rightly gave no arguments, and the server wrote null for that
    return ARGUMENTS_MISMATCH


def _check_name(request: Json, name: str, path: str, event: int | None) -> Findings:
    """For a call whose name is not that of an offered function."""
    forced, offered = asked.forced_name(request), asked.tool_names(request)
    if not name or name in offered:
        return
    if forced and forced in name:
        yield NAME_ALTERED.at(path, "the function's name", "that name with more around it", event)
    elif offered and not asked.has_stored_context(request):
        yield UNKNOWN_TOOL.at(path, "an offered function", "another name", event)

"""How a streamed tool call is cut into deltas."""

from __future__ import annotations

from itertools import pairwise

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...rules.shapes import need
from ...rules.turn import arguments, limits, tool_choice, tools
from ...wire.jsontext import loads_or_none
from ...wire.reply import Reply
from .calls import CALL_MEMBERS, TYPE_MISSING
from .choices import Choice, JoinedCall, called_in, choices_of

TOPIC = Topic("Chat: streamed tool calls", order=4)

_SOURCE = openapi("ChatCompletionMessageToolCallChunk")

INDEX_MISSING = TOPIC.rule(
    "tool_index_missing",
    "fail",
    "server",
    "A streamed tool call has no index.",
    why="Clients join fragments by index; without it they throw, or merge separate calls.",
    fix="Send the call's position in every one of its deltas.",
    bad='{"id": "call_a1", "function": {...}}',
    good='{"index": 0, "id": "call_a1", "function": {...}}',
    source=_SOURCE,
)
INDEX_INVALID = TOPIC.rule(
    "tool_index_invalid",
    "fail",
    "server",
    "Streamed tool calls are not numbered 0, 1, 2 and so on.",
    why="Clients use the index as a position in a list, and crash or leave holes.",
    fix="Number the turn's calls from 0, whatever text came before them.",
    bad='"index": -1, or "index": 1 for the first call',
    good='"index": 0',
    source=_SOURCE,
    needs_content=True,
)
INDEX_SHARED = TOPIC.rule(
    "tool_index_shared",
    "fail",
    "server",
    "Different tool calls are streamed under one index.",
    why="Clients join their names and arguments into one call that cannot be parsed.",
    fix="Give each call of the turn its own index.",
    bad='two ids, both with "index": 0',
    good='"index": 0, then "index": 1',
    source=_SOURCE,
)
INDEX_CHANGES = TOPIC.rule(
    "tool_index_changes",
    "fail",
    "server",
    "One tool call's fragments come under different indexes.",
    why="Clients see several nameless calls, each with a part of the arguments.",
    fix="Keep one index for all the deltas of a call.",
    bad='"index" counts the deltas',
    good='"index" counts the calls',
    source=_SOURCE,
    hides=(
        tools.ID_MISSING,
        TYPE_MISSING,
        tools.NAME_MISSING,
        arguments.ARGUMENTS,
        arguments.ARGUMENTS_EMPTY,
        arguments.ARGUMENTS_MISMATCH,
        tool_choice.PARALLEL_IGNORED,
    ),
)
ID_CHANGES = TOPIC.rule(
    "tool_id_changes",
    "fail",
    "server",
    "One tool call has different ids in its deltas.",
    why="Clients start a new call for each id, "
    "or join the ids into one that the server does not know.",
    fix="Send the id once, in the call's first delta.",
    bad='"id": "a", then "id": "b"',
    good='"id": "a", then no id',
    source=_SOURCE,
)
ID_RESENT = TOPIC.rule(
    "tool_id_resent",
    "warn",
    "server",
    "A tool call's id is sent again in later deltas.",
    why="Clients that append every string member end up with the id repeated, and send that back.",
    fix="Send the id once, in the call's first delta.",
    bad='"id": "a" in every delta',
    good='"id": "a", then no id',
    source=_SOURCE,
)
TYPE_NULL = TOPIC.rule(
    "tool_type_null",
    "warn",
    "server",
    "Later deltas of a tool call have null as its type.",
    why="Null commonly stands for absent, "
    "but openai-python's stream helper keeps it and fails an assertion.",
    fix='Leave the type out of later deltas, or repeat "function".',
    bad='{"index": 0, "type": null, "function": {...}}',
    good='{"index": 0, "function": {...}}',
    source=_SOURCE,
)
BLANKED = TOPIC.rule(
    "tool_delta_blank",
    "warn",
    "server",
    "Later deltas of a tool call have an empty string as its id or name.",
    why="Clients that keep the latest value overwrite the real one, and lose the call.",
    fix="Leave the id and the name out of later deltas.",
    bad='{"index": 0, "id": "", "function": {"name": "", "arguments": "7}"}}',
    good='{"index": 0, "function": {"arguments": "7}"}}',
    source=_SOURCE,
)
NAME_REPEATED = TOPIC.rule(
    "tool_name_repeated",
    "fail",
    "server",
    "A function's whole name is sent again in later deltas.",
    why="Clients that append name fragments end up with get_timeget_time, and find no such tool.",
    fix="Send the name once, in the call's first delta.",
    bad='"name": "get_time" in every delta',
    good='"name": "get_time", then no name',
    source=_SOURCE,
)
NAME_LATE = TOPIC.rule(
    "tool_name_late",
    "warn",
    "server",
    "A tool call's first delta has no name.",
    why="Most SDKs accept it, but clients that open the call on its first delta throw, "
    "or leave it without a name.",
    fix="Hold the call back until its name is known.",
    bad='"name": "", then "name": "get_time"',
    good='"name": "get_time" in the first delta',
    source=_SOURCE,
    needs_content=True,
)
NAME_SPLIT = TOPIC.rule(
    "tool_name_split",
    "warn",
    "server",
    "A function's name comes in several fragments.",
    why="It is allowed, but clients that keep only the first or last fragment look for "
    "the wrong tool.",
    fix="Send the whole name in the call's first delta.",
    bad='"name": "get_", then "name": "time"',
    good='"name": "get_time"',
    source=_SOURCE,
)
ARGUMENTS_RESENT = TOPIC.rule(
    "tool_arguments_resent",
    "fail",
    "server",
    "Arguments that were already streamed are sent again.",
    why="Clients append every fragment, and the result is not JSON.",
    fix="Send only the new characters in each delta, the last one too.",
    bad='"{\\"n\\":", " 7}", "{\\"n\\": 7}"',
    good='"{\\"n\\":", " 7}"',
    source=_SOURCE,
    hides=(arguments.ARGUMENTS, limits.LIMIT_IGNORED),
)

FRAGMENT = need({"index": need(int, INDEX_MISSING), **CALL_MEMBERS})
_COMPARED = 6  # characters that must match, to show that the arguments start again


def check(reply: Reply) -> Findings:
    if not reply.streamed:
        return
    for choice in choices_of(reply):
        yield from _check_indexes(choice)
        for call in choice.joined_calls:
            yield from _check_id(call)
            yield from _check_type(call)
            yield from _check_name(call)
            yield from _check_blanks(call)
            if call.kind == "function" and _resends_arguments(call):
                expected, seen = "only new characters", "the arguments starting over"
                yield ARGUMENTS_RESENT.at(call.paths.arguments, expected, seen, call.last_event)


def _check_indexes(choice: Choice) -> Findings:
    calls = [call for call in choice.joined_calls if type(call.index) is int]
    used: set[int] = set()
    for position, call in enumerate(calls):
        path, event = f"{call.path}.index", call.first_event
        if call.index in used:
            yield INDEX_SHARED.at(path, str(position), keyword(call.index), event)
        elif position and not (call.names or call.ids):
            yield INDEX_CHANGES.at(path, "the index of the call it continues", "a new one", event)
        elif not 0 <= call.index < len(calls):
            yield INDEX_INVALID.at(path, str(position), keyword(call.index), event)
        used.add(call.index)


def _check_id(call: JoinedCall) -> Findings:
    distinct = len(set(call.ids))
    if distinct > 1:
        yield ID_CHANGES.at(call.paths.id, "one id", counted(distinct, "id"), call.last_event)
    elif len(call.ids) > 1:
        yield ID_RESENT.at(call.paths.id, "once", counted(len(call.ids), "time"), call.last_event)


def _check_type(call: JoinedCall) -> Findings:
    if not call.first_fragment.get("type"):
        return
    for event, _, _, kind in call.labels:
        if kind is None:
            yield TYPE_NULL.at(f"{call.path}.type", '"function", or no member', "null", event)
            return


def _check_name(call: JoinedCall) -> Findings:
    path, event = call.paths.name, call.first_event
    if call.names and not called_in(call.first_fragment).get("name"):
        yield NAME_LATE.at(path, "the name in the first delta", "in a later one", event)
    elif len(set(call.names)) > 1:
        seen = counted(len(call.names), "fragment")
        yield NAME_SPLIT.at(path, "the whole name at once", seen, event)
    elif len(call.names) > 1:
        yield NAME_REPEATED.at(path, "once", counted(len(call.names), "time"), call.last_event)


def _check_blanks(call: JoinedCall) -> Findings:
    """Reports the first delta that has an empty id or name after the real one."""
    # A call with neither began before the part of the stream that someone has saved.
    has_id = has_name = not (call.ids or call.names)
    for event, call_id, name, _ in call.labels:
        if has_id and call_id == "":
            yield BLANKED.at(f"{call.path}.id", "no member", "an empty string", event)
            return
        if has_name and name == "":
            path = f"{call.path}.{call.kind}.name"
            yield BLANKED.at(path, "no member", "an empty string", event)
            return
        has_id = has_id or bool(call_id)
        has_name = has_name or bool(name)


def _resends_arguments(call: JoinedCall) -> bool:
    """Whether arguments that do not parse start over at the beginning of a later delta."""
    pieces = call.pieces
    if len(pieces) < 2 or loads_or_none(call.arguments) is not None:
        return False
    if call.arguments == "{}{}":
        return True
    if len(pieces) > 2 and all(later.startswith(earlier) for earlier, later in pairwise(pieces)):
        return True  # each delta has all the arguments so far
    beginning = call.arguments[:_COMPARED]
    for position in range(1, len(pieces)):
        if pieces[position].startswith("{"):
            # No piece is empty, so these hold enough characters.
            following = "".join(pieces[position : position + _COMPARED])
            if following.startswith(beginning):
                return True
    return False

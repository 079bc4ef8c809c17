"""A tool call as a whole: its id, its name and how its turn ends."""

from __future__ import annotations

from collections.abc import Iterable

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Found, Rule, Topic, openapi
from ...wire.ask import Ask
from ...wire.jsontext import as_text
from ...wire.reply import Reply
from ...wire.turn import Ending, Turn, TurnCall
from ..errors.complaints import OUTPUT_DISCARDED
from . import arguments
from .text import has_template_token

TOPIC = Topic("Tools", needs_content=True, order=6)

_SOURCE = openapi("ChatCompletionMessageToolCall")
_NO_NAMESPACE = ("", "functions")  # the second is where plain functions are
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
ID_REUSED = TOPIC.rule(
    "tool_id_reused",
    "warn",
    "server",
    "A tool call has the same id as a call of another turn.",
    why="Clients that store calls by id overwrite the earlier call or skip the new one, "
    "and some providers refuse a history in which an id repeats.",
    fix="Make a new, random id for each call.",
    workaround="Give each call an id of your own.",
    bad='"call_0" in every turn',
    good='"call_a1", then "call_x7"',
    source=_SOURCE,
)
ID_REPEATED = TOPIC.rule(
    "tool_id_repeated",
    "fail",
    "server",
    "Two tool calls of one turn have the same id.",
    why="Their results cannot be told apart, and clients that store calls by id drop one.",
    fix="Give each call its own id.",
    bad='"call_0" and "call_0"',
    good='"call_0" and "call_1"',
    source=_SOURCE,
    hides=(ID_REUSED,),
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
    hides=(arguments.ARGUMENTS, arguments.ARGUMENTS_EMPTY),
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
    "A function is called under an altered name.",
    why="The application has no tool of that name. "
    "The choice was forced, or the name holds a control token, so the model is not the cause.",
    fix="Strip the prefix or control tokens that the model's format puts around the name.",
    bad='"name": "functions.get_time"',
    good='"name": "get_time"',
    source=_SOURCE,
    any_client=True,
)
NAMESPACE_LOST = TOPIC.rule(
    "tool_namespace_lost",
    "fail",
    "server",
    "A call to a function in a namespace does not say which namespace.",
    why="Codex finds an MCP tool by its namespace and its name, and refuses any other call.",
    fix="Send the function's own name as name, and the name of its namespace as namespace.",
    workaround="Offer each tool as a plain function.",
    bad='"name": "mcp__tracker__list_issues"',
    good='"namespace": "mcp__tracker", "name": "list_issues"',
    source="https://github.com/router-for-me/CLIProxyAPI/issues/4255",
    any_client=True,
)
FINISH = TOPIC.rule(
    "tool_finish_reason",
    "fail",
    "server",
    "A turn with tool calls has the ending of an ordinary answer.",
    why="Agent loops run tools only on tool_calls, so they end or hang. "
    "In chat, a named function's call may end with stop.",
    fix='When the turn has calls, end it with "tool_calls", or in Messages with "tool_use".',
    bad='"tool_calls": [...], "finish_reason": "stop"',
    good='"tool_calls": [...], "finish_reason": "tool_calls"',
    source=openapi("CreateChatCompletionResponse.finish_reason"),
)
CALLS_LOST = TOPIC.rule(
    "tool_calls_lost",
    "fail",
    "server",
    "The turn ends as a tool call, and has no call.",
    why="Agent loops find nothing to run, and crash or ask again forever. "
    "The reply shows that there was a call, or the request forced a valid one.",
    fix="Look for a gateway that rebuilds replies from their text, "
    "or that answers with the old function_call.",
    bad='"finish_reason": "tool_calls" alone',
    good='"tool_calls": [...], "finish_reason": "tool_calls"',
    source=_SOURCE,
    any_client=True,
)


def check(reply: Reply) -> Findings:
    if reply.exchange.hung_up:
        return
    for turn in reply.turns:
        ask = ask_during(reply.ask, turn)
        if not turn.calls:
            yield from _check_missing_calls(ask, turn)
            continue
        yield from _check_ids(ask, turn)
        yield from _check_ending(reply, turn)
        for call in turn.calls:
            if call.takes_json:
                yield from _check_call(ask, call, turn.may_have_cut(call))


def ask_during(ask: Ask, turn: Turn) -> Ask:
    """The request, with the tools that a tool search loaded during the turn."""
    if not ask.known:
        return ask
    return ask._replace(tools=ask.tools + turn.loaded_tools)


def check_distinct(repeated: Rule, given: Iterable[object], path: str) -> Findings:
    """Reports `repeated` if an id comes twice. Other rules judge empty and mistyped ids."""
    ids = list(filter(as_text, given))
    if len(set(ids)) < len(ids):
        yield repeated.at(path, counted(len(ids), "id"), str(len(set(ids))))


def check_ids_differ(replies: Iterable[Reply]) -> Findings:
    """Looks for one id in the replies to separate requests.

    Some servers number the calls of a conversation, which is allowed. So a repeat counts only
    when the two histories hold different numbers of calls.
    """
    history_sizes: dict[str, int] = {}  # by call id
    for reply in replies:
        if reply.turn is None:
            continue
        size = len(reply.ask.call_ids)
        for call in reply.turn.calls:
            if call.id and history_sizes.setdefault(call.id, size) != size:
                seen = "the same id in separate replies"
                yield ID_REUSED.at(call.paths.id, "a new id", seen, step=reply.step)
                return


def check_ids_are_new(reply: Reply) -> Findings:
    """Looks for an id that the request's own history already has."""
    earlier = reply.ask.call_ids
    for turn in reply.turns:
        for call in turn.calls:
            if call.id and call.id in earlier:
                yield ID_REUSED.at(call.paths.id, "a new id", "the id of a call in the request")
                return


def _check_ending(reply: Reply, turn: Turn) -> Findings:
    """For a turn with calls. In some APIs a forced call may end as an ordinary answer."""
    may_be_forced = not reply.ask.known or reply.ask.forced_tool
    if may_be_forced and not reply.api.forced_call_ends_as_call:
        return
    if turn.ending is Ending.FINISHED:
        expected = keyword(reply.api.ending_words[Ending.CALLS])
        yield FINISH.at(turn.paths.ending, expected, keyword(turn.ending_word), turn.ending_event)


def _check_ids(ask: Ask, turn: Turn) -> Findings:
    ids = [call.id for call in turn.calls]
    path = turn.paths.call_ids
    yield from check_distinct(ID_REPEATED, ids, path)
    if ask.call_ids.intersection(ids):
        yield ID_REUSED.at(path, "a new id", "the id of a call in the request's history")


def _check_missing_calls(ask: Ask, turn: Turn) -> Findings:
    path = turn.paths.calls
    expected = "at least one call"
    claims_calls = turn.ending is Ending.CALLS
    if turn.misplaced_call and (ask.tools or claims_calls):
        yield CALLS_LOST.at(path, expected, turn.misplaced_call)
    elif claims_calls and _server_had_a_call(ask, turn):
        yield CALLS_LOST.at(path, expected, "none")
    elif claims_calls:
        yield OUTPUT_DISCARDED.at(path, expected, "none")


def _server_had_a_call(ask: Ask, turn: Turn) -> bool:
    """A server that cannot parse what a weak model wrote may also end with no calls."""
    if turn.empty_deltas >= _STRIPPED_DELTAS:  # the chunks came, and their calls were taken out
        return True
    if not ask.must_call:
        return False
    functions = ask.functions.values()
    if functions and all(function.strict for function in functions):
        return True
    # A named function needs no parser. An empty list shows that one ran and found nothing.
    return bool(ask.forced_tool) and not turn.empty_call_list


def _check_call(ask: Ask, call: TurnCall, cut: bool) -> Findings:
    offered = ask.functions
    function = offered.get(f"{call.namespace}.{call.name}") or offered.get(call.name)
    value = arguments.parsed(call, function, cut)
    if isinstance(value, Found):
        yield value
    elif _lost_namespace(ask, call):
        expected = "a namespace beside the name"
        yield NAMESPACE_LOST.at(call.paths.name, expected, "none", call.last_event)
    elif function is None:
        yield from _check_name(ask, call)
    else:
        yield from arguments.check_fit(value, function, call)


def _lost_namespace(ask: Ask, call: TurnCall) -> bool:
    """The name may also be joined to the namespace, as a gateway showed it to the model."""
    if call.namespace or ask.stored_context:
        return False
    plain = {tool.name for tool in ask.tools if tool.namespace in _NO_NAMESPACE}
    if call.name in plain:
        return False
    return any(
        call.name.removeprefix(tool.namespace).lstrip("._") == tool.name.lstrip("._")
        for tool in ask.tools
        if tool.namespace not in _NO_NAMESPACE
    )


def _check_name(ask: Ask, call: TurnCall) -> Findings:
    """For a call whose name is not that of an offered function."""
    path = call.paths.name
    event = call.last_event
    offered = ask.tool_names
    if not call.name or call.name in offered:
        return
    if ask.forced_tool and ask.forced_tool in call.name:
        yield NAME_ALTERED.at(path, "the function's name", "that name with more around it", event)
    elif has_template_token(call.name) and any(name in call.name for name in offered):
        seen = "that name with a control token of the chat template"
        yield NAME_ALTERED.at(path, "the function's name", seen, event)
    elif offered and not ask.stored_context:  # stored turns may have offered more tools
        yield UNKNOWN_TOOL.at(path, "an offered function", "another name", event)

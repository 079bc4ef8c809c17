"""Whether the turn has the calls that the request demanded, allowed or forbade."""

from __future__ import annotations

import re

from ..common.words import counted
from ..report.model import Json
from ..wire import asked
from ..wire.jsontext import as_object, as_text, loads_or_none
from ..wire.reply import Reply
from ..wire.schema import misfit
from .rule import Findings, keyword, openapi, rule
from .structured import TRUNCATED

_SOURCE = openapi("ChatCompletionToolChoiceOption")
_UNPROVEN = (
    "no_tool_call",
    "parallel_unproven",
    "tool_choice_unproven",
    "truncation_unproven",
    "empty_reply",
)

IGNORED = rule(
    "tool_choice_ignored",
    "fail",
    "server",
    "tool_choice is accepted and not enforced.",
    why="Extraction and routing code counts on the call it demanded, and gets prose or another call.",
    fix="Enforce the choice, or refuse it with a 400. The tools-offered probe shows if tools reach the model at all.",
    bad='"tool_choice": "required" gets prose',
    good="a tool call",
    source=_SOURCE,
    any_client=True,
    hides=(*_UNPROVEN, "tool_unknown", "tool_arguments_mismatch"),
)
IN_CONTENT = rule(
    "tool_call_in_content",
    "fail",
    "server",
    "A tool call arrives as text in content.",
    why="Agents show the markup to the user and never run the tool.",
    fix="Turn on the server's tool parser for this model's format, for streams too.",
    bad='"content": "<tool_call>{...}</tool_call>"',
    good='"tool_calls": [...]',
    source=openapi("ChatCompletionResponseMessage.tool_calls"),
    any_client=True,
    hides=(
        *_UNPROVEN,
        "tool_choice_ignored",
        "tool_calls_lost",
        "response_format_ignored",
        "json_with_extra_text",
    ),
)
MARKUP_LEAK = rule(
    "tool_markup_leaked",
    "warn",
    "server",
    "Tool-call markup is left in the answer's text.",
    why="Users see raw markup. With tool_choice none it means that the model was left free to call a tool.",
    fix='Strip what the parser consumed. For "none", keep the model from starting a call, or leave the tools out.',
    bad='"tool_choice": "none" gets "<tool_call>{...}"',
    good="plain text",
    source=_SOURCE,
    hides=_UNPROVEN,
    any_client=True,
)
PARALLEL_IGNORED = rule(
    "parallel_calls_ignored",
    "fail",
    "server",
    "parallel_tool_calls: false is accepted and ignored.",
    why="Code that handles one call a turn drops the others, and its next request lacks their results.",
    fix="Stop after the first call, or refuse the parameter with a 400.",
    bad="two calls",
    good="one call",
    source=openapi("ParallelToolCalls"),
    any_client=True,
    hides=_UNPROVEN,
)
NO_CALL = rule(
    "no_tool_call",
    "warn",
    "model",
    "The model chose not to call the tool, so there is no call to judge.",
    why="With automatic choice that is the model's right, and small models often do it.",
    fix="Run again, or use a model that is trained for tools.",
    bad="an answer in words",
    good="a tool call",
    source=_SOURCE,
)
PARALLEL_UNPROVEN = rule(
    "parallel_unproven",
    "warn",
    "model",
    "The model did not make two calls in one turn, so that was not tested.",
    why="How many calls to make is the model's choice.",
    fix="Run again, or use a model that is trained for parallel calls.",
    bad="one call when asked for two",
    good="two calls",
    source=openapi("ParallelToolCalls"),
    hides=("no_tool_call",),
)
CHOICE_UNPROVEN = rule(
    "tool_choice_unproven",
    "warn",
    "model",
    "The reply fits the tool_choice, but may do so by chance.",
    why="The model did not call the tool when it was free to, or the server ignores another form of tool_choice.",
    fix="Run again, or use a model that is trained for tools.",
    bad="no call under auto or none",
    good="a call under auto, and none under none",
    source=_SOURCE,
)
SUPPRESSED = rule(
    "tools_with_schema_unproven",
    "warn",
    "model",
    "With a response format set, the tool was no longer called.",
    why="Some servers let the schema rule out every call; a model may also prefer to answer. One reply cannot tell.",
    fix="If a capable model never calls tools here, send tools and response_format in separate requests.",
    bad="JSON that fits the schema, and no call",
    good="a tool call",
    source="https://github.com/vllm-project/vllm/issues/39929",
    hides=("no_tool_call",),
)
TRUNCATION_UNPROVEN = rule(
    "truncation_unproven",
    "warn",
    "model",
    "The token limit did not land inside a tool call, so that was not tested.",
    why="The model wrote no call, or a shorter one than it was asked for.",
    fix="Run the probe again.",
    bad="an answer in words",
    good='half a call, and "finish_reason": "length"',
    source=_SOURCE,
)

_MARKER = re.compile(
    r"</?tool_call>|<\|?tool[_▁ ]?calls?[^>]{0,20}>|<｜tool▁call|\[TOOL_CALLS]|<\|python_tag\|>|<function[=_]|<invoke "
)
_TAGGED_JSON = re.compile(r"(?:<tool_call>|\[TOOL_CALLS]|<\|python_tag\|>)\s*([^<]{1,4000})")
_TAGGED_NAME = re.compile(
    r'(?:<function=|<invoke name="|\[TOOL_CALLS]|▁sep｜>|_begin\|>functions\.)([\w-]+)'
)


def check(reply: Reply) -> Findings:
    for choice in [] if reply.exchange.hung_up else reply.choices:
        if not choice.declined and (choice.calls or choice.text.strip() or choice.finish == "stop"):
            names = [call.name for call in choice.calls]
            finished = choice.finish not in ("length", "")
            yield from check_choice(reply.asked, names, choice.text, finished, choice.message_path)


def check_choice(
    request: Json, called: list[str], text: str, finished: bool, path: str
) -> Findings:
    """Judges one turn in any API: `called` has the names of its calls, and `finished` is false if it was cut."""
    choice, forced = request.get("tool_choice"), asked.forced_name(request)
    if not asked.functions(request):
        return
    if _is_written_call(request, text):
        broken = MARKUP_LEAK if choice == "none" or called else IN_CONTENT
        yield broken.at(f"{path}.content", "text without markup", "a whole call, as text")
    elif called and _MARKER.fullmatch(text.strip()):
        yield MARKUP_LEAK.at(f"{path}.content", "text without markup", "a leftover tag")
    if choice == "none" and called:
        yield IGNORED.at("tool_choice", 'no call for "none"', counted(len(called), "call"))
    elif forced and set(called) - {forced, ""} and finished:
        yield IGNORED.at("tool_choice", "a call to the named function", "a call to another")
    elif asked.must_call(request) and not called:
        demanded = "a call to the named function" if forced else 'a call for "required"'
        if finished:
            yield IGNORED.at("tool_choice", demanded, "a finished answer with no call")
        else:
            yield TRUNCATED.at(f"{path}.tool_calls", demanded, "text, up to the token limit")
    if request.get("parallel_tool_calls") is False and len(called) > 1:
        yield PARALLEL_IGNORED.at("parallel_tool_calls", "at most one call", str(len(called)))


def _is_written_call(request: Json, text: str) -> bool:
    """Whether the text holds a well-formed call to an offered tool. A botched one is the model's doing."""
    offered = asked.functions(request)
    candidates = _TAGGED_JSON.findall(text[:20_000])
    if asked.must_call(
        request
    ):  # the model could not have chosen to answer, so bare JSON counts too
        candidates.append(text)
        schema = offered.get(asked.forced_name(request), {}).get("parameters")
        if schema and isinstance(bare := loads_or_none(text), dict) and not misfit(bare, schema):
            return True
    for value in map(loads_or_none, candidates):
        call = as_object(value[0] if isinstance(value, list) and value else value)
        if as_text(call.get("name")) in offered and (call.keys() & {"arguments", "parameters"}):
            return True
    return any(name in offered for name in _TAGGED_NAME.findall(text[:20_000]))


def calls_in(reply: Reply) -> int:
    return len(reply.turn.calls) if reply.turn else 0


def check_called(reply: Reply) -> Findings:
    if (turn := reply.turn) and not turn.calls:
        yield NO_CALL.at(f"{turn.message_path}.tool_calls", "a call", "none")


def check_parallel(reply: Reply) -> Findings:
    if (turn := reply.turn) and len(turn.calls) < 2:
        yield PARALLEL_UNPROVEN.at(
            f"{turn.message_path}.tool_calls", "2 calls", str(len(turn.calls))
        )


def check_parallel_off(limited: Reply, free: Reply) -> Findings:
    """One call proves the parameter only if the same prompt, without it, gave two."""
    if limited.turn and (calls_in(limited) != 1 or calls_in(free) < 2):
        seen = f"{calls_in(free)} without it and {calls_in(limited)} with it"
        yield PARALLEL_UNPROVEN.at("parallel_tool_calls", "2 calls without it and 1 with it", seen)


def check_none(none: Reply, auto: Reply, named: Reply) -> Findings:
    """No call proves "none" only if the same prompt gave one under auto, on a server that heeds tool_choice."""
    other = named.turn
    heeded = other is None or [call.name for call in other.calls][:1] == [
        asked.forced_name(named.asked)
    ]
    if none.turn and not (calls_in(auto) and heeded):
        yield CHOICE_UNPROVEN.at(
            "tool_choice", 'a call under "auto" and none under "none"', "no such contrast"
        )


def check_with_schema(both: Reply, auto: Reply) -> Findings:
    yield from check_called(both)
    if both.turn and calls_in(auto) and not calls_in(both):
        yield SUPPRESSED.at("response_format", "a call, as without the format", "none")


def check_cut_call(reply: Reply) -> Findings:
    if (turn := reply.turn) and turn.finish != "length":
        yield TRUNCATION_UNPROVEN.at(f"{turn.path}.finish_reason", '"length"', keyword(turn.finish))

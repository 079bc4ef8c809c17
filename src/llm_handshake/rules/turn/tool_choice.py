"""Whether the turn has the calls that the request demanded, allowed or forbade."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...wire import asked
from ...wire.jsontext import as_object, as_text, loads_or_none
from ...wire.reply import Reply
from ...wire.schema import misfit
from .structured import TRUNCATED

TOPIC = Topic("Tool choice", needs_content=True)

_SOURCE = openapi("ChatCompletionToolChoiceOption")
_UNPROVEN = (
    "no_tool_call",
    "parallel_unproven",
    "tool_choice_unproven",
    "truncation_unproven",
    "empty_reply",
)

IGNORED = TOPIC.rule(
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
IN_CONTENT = TOPIC.rule(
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
        "output_discarded",
        "response_format_ignored",
        "json_with_extra_text",
    ),
)
IN_REASONING = TOPIC.rule(
    "tool_call_in_reasoning",
    "fail",
    "server",
    "A tool call is left as text in the reasoning, and the turn has no call.",
    why="The model wrote a well-formed call. Agents get nothing to run, and stop.",
    fix="Have the reasoning parser end the reasoning where a call starts. "
    "Until then, turn thinking off in requests with tools.",
    bad='"reasoning_content": "<tool_call>{...}</tool_call>"',
    good='"tool_calls": [...]',
    source=openapi("ChatCompletionResponseMessage.tool_calls"),
    any_client=True,
    hides=(*IN_CONTENT.hides, "tools_with_schema_unproven"),
)
MARKUP_LEAK = TOPIC.rule(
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
PARALLEL_IGNORED = TOPIC.rule(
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
NO_CALL = TOPIC.rule(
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
PARALLEL_UNPROVEN = TOPIC.rule(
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
CHOICE_UNPROVEN = TOPIC.rule(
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
SUPPRESSED = TOPIC.rule(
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
TRUNCATION_UNPROVEN = TOPIC.rule(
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
_SEARCHED = 20_000  # characters of a text that are searched for markup


class Answer(NamedTuple):
    """What one turn holds, in any API."""

    called: list[str]  # the names of the functions and custom tools that it calls
    text: str
    reasoning: str
    finished: bool  # false if it was cut off
    other_call: bool  # a call that is not in `called` may have met the tool_choice


def check(reply: Reply) -> Findings:
    if reply.exchange.hung_up:
        return
    for choice in reply.choices:
        ended = choice.finish in ("stop", "tool_calls")
        if choice.declined or not (choice.calls or choice.text.strip() or ended):
            continue
        # Chat does not show a hosted tool's calls. The tool rules judge calls that went missing.
        other_call = asked.has_hosted_tools(reply.asked) or choice.finish == "tool_calls"
        answer = Answer(
            called=[call.name for call in choice.calls],
            text=choice.text,
            reasoning=choice.reasoning,
            finished=choice.finish not in ("length", ""),
            other_call=other_call,
        )
        yield from check_choice(reply.asked, answer, choice.message_path)


def check_choice(request: Json, answer: Answer, path: str) -> Findings:
    if not asked.tools(request):
        return
    yield from _check_markup(request, answer, path)
    yield from _check_obeyed(request, answer, path)
    if request.get("parallel_tool_calls") is False and len(answer.called) > 1:
        seen = str(len(answer.called))
        yield PARALLEL_IGNORED.at("parallel_tool_calls", "at most one call", seen)


def _check_markup(request: Json, answer: Answer, path: str) -> Findings:
    wants_call = not answer.called and request.get("tool_choice") != "none"
    if _is_written_call(request, answer.text):
        broken = IN_CONTENT if wants_call else MARKUP_LEAK
        yield broken.at(f"{path}.content", "text without markup", "a whole call, as text")
    elif answer.called and _MARKER.fullmatch(answer.text.strip()):
        yield MARKUP_LEAK.at(f"{path}.content", "text without markup", "a leftover tag")
    elif wants_call and _is_call_in_reasoning(request, answer):
        yield IN_REASONING.at(path, "a tool call", "a whole call, as text in the reasoning")


def _is_call_in_reasoning(request: Json, answer: Answer) -> bool:
    # A model may draft a call while it thinks, go on thinking, and then answer in words.
    changed_its_mind = answer.text.strip() and not answer.reasoning.endswith(">")
    if changed_its_mind or not answer.finished:
        return False
    return _is_written_call(request, answer.reasoning[-_SEARCHED:])


def _check_obeyed(request: Json, answer: Answer, path: str) -> Findings:
    called, forced = answer.called, asked.forced_name(request)
    if request.get("tool_choice") == "none" and called:
        yield IGNORED.at("tool_choice", 'no call for "none"', counted(len(called), "call"))
    elif forced and set(called) - {forced, ""} and answer.finished:
        yield IGNORED.at("tool_choice", "a call to the named function", "a call to another")
    elif asked.forbidden_names(request).intersection(called):
        yield IGNORED.at("tool_choice", "a call to one of the allowed tools", "a call to another")
    elif asked.must_call(request) and not (called or answer.other_call):
        demanded = "a call to the named function" if forced else 'a call for "required"'
        if answer.finished:
            yield IGNORED.at("tool_choice", demanded, "a finished answer with no call")
        else:
            yield TRUNCATED.at(f"{path}.tool_calls", demanded, "text, up to the token limit")


def _is_written_call(request: Json, text: str) -> bool:
    """Whether the text holds a well-formed call to an offered tool. A botched one is the model's doing."""
    offered = asked.functions(request)
    candidates = _TAGGED_JSON.findall(text[:_SEARCHED])
    # When the model could not have chosen to answer, bare JSON counts too.
    if asked.must_call(request):
        candidates.append(text)
        schema = offered.get(asked.forced_name(request), {}).get("parameters")
        if schema and isinstance(bare := loads_or_none(text), dict) and not misfit(bare, schema):
            return True
    for value in map(loads_or_none, candidates):
        call = as_object(value[0] if isinstance(value, list) and value else value)
        if as_text(call.get("name")) in offered and (call.keys() & {"arguments", "parameters"}):
            return True
    return any(name in offered for name in _TAGGED_NAME.findall(text[:_SEARCHED]))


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

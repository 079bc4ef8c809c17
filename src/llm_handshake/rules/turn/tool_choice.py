"""Whether the turn has the calls that the request demanded, allowed or forbade."""

from __future__ import annotations

import re

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...wire.ask import Ask
from ...wire.jsontext import as_object, as_text, loads_or_none
from ...wire.reply import Reply
from ...wire.schema import misfit
from ...wire.turn import Ending, Turn
from ..errors import complaints
from . import structured, tools
from .structured import TRUNCATED
from .tools import ask_during

TOPIC = Topic("Tool choice", needs_content=True, order=7)

_SOURCE = openapi("ChatCompletionToolChoiceOption")

IGNORED = TOPIC.rule(
    "tool_choice_ignored",
    "fail",
    "server",
    "tool_choice is accepted and not enforced.",
    why="Extraction and routing code relies on the call that it required, "
    "and gets prose or another call.",
    fix="Enforce the choice, or refuse it with a 400. "
    "The tools-offered probe shows if tools reach the model at all.",
    workaround="As a stopgap, check the reply's calls and retry.",
    bad='"tool_choice": "required" gets prose',
    good="a tool call",
    source=_SOURCE,
    any_client=True,
    symptom_of=(tools.NAME_MISSING, tools.NAME_ALTERED, tools.CALLS_LOST),
)
_SYMPTOMS_OF_UNPARSED_CALL = (
    complaints.OUTPUT_DISCARDED,
    IGNORED,
    tools.CALLS_LOST,
    structured.IGNORED,
    structured.SURROUNDED,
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
    hides=_SYMPTOMS_OF_UNPARSED_CALL,
)
IN_REASONING = TOPIC.rule(
    "tool_call_in_reasoning",
    "fail",
    "server",
    "A tool call is left as text in the reasoning, and the turn has no call.",
    why="The model wrote a well-formed call. Agents get nothing to run, and stop.",
    fix="Have the reasoning parser end the reasoning where a call starts.",
    workaround="Turn thinking off in requests with tools.",
    bad='"reasoning_content": "<tool_call>{...}</tool_call>"',
    good='"tool_calls": [...]',
    source=openapi("ChatCompletionResponseMessage.tool_calls"),
    any_client=True,
    hides=_SYMPTOMS_OF_UNPARSED_CALL,
)
NO_CALL = TOPIC.rule(
    "no_tool_call",
    "warn",
    "model",
    "The model chose not to call the tool, so there is no call to judge.",
    why="With automatic choice the model may do that, and small models often do.",
    fix="Run again, or use a model that is trained for tools.",
    bad="an answer in words",
    good="a tool call",
    source=_SOURCE,
    symptom_of=(TRUNCATED,),
)
NEEDS_EXAMPLES = TOPIC.rule(
    "call_needs_examples",
    "note",
    "model",
    "The model calls a tool only after worked examples.",
    why="The server delivers calls, but an application that simply asks this model gets none.",
    fix="Use a model that is trained for tools.",
    bad="a call only when earlier turns show one",
    good="a call when the prompt asks for one",
    source=_SOURCE,
    symptom_of=(IN_CONTENT, IN_REASONING),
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
    hides=(NO_CALL,),
    symptom_of=(TRUNCATED,),
)
CHOICE_UNPROVEN = TOPIC.rule(
    "tool_choice_unproven",
    "warn",
    "model",
    "The reply fits the tool_choice, but may do so by chance.",
    why="The model did not call the tool when it was free to, "
    "or the server ignores another form of tool_choice.",
    fix="Run again, or use a model that is trained for tools.",
    bad="no call under auto or none",
    good="a call under auto, and none under none",
    source=_SOURCE,
)
TRUNCATION_UNPROVEN = TOPIC.rule(
    "truncation_unproven",
    "warn",
    "model",
    "The token limit was not reached inside a tool call, so that was not tested.",
    why="The model wrote no call, or a shorter one than it was asked for.",
    fix="Run the probe again.",
    bad="an answer in words",
    good='half a call, and "finish_reason": "length"',
    source=_SOURCE,
)
MARKUP_LEAK = TOPIC.rule(
    "tool_markup_leaked",
    "warn",
    "server",
    "Tool-call markup is left in the answer's text.",
    why="Users see raw markup. "
    "With tool_choice none it means that the model was left free to call a tool.",
    fix="Strip what the parser consumed. "
    'For "none", keep the model from starting a call, or leave the tools out.',
    bad='"tool_choice": "none" gets "<tool_call>{...}"',
    good="plain text",
    source=_SOURCE,
    any_client=True,
    hides=(NO_CALL, PARALLEL_UNPROVEN, CHOICE_UNPROVEN, TRUNCATION_UNPROVEN),
)
PARALLEL_IGNORED = TOPIC.rule(
    "parallel_calls_ignored",
    "fail",
    "server",
    "parallel_tool_calls: false is accepted and ignored.",
    why="Code that handles one call a turn drops the others, "
    "and its next request lacks their results.",
    fix="Stop after the first call, or refuse the parameter with a 400.",
    workaround="Run only the first call of a turn.",
    bad="two calls",
    good="one call",
    source=openapi("ParallelToolCalls"),
    any_client=True,
)
SUPPRESSED = TOPIC.rule(
    "tools_with_schema_unproven",
    "warn",
    "model",
    "With a response format set, the tool was no longer called.",
    why="Some servers let the schema prevent every call; a model may also prefer to answer. "
    "One reply does not show which.",
    fix="If a capable model never calls tools here, "
    "send tools and response_format in separate requests.",
    bad="JSON that fits the schema, and no call",
    good="a tool call",
    source="https://github.com/vllm-project/vllm/issues/39929",
    hides=(NO_CALL,),
    symptom_of=(TRUNCATED,),
)

_MARKER = re.compile(
    r"</?tool_call>|<\|?tool[_▁ ]?calls?[^>]{0,20}>|<｜tool▁call"
    r"|\[TOOL_CALLS]|<\|python_tag\|>|<function[=_]|<invoke "
)
_TAGGED_JSON = re.compile(r"(?:<tool_call>|\[TOOL_CALLS]|<\|python_tag\|>)\s*([^<]{1,4000})")
_TAGGED_NAME = re.compile(
    r'(?:<function=|<invoke name="|\[TOOL_CALLS]|▁sep｜>|_begin\|>functions\.)([\w-]+)'
)
_SEARCHED = 20_000  # characters of a text that are searched for markup


def check(reply: Reply) -> Findings:
    if reply.exchange.hung_up:
        return
    for turn in reply.turns:
        ask = ask_during(reply.ask, turn)
        ended_well = turn.ending in (Ending.FINISHED, Ending.CALLS) and not turn.cut
        can_be_judged = turn.calls or turn.text.strip() or ended_well
        if not ask.tools or turn.declined or not can_be_judged:
            continue
        yield from _check_markup(ask, turn)
        yield from _check_obeyed(ask, turn)
        if not ask.parallel_calls and len(turn.calls) > 1:
            seen = str(len(turn.calls))
            yield PARALLEL_IGNORED.at("parallel_tool_calls", "at most one call", seen)


def _is_whole(turn: Turn) -> bool:
    return not turn.cut and turn.ending is not Ending.UNSAID


def _check_markup(ask: Ask, turn: Turn) -> Findings:
    path = turn.paths.content
    expected = "text without markup"
    lacks_call = not turn.calls and ask.tool_choice != "none"
    if ask.tool_choice == "none" and turn.cut:
        return  # the model began a call that it may not make, and never finished it
    if _is_written_call(ask, turn.text):
        rule = IN_CONTENT if lacks_call else MARKUP_LEAK
        yield rule.at(path, expected, "a whole call, as text")
    elif turn.calls and _MARKER.fullmatch(turn.text.strip()):
        yield MARKUP_LEAK.at(path, expected, "a leftover tag")
    elif lacks_call and _has_call_in_reasoning(ask, turn):
        seen = "a whole call, as text in the reasoning"
        yield IN_REASONING.at(turn.paths.message, "a tool call", seen)


def _has_call_in_reasoning(ask: Ask, turn: Turn) -> bool:
    # A model may draft a call while it thinks, go on thinking, and then answer in words.
    only_a_draft = turn.text.strip() and not turn.reasoning.endswith(">")
    if only_a_draft or not _is_whole(turn):
        return False
    return _is_written_call(ask, turn.reasoning[-_SEARCHED:])


def _check_obeyed(ask: Ask, turn: Turn) -> Findings:
    called = {call.name for call in turn.calls}
    others_called = called - {ask.forced_tool, ""}  # a call with no name has its own rule
    # The tool rules judge a turn that claims calls and has none.
    has_call = turn.calls or turn.hosted_call or turn.ending is Ending.CALLS
    demanded = "a call to the named function" if ask.forced_tool else 'a call for "required"'
    if ask.tool_choice == "none" and called:
        yield IGNORED.at("tool_choice", 'no call for "none"', counted(len(turn.calls), "call"))
    elif ask.forced_tool and others_called and _is_whole(turn):
        yield IGNORED.at("tool_choice", demanded, "a call to another")
    elif called & ask.forbidden_tools:
        yield IGNORED.at("tool_choice", "a call to one of the allowed tools", "a call to another")
    elif ask.must_call and not has_call:
        if _is_whole(turn):
            yield IGNORED.at("tool_choice", demanded, "a finished answer with no call")
        else:
            yield TRUNCATED.at(turn.paths.calls, demanded, "text, up to the token limit")


def _is_written_call(ask: Ask, text: str) -> bool:
    """Whether the text has a well-formed call to an offered tool. A broken one is the model's."""
    offered = ask.functions
    candidates = _TAGGED_JSON.findall(text[:_SEARCHED])
    if ask.must_call:  # the model could not choose to answer, so bare JSON counts too
        candidates.append(text)
        if _is_bare_arguments(ask, text):
            return True
    if any(_is_call_as_json(ask, candidate) for candidate in candidates):
        return True
    return any(name in offered for name in _TAGGED_NAME.findall(text[:_SEARCHED]))


def _is_call_as_json(ask: Ask, text: str) -> bool:
    value = loads_or_none(text)
    if isinstance(value, list) and value:  # some formats write an array of calls
        value = value[0]
    call = as_object(value)
    has_arguments = "arguments" in call or "parameters" in call
    return has_arguments and as_text(call.get("name")) in ask.functions


def _is_bare_arguments(ask: Ask, text: str) -> bool:
    forced = ask.functions.get(ask.forced_tool)
    if not (forced and forced.schema):
        return False
    value = loads_or_none(text)
    return isinstance(value, dict) and not misfit(value, forced.schema)


# The rest are for probes, which know what their prompts should lead to.


def calls_in(reply: Reply) -> int:
    return len(reply.turn.calls) if reply.turn else 0


def check_called(reply: Reply) -> Findings:
    if reply.turn and not reply.turn.calls:
        yield NO_CALL.at(reply.turn.paths.calls, "a call", "none")


def check_unaided(unaided: Reply, primed: Reply) -> Findings:
    if unaided.turn and not calls_in(unaided) and calls_in(primed):
        yield NEEDS_EXAMPLES.at(unaided.turn.paths.calls, "a call", "none")


def check_parallel(reply: Reply) -> Findings:
    if reply.turn and calls_in(reply) < 2:
        yield PARALLEL_UNPROVEN.at(reply.turn.paths.calls, "2 calls", str(calls_in(reply)))


def check_parallel_off(limited: Reply, free: Reply) -> Findings:
    """One call proves the parameter only if the same prompt, without it, gave two."""
    if limited.turn and (calls_in(limited) != 1 or calls_in(free) < 2):
        seen = f"{calls_in(free)} without it and {calls_in(limited)} with it"
        yield PARALLEL_UNPROVEN.at("parallel_tool_calls", "2 calls without it and 1 with it", seen)


def check_none(none: Reply, auto: Reply, named: Reply) -> Findings:
    """No call proves "none" only if auto gave one, on a server that obeys a named choice."""
    if none.turn and (not calls_in(auto) or _ignores_named_choice(named)):
        expected = 'a call under "auto" and none under "none"'
        yield CHOICE_UNPROVEN.at("tool_choice", expected, "no such contrast")


def _ignores_named_choice(reply: Reply) -> bool:
    if reply.turn is None:
        return False
    calls = reply.turn.calls
    return not calls or calls[0].name != reply.ask.forced_tool


def check_with_schema(both: Reply, auto: Reply) -> Findings:
    """`both` has tools and a response format. `auto` has only the tools."""
    yield from check_called(both)
    if both.turn and calls_in(auto) and not calls_in(both):
        member = both.api.member_names.get("response_format", "response_format")
        yield SUPPRESSED.at(member, "a call, as without the format", "none")


def check_cut_call(reply: Reply) -> Findings:
    turn = reply.turn
    if turn and turn.ending is not Ending.LIMIT:
        expected = keyword(reply.api.ending_words[Ending.LIMIT])
        yield TRUNCATION_UNPROVEN.at(turn.paths.ending, expected, keyword(turn.ending_word))

"""What an agent does with tools: choosing one, calling several, and passing arguments."""

from __future__ import annotations

from typing import Any

from ..findings.rule import Findings
from ..rules.errors import features
from ..rules.http import delivery
from ..rules.turn import lost_input, tool_choice
from ..wire.ask import Ask, Tool, user
from ..wire.reply import Reply
from .probe import Probe, Script, Stage, compare
from .prompts import (
    BOTH_TOOLS,
    CLOCK,
    FEW_TOKENS,
    PRIMED,
    RECORD,
    STORY,
    closed_object,
    order,
    strict_format,
)
from .step import Step
from .suite import Suite

# A model that is not forced to call answers this briefly. That matters, because only a finished
# answer shows that "required" is not enforced.
_SMALL_TALK = user("Say only: Hello")

_WEATHER = Tool(
    "weather", "Get the weather", closed_object(city={"type": "string", "enum": ["Köln", "東京"]})
)
_TWO_ORDERS = 'Call weather with {"city": "東京"} and get_time with {}, both in one turn.'
_TWO_CALLS = Ask(user(_TWO_ORDERS), tools=(_WEATHER, CLOCK), limit=96)

# That schema allows any arguments, and a weak model invents some unless it is told not to.
_NO_ARGUMENTS = Ask(
    user(f"Call {CLOCK.name} with no arguments."),
    tools=(CLOCK._replace(schema={"type": "object"}),),
    forced_tool=CLOCK.name,
    limit=48,
)
_NOTE_TEXT = 'Say "да" 你 😀\nin C:\\new'
_SAVE_NOTE = Tool(
    "save_note",
    "Save a note",
    closed_object(
        text={"type": "string", "enum": [_NOTE_TEXT]},
        weight={"type": "number"},
        done={"type": "boolean"},
        tags={"type": "array", "items": {"type": "integer"}},
        owner={"type": ["string", "null"]},
    ),
)
_SAVE_TEXT = Tool("save_text", "Save a text", closed_object(text={"type": "string"}))
# A boolean, because a weak model that is held to a number writes many digits.
_DONE_FORMAT = strict_format("status", closed_object(done={"type": "boolean"}))

_CHOICE = ("parameters",)


def probes(suite: Suite) -> list[Probe]:
    return [
        _offered(suite),
        *_choice_probes(suite),
        _with_schema(suite),
        *_parallel_probes(suite),
        *_argument_probes(suite),
    ]


def tool_probe(
    suite: Suite,
    step: Step,
    summary: str,
    *needs: str,
    capability: str,
    groups: tuple[str, ...] = ("agent",),
    script: Script | None = None,
) -> Probe:
    """A probe that makes sense only if tools reach the model."""
    return suite.probe(
        step,
        "tools",
        summary,
        groups,
        ("chat", *needs),
        script=script,
        unless=suite.names("tools-offered"),
        stage=Stage.LATE,
        exercises=(capability,),
    )


def _offered(suite: Suite) -> Probe:
    ask = Ask(user(STORY), tools=BOTH_TOOLS, limit=20, stream=True, stream_usage=True)
    step = suite.step("tools-offered", ask, tests=features.TOOLS, any_answer=True)
    return suite.probe(
        step,
        "tools",
        "offered tools reach the model, and a text answer still streams",
        ("agent", "lost-input"),
        ("chat", "stream", "stream-usage"),
        script=compare(
            _check_offered,
            offered=step,
            stream=suite.stream,
            called=suite.forced_call,
            short=suite.greeting,
            long=suite.cut_story,
        ),
        stage=Stage.LATE,
        exercises=("text-with-tools",),
    )


def _check_offered(
    offered: Reply, stream: Reply, called: Reply, short: Reply, long: Reply
) -> Findings:
    yield from delivery.check_streams_with_tools(offered, stream)
    yield from lost_input.check_tools_delivered(offered, called, short, long)


def _choice_probes(suite: Suite) -> list[Probe]:
    auto = suite.automatic_call
    required = suite.step(
        "tool-choice-required",
        Ask(_SMALL_TALK, tools=(RECORD,), tool_choice="required", limit=48),
        tests=features.TOOL_CHOICE,
    )
    # The history primes one tool and the choice names the other, so no call passes by chance.
    named = suite.step("tool-choice-named", PRIMED._replace(forced_tool=CLOCK.name))
    none = suite.step(
        "tool-choice-none", PRIMED._replace(tool_choice="none"), tests=features.TOOL_CHOICE
    )
    return [
        tool_probe(
            suite,
            auto,
            "a call by automatic choice, after worked examples",
            capability="tool-calls",
            script=compare(tool_choice.check_called, reply=auto),
        ),
        tool_probe(
            suite,
            required,
            'tool_choice "required" forces a call where the prompt wants words',
            capability="forced-tool-choice",
            groups=_CHOICE,
        ),
        tool_probe(
            suite,
            named,
            "a named tool_choice wins over the prompt",
            "tools",
            "tool-auto",
            capability="forced-tool-choice",
            groups=_CHOICE,
        ),
        tool_probe(
            suite,
            none,
            'tool_choice "none" prevents a call that the prompt asks for',
            "tool-auto",
            groups=_CHOICE,
            capability="tool-choice-none",
            script=compare(tool_choice.check_none, none=none, auto=auto, named=named),
        ),
    ]


def _parallel_probes(suite: Suite) -> list[Probe]:
    plain = suite.step("tool-parallel", _TWO_CALLS, tests=features.TOOLS)
    streamed = suite.step(
        "tool-parallel-stream", _TWO_CALLS._replace(stream=True), tests=features.TOOLS
    )
    limited = suite.step(
        "tool-parallel-off",
        _TWO_CALLS._replace(tools=(_WEATHER._replace(strict=True), CLOCK), parallel_calls=False),
        tests=features.ONE_STRICT_CALL,
    )
    return [
        tool_probe(
            suite,
            plain,
            "two calls in one turn, one with non-ASCII arguments and one with none",
            capability="parallel-tool-calls",
            script=compare(tool_choice.check_parallel, reply=plain),
        ),
        tool_probe(
            suite,
            streamed,
            "the same, streamed",
            "stream",
            capability="parallel-tool-calls",
            script=compare(tool_choice.check_parallel, reply=streamed),
        ),
        tool_probe(
            suite,
            limited,
            "parallel_tool_calls: false allows one call, and a strict tool's schema holds",
            groups=_CHOICE,
            capability="parallel-calls-off",
            script=compare(tool_choice.check_parallel_off, limited=limited, free=plain),
        ),
    ]


def _forced(tool: Tool, limit: int, **arguments: Any) -> Ask:
    return Ask(user(order(tool, **arguments)), tools=(tool,), forced_tool=tool.name, limit=limit)


def _argument_probes(suite: Suite) -> list[Probe]:
    bare = suite.step("tool-no-arguments", _NO_ARGUMENTS, tests=features.TOOL_WITHOUT_PROPERTIES)
    note = _forced(_SAVE_NOTE, 96, text=_NOTE_TEXT, weight=1.5, done=True, tags=[1], owner=None)
    typed = suite.step("tool-typed", note._replace(stream=True), tests=features.TOOL_TYPE_LIST)
    too_long = _forced(_SAVE_TEXT, FEW_TOKENS + 8, text=STORY)
    truncated = suite.step(
        "tool-truncated",
        too_long._replace(stream=True, stream_usage=True),
        tests_limit=True,
        any_answer=True,
    )
    return [
        tool_probe(
            suite,
            bare,
            "a call to a tool whose schema has no properties",
            "tools",
            capability="tool-arguments",
        ),
        tool_probe(
            suite,
            typed,
            "streamed arguments of every type, with escapes and non-ASCII text",
            "tool-stream",
            capability="tool-arguments",
        ),
        tool_probe(
            suite,
            truncated,
            "a call that the token limit cuts off says so",
            "tool-stream",
            "stream-usage",
            capability="token-limit",
            script=compare(tool_choice.check_cut_call, reply=truncated),
        ),
    ]


def _with_schema(suite: Suite) -> Probe:
    ask = PRIMED._replace(format=_DONE_FORMAT)
    step = suite.step("tool-with-schema", ask, tests=features.TOOLS_WITH_SCHEMA)
    return tool_probe(
        suite,
        step,
        "a response format does not rule out a call",
        "tool-auto",
        "json",
        capability="tools-with-schema",
        script=compare(tool_choice.check_with_schema, both=step, auto=suite.automatic_call),
    )

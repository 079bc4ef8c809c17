"""What an agent does with tools: choosing, calling several, and coming back with the result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..http.exchange import Request
from ..report.model import Json
from ..rules import delivery, legacy_functions, lost_input, replay
from ..rules import tool_choice as choice
from ..rules.features import chat as features
from ..rules.rule import Findings
from ..wire.chat import Choice
from ..wire.expectation import Expectation
from ..wire.reply import Reply
from .core import CHAT, STREAM, TOOLS, WITH_USAGE
from .parameters import LIMIT
from .probe import Probe, Step
from .prompts import (
    CLOCK,
    FEW_TOKENS,
    FILLER,
    RECORD,
    RECORD_ORDER,
    STORY,
    TALLY,
    accepted,
    call_message,
    chat,
    closed_object,
    named,
    order,
    primed,
    say,
    strict_format,
    tool,
    tool_result,
    weather_tool,
)
from .steps import is_sound_call, with_members

_CALL_TOKENS = 64
_BOTH = [RECORD, CLOCK]

_OFFERED = chat(
    "tools-offered",
    STORY,
    24,
    tools=_BOTH,
    expect=Expectation(tests=features.TOOLS, any_answer=True),
    **WITH_USAGE,
)
_LEGACY = accepted(
    "legacy-functions",
    STORY,
    functions=[each["function"] for each in _BOTH],
    expect=Expectation(tests=features.FUNCTIONS),
)
_AUTO = chat(
    "tool-auto",
    primed(),
    _CALL_TOKENS,
    tools=_BOTH,
    expect=Expectation(tests=features.TOOL_HISTORY),
)
# The history primes one tool and the choice names the other, so a call cannot pass by chance.
_NAMED = chat("tool-choice-named", primed(), _CALL_TOKENS, tools=_BOTH, tool_choice=named(CLOCK))

# An unforced model answers this briefly, and only a finished answer shows that "required" is not enforced.
_SMALL_TALK = [*[say("user", "Hi!"), say("assistant", "Hello!")] * 2, say("user", "Hi!")]

_FAR_CITIES = ("Zürich", "東京")
_FAR_WEATHER = weather_tool(*_FAR_CITIES)
_TWO_ORDERS = f"{order(_FAR_WEATHER, city='東京')} {order(CLOCK)} Make both calls now, in one turn."
_PARALLEL = chat(
    "tool-parallel",
    _TWO_ORDERS,
    96,
    tools=[_FAR_WEATHER, CLOCK],
    expect=Expectation(tests=features.TOOLS),
)

_BARE_CLOCK = tool("get_time", "Get the time", {"type": "object"})

_NOTE = 'Say "да" to 你 😀\nin C:\\new'
_TYPED = tool(
    "save_note",
    "Save a note",
    closed_object(
        text={"type": "string", "enum": [_NOTE]},
        weight={"type": "number"},
        urgent={"type": "boolean"},
        tags={"type": "array", "items": {"type": "integer"}},
        owner={"type": ["string", "null"]},
    ),
)
_TYPED_ORDER = order(_TYPED, text=_NOTE, weight=1.5, urgent=True, tags=[1, 2], owner=None)

_LONG_TOOL = tool("save_text", "Save a text", closed_object(text={"type": "string"}))


def _second_turn(name: str, assistant: Json, identity: str, result: str) -> Step:
    return accepted(
        name,
        [say("user", RECORD_ORDER), assistant, tool_result(identity, result)],
        tools=[RECORD],
        expect=Expectation(tests=features.TOOL_HISTORY),
    )


def _replaying(name: str, placeholder: Json, message_of: Callable[[Choice], Json]) -> Step:
    """A second turn that replays a real reply to the same order, with a result for each of its calls."""

    def fill(template: Request, first: Reply) -> Request | None:
        if not (first.turn and _can_be_replayed(first.turn)):
            return None
        results = [tool_result(call.id, "ok") for call in first.turn.calls]
        return with_members(
            template, messages=[say("user", RECORD_ORDER), message_of(first.turn), *results]
        )

    template = _second_turn(name, placeholder, "<call id>", "ok")
    return template._replace(after=TOOLS.name, otherwise=_AUTO.name, fill=fill)


def _can_be_replayed(turn: Choice) -> bool:
    typed = all(call.fragments[0][1].get("type") == "function" for call in turn.calls)
    sound = all(is_sound_call(call.id, call.name, call.arguments) for call in turn.calls)
    return bool(turn.calls) and typed and sound and turn.message.get("role") == "assistant"


def _standard_members(turn: Choice) -> Json:
    calls = [
        call_message(call.id, call.name, call.arguments)["tool_calls"][0] for call in turn.calls
    ]
    return {"role": "assistant", "content": turn.text or None, "tool_calls": calls}


_REPLAYED = call_message("<call id>", "<function name>", "<arguments>", content=None)
_OPENAI_STYLE_ID = "call_8Qd2VxKp4mTn7LwYs3RbHc6J"
_SECOND_TURNS = (
    _replaying("tool-result-standard", _REPLAYED, _standard_members),
    _replaying(
        "tool-result-verbatim",
        {**_REPLAYED, "<other members>": "<as received>"},
        lambda turn: turn.message,
    ),
    _second_turn(
        "tool-result-bare",
        call_message("call00000", "record_number", '{"value": 7}'),
        "call00000",
        FILLER,
    ),
    _second_turn(
        "tool-result-narrated",
        call_message(_OPENAI_STYLE_ID, "record_number", '{"value": 7}', content="OK"),
        _OPENAI_STYLE_ID,
        "ok",
    ),
)


def _check_offered(
    offered: Reply, stream: Reply, called: Reply, short: Reply, long: Reply
) -> Findings:
    yield from delivery.check_streams_with_tools(offered, stream)
    yield from lost_input.check_tools_delivered(offered, called, short, long)


_TOOLS_WORK = ("tools-offered",)


def _probe(
    step: Step, summary: str, *needs: str, groups: tuple[str, ...] = ("agent",), **fields: Any
) -> Probe:
    return Probe(
        step.name,
        "tools",
        summary,
        (step,),
        groups,
        needs=("chat", *needs),
        unless=_TOOLS_WORK,
        **fields,
    )


_CHOICE = ("parameters",)
PROBES = (
    Probe(
        "tools-offered",
        "tools",
        "offered tools reach the model, and a text answer still streams",
        (_OFFERED,),
        ("agent", "lost-input"),
        borrows=(STREAM, TOOLS, CHAT, LIMIT),
        compare=_check_offered,
        needs=("chat", "stream", "stream-usage"),
    ),
    _probe(_AUTO, "a call by automatic choice, after worked examples", compare=choice.check_called),
    _probe(
        chat(
            "tool-choice-required",
            _SMALL_TALK,
            _CALL_TOKENS,
            tools=[RECORD],
            tool_choice="required",
            expect=Expectation(tests=features.TOOL_CHOICE),
        ),
        'tool_choice "required" forces a call where the prompt wants words',
        groups=_CHOICE,
    ),
    _probe(
        _NAMED, "a named tool_choice wins over the prompt", "tools", "tool-auto", groups=_CHOICE
    ),
    _probe(
        chat(
            "tool-choice-none",
            primed(),
            _CALL_TOKENS,
            tools=_BOTH,
            tool_choice="none",
            expect=Expectation(tests=features.TOOL_CHOICE),
        ),
        'tool_choice "none" prevents a call that the prompt asks for',
        "tool-auto",
        groups=_CHOICE,
        borrows=(_AUTO, _NAMED),
        compare=choice.check_none,
    ),
    _probe(
        _PARALLEL,
        "two calls in one turn, one with non-ASCII arguments and one with none",
        compare=choice.check_parallel,
    ),
    _probe(
        chat(
            "tool-parallel-stream",
            _TWO_ORDERS,
            96,
            tools=[_FAR_WEATHER, CLOCK],
            expect=Expectation(tests=features.TOOLS),
            stream=True,
        ),
        "the same, streamed",
        "stream",
        compare=choice.check_parallel,
    ),
    _probe(
        chat(
            "tool-parallel-off",
            _TWO_ORDERS,
            96,
            tools=[weather_tool(*_FAR_CITIES, strict=True), CLOCK],
            parallel_tool_calls=False,
            expect=Expectation(tests=features.ONE_STRICT_CALL),
        ),
        "parallel_tool_calls: false allows one call, and a strict tool's schema holds",
        groups=_CHOICE,
        borrows=(_PARALLEL,),
        compare=choice.check_parallel_off,
    ),
    _probe(
        chat(
            "tool-no-arguments",
            order(_BARE_CLOCK),
            48,
            tools=[_BARE_CLOCK],
            tool_choice=named(_BARE_CLOCK),
            expect=Expectation(tests=features.TOOL_WITHOUT_PROPERTIES),
        ),
        "a call to a tool whose schema has no properties",
        "tools",
    ),
    _probe(
        chat(
            "tool-typed",
            _TYPED_ORDER,
            96,
            tools=[_TYPED],
            tool_choice=named(_TYPED),
            expect=Expectation(tests=features.TOOL_TYPE_LIST),
            stream=True,
        ),
        "streamed arguments of every type, with escapes and non-ASCII text",
        "tool-stream",
    ),
    _probe(
        chat(
            "tool-truncated",
            order(_LONG_TOOL, text=FILLER),
            FEW_TOKENS + 8,
            tests_limit=True,
            tools=[_LONG_TOOL],
            tool_choice=named(_LONG_TOOL),
            expect=Expectation(any_answer=True),
            **WITH_USAGE,
        ),
        "a call that the token limit cuts off says so",
        "tool-stream",
        "stream-usage",
        compare=choice.check_cut_call,
    ),
    _probe(
        chat(
            "tool-with-schema",
            primed(),
            _CALL_TOKENS,
            tools=_BOTH,
            response_format=strict_format("count", TALLY),
            expect=Expectation(tests=features.TOOLS_WITH_SCHEMA),
        ),
        "a response format does not rule out a call",
        "tool-auto",
        "json",
        borrows=(_AUTO,),
        compare=choice.check_with_schema,
    ),
    _probe(
        _LEGACY,
        "the deprecated functions parameter reaches the model",
        groups=("parameters",),
        borrows=(CHAT, LIMIT),
        compare=legacy_functions.check_offered,
    ),
    Probe(
        "tool-result",
        "tools",
        "the second turn: replayed with standard members, verbatim, and in two other forms",
        _SECOND_TURNS,
        ("agent", "lost-input"),
        borrows=(TOOLS, _AUTO, CHAT, LIMIT),
        compare=replay.check_second_turn,
        needs=("chat",),
        unless=_TOOLS_WORK,
    ),
)

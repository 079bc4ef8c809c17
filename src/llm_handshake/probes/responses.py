"""The Responses API. Only the test of previous_response_id stores anything, and it deletes that again."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..config import Config
from ..http.exchange import Request
from ..report.model import Json
from ..rules import lost_input
from ..rules import responses as rules
from ..rules.features import responses as features
from ..rules.rule import Rule
from ..wire.expectation import NOTHING, Expectation
from ..wire.jsontext import as_objects, as_text
from ..wire.reply import Reply
from .probe import Probe, Step, post
from .prompts import (
    CLOCK,
    FILLER,
    GREETING,
    PROSE_QUESTION,
    RECORD,
    RECORD_ORDER,
    STORY,
    TALLY,
    order,
    say,
)
from .steps import is_sound_call, with_id, with_members

MIN_TOKENS = 16  # the least that the API takes


def _step(
    name: str,
    given: str | list[Json],
    tokens: int,
    *,
    expect: Expectation = NOTHING,
    fixed: bool = False,
    step: Json | None = None,
    **members: Any,
) -> Step:
    def build(config: Config) -> Request:
        limit = tokens if fixed else max(config.max_output_tokens or tokens, MIN_TOKENS)
        body = {
            "model": config.model,
            "input": given,
            "max_output_tokens": limit,
            "store": False,
            **members,
        }
        return post(config, "/responses", body)

    return Step(name, "responses", build, model="chat", inference=True, expect=expect, **step or {})


def _counted(
    name: str, given: str | list[Json], expect: Expectation = NOTHING, **members: Any
) -> Step:
    """A step that is judged by its status and token counts, whatever the model says."""
    return _step(name, given, MIN_TOKENS, expect=expect._replace(any_answer=True), **members)


def _flat(tool: Json) -> Json:
    return {"type": "function", **tool["function"], "strict": False}  # Responses defaults to strict


TEXT = _step(
    "responses-text", GREETING, 64, step={"plain": True}, expect=Expectation(is_small=True)
)
_STREAM = _step("responses-stream", GREETING, 64, instructions=FILLER, stream=True)
_LIMIT = _counted("responses-limit", STORY, fixed=True, stream=True)
# As coding agents replay it: output_text, without the members that only an output has. It also meets the limit.
_EARLIER = [
    say("user", "Wait."),
    {"type": "message", **say("assistant", [{"type": "output_text", "text": FILLER}])},
]
_HISTORY = _counted(
    "responses-history",
    [*_EARLIER, say("user", STORY)],
    fixed=True,
    expect=Expectation(tests=features.HISTORY),
)

_RECORD_TOOL = [_flat(RECORD)]
_TOOLS = _step(
    "responses-tools",
    RECORD_ORDER,
    48,
    tools=_RECORD_TOOL,
    tool_choice={"type": "function", "name": "record_number"},
    expect=Expectation(tests=features.TOOLS),
)
# Two calls, from a model that can, show whether the items are kept apart.
_TOOL_STREAM = _step(
    "responses-tool-stream",
    f"{RECORD_ORDER} {order(CLOCK)}",
    64,
    tools=[*_RECORD_TOOL, _flat(CLOCK)],
    tool_choice="required",
    expect=Expectation(tests=features.TOOLS),
    stream=True,
)
_JSON = _step(
    "responses-json",
    PROSE_QUESTION,
    48,
    text={"format": {"type": "json_schema", "name": "count", "strict": True, "schema": TALLY}},
    expect=Expectation(tests=features.FORMAT),
)


def _second_turn(items: list[Json]) -> list[Json]:
    calls = rules.calls_of({"output": items})
    results = [
        {"type": "function_call_output", "call_id": call["call_id"], "output": FILLER}
        for call in calls
    ]
    return [say("user", RECORD_ORDER), *items, *results]


def _call(identity: str, name: str, arguments: str) -> Json:
    return {"type": "function_call", "call_id": identity, "name": name, "arguments": arguments}


def _replay(template: Request, first: Reply) -> Request:
    """The first turn's output as it came. Without a sound call in it, a made-up one still tests the second turn."""
    calls, items = rules.calls_of(first.body), as_objects(first.body.get("output"))
    if not calls or not all(
        is_sound_call(*map(call.get, ("call_id", "name", "arguments"))) for call in calls
    ):
        items = [_call("call00000", "record_number", '{"value": 7}')]
    elif any(
        i.get("type") == "reasoning" and not (i.get("content") or i.get("encrypted_content"))
        for i in items
    ):
        # Such an item only refers to reasoning that was not stored, and OpenAI ties the calls' ids to it.
        items = [_call(call["call_id"], call["name"], call["arguments"]) for call in calls]
    return with_members(template, input=_second_turn(items))


_RESULT = _counted(
    "responses-tool-result",
    _second_turn([_call("<call id>", "<function name>", "<arguments>")]),
    expect=Expectation(tests=features.TOOL_HISTORY),
    tools=_RECORD_TOOL,
)._replace(after=_TOOLS.name, fill=_replay)


def _continue(template: Request, stored: Reply) -> Request | None:
    identity = as_text(stored.body.get("id"))
    return (
        with_members(template, previous_response_id=identity)
        if identity and stored.answered
        else None
    )


_ID = "<response id>"
_STORE = _counted(
    "responses-store", f"{FILLER} {GREETING}", store=True, expect=Expectation(tests=features.STORE)
)
_PREVIOUS = _counted(
    "responses-previous",
    GREETING,
    previous_response_id=_ID,
    expect=Expectation(tests=features.PREVIOUS),
)._replace(after=_STORE.name, fill=_continue)
_DELETE = Step(
    "responses-delete",
    "status",
    lambda config: Request("DELETE", f"/responses/{_ID}", status_only=True),
    after=_PREVIOUS.name,
    fill=lambda template, sent: with_id(template, _ID, sent.asked.get("previous_response_id")),
)


def _probe(step: Step, summary: str, **fields: Any) -> Probe:
    fields = {"steps": (step,), "needs": (TEXT.name,), **fields}
    return Probe(step.name, "responses", summary, groups=("responses",), **fields)


def _adds_filler(dropped: Rule, less: Step) -> Json:
    return {"borrows": (less, TEXT), "compare": partial(lost_input.check_added, dropped, FILLER)}


_STREAMS = (TEXT.name, _STREAM.name)
PROBES = (
    _probe(TEXT, "one response: its members, text, status and usage", needs=()),
    _probe(
        _STREAM,
        "the event stream adds up to its response, and instructions reach the model",
        borrows=(TEXT, _HISTORY),
        compare=rules.check_instructions,
    ),
    _probe(_TOOLS, "one forced function call"),
    _probe(
        _PREVIOUS,
        "previous_response_id brings back a stored turn, which is then deleted",
        steps=(_STORE, _PREVIOUS, _DELETE),
        borrows=(TEXT,),
        compare=rules.check_previous,
    ),
    _probe(
        _HISTORY,
        "a replayed assistant message reaches the model, and a cut-off response says so",
        **_adds_filler(lost_input.HISTORY_DROPPED, TEXT),
    ),
    _probe(_JSON, "a strict schema that the prompt does not give away"),
    _probe(
        _LIMIT,
        "a stream that max_output_tokens cuts off ends as incomplete",
        needs=_STREAMS,
        compare=rules.check_limit_reached,
    ),
    _probe(_TOOL_STREAM, "required function calls, streamed", needs=_STREAMS),
    _probe(
        _RESULT,
        "the second turn: the output items replayed, with the call's result",
        needs=(TEXT.name, _TOOLS.name),
        **_adds_filler(lost_input.TOOL_RESULT_DROPPED, _TOOLS),
    ),
)

"""Histories as agents write them. The plain forms are in conversation.py and tool_loop.py."""

from __future__ import annotations

import json

from ...rules.turn import tool_choice
from ...rules.turn.lost_input import (
    HISTORY_DROPPED,
    PARTS_DROPPED,
    SYSTEM_MESSAGES_DROPPED,
    TOOL_RESULT_DROPPED,
)
from ...rules.turn.lost_parts import Place
from ...wire.ask import Ask, Message, ToolCall, user
from ..probe import Probe, Stage, compare
from ..prompts import (
    AGENT_ROLE,
    AGENT_TOOLS,
    BOTH_TOOLS,
    CLOCK,
    GREETING,
    READ,
    RECORD,
    order,
    record_round,
)
from ..suite import Suite
from .building import GROUP, padded_parts, rich_probe

_ONE_STRING = "Send content as one string."
_AS_USER = "Send later instructions as a user message."
_HISTORY = (HISTORY_DROPPED,)
_RESULTS = (TOOL_RESULT_DROPPED,)
_SYSTEM_MESSAGES = (SYSTEM_MESSAGES_DROPPED,)
_ROLE_PARTS = padded_parts(
    Place("a second part of a system message", _ONE_STRING, (PARTS_DROPPED, *_SYSTEM_MESSAGES)),
    Place("an assistant message before any user message", "Begin with a user message.", _HISTORY),
    Place("the first of two assistant messages in a row", "Join messages of one role.", _HISTORY),
    Place("a system message in mid-conversation", _AS_USER, _SYSTEM_MESSAGES),
    Place("the last user message", "Send a shorter history."),
)
# Templates rightly leave out earlier reasoning, and some the text beside a call. Neither is here.
_LOOP_PARTS = padded_parts(
    Place("the `arguments` of an earlier call", "Repeat a call's arguments in its result."),
    Place(
        "one of two tool results in a row", "Send back one call and its result at a time.", _RESULTS
    ),
    Place("a second part of a tool result", _ONE_STRING, (PARTS_DROPPED, *_RESULTS)),
    Place("a user message after a tool result", "Put an assistant message between the two."),
    Place("the latest tool result", "Send a tool's result as a user message.", _RESULTS),
    Place(
        "a call in the second of two assistant messages in a row",
        "Put an assistant's text and its calls in one message.",
    ),
)


def _role_orders() -> Ask:
    system_part, opening, first_answer, reminder, last = (part.text for part in _ROLE_PARTS)
    messages = (
        Message("system", ("Be brief.", system_part)),
        Message("assistant", opening),
        Message("user", ""),
        Message("assistant", first_answer),
        Message("assistant", "Anything else? "),
        Message("user", "Yes.\n\n\x1b[0m\t"),  # as pasted from a terminal
        Message("system", reminder),
        Message("assistant", "Go on."),
        Message("user", f"{last}. {GREETING}"),
    )
    return Ask(messages)


def _read(call_id: str, path: str) -> ToolCall:
    return ToolCall(call_id, READ.name, json.dumps({"path": path}, ensure_ascii=False))


def _agent_loop(free_names: bool) -> Ask:
    texts = (part.text for part in _LOOP_PARTS)
    arguments, first_result, result_part, interruption, latest, after_text = texts
    both = (_read("call00003", arguments), _read("call00004", 'C:\\new\\"é".txt'))
    clock = ToolCall("call00002", CLOCK.name, "{}")
    withdrawn = ToolCall("call00001", "old_tool", '{"items": [{"id": 1}], "all": null}')
    # The id is another provider's.
    foreign = _read("functions.read_file:4" if free_names else "chatcmpl-tool-4", after_text)
    # The padded parts come last, so the request without padding finds the rest in the cache.
    messages = (
        Message("system", AGENT_ROLE),
        Message("user", "Read both files."),
        Message("assistant", "", (withdrawn,)),
        Message("tool", '[{"ok": true}]', call_id=withdrawn.id),
        Message("assistant", "", (clock,)),
        Message("tool", "", call_id=clock.id),
        Message("user", interruption),
        Message("assistant", "I will read both.", both),
        Message("tool", first_result, call_id=both[1].id),  # results come as they are ready
        Message("tool", ("Line 1", result_part), call_id=both[0].id),
        Message("assistant", "Very well."),
        Message("assistant", "", (foreign,)),
        Message("tool", latest, call_id=foreign.id),
    )
    return Ask(messages, tools=AGENT_TOOLS)


def _summary_request() -> Ask:
    """An agent that compacts its history sends the calls, and offers no tools."""
    messages = (
        Message("user", order(RECORD, value=3)),
        *record_round(3),
        Message("assistant", "Done."),
        Message("user", "Sum up what we did."),
    )
    return Ask(messages)


def _late_call(suite: Suite) -> Probe:
    *done, last = (3, 8, 5, 7)
    calls = (f'{RECORD.name} with {{"value": {value}}}' for value in (*done, last))
    messages = [Message("user", f"Call {', then '.join(calls)}, one at a time.")]
    for value in done:
        messages += record_round(value)
    ask = Ask(tuple(messages), tools=BOTH_TOOLS, limit=48, stream=True)
    step = suite.step("tool-late-stream", ask, shrink=True, size_matters=False)
    return suite.probe(
        step,
        "tools",
        "a streamed call in the fourth round of a loop",
        (GROUP,),
        ("chat", "stream"),
        script=compare(tool_choice.check_called, reply=step),
        unless=suite.names("tools-offered", "tool-result"),
        stage=Stage.LATE,
        exercises=("agent-history",),
    )


def probes(suite: Suite) -> list[Probe]:
    return [
        rich_probe(
            suite,
            "role-orders",
            _role_orders(),
            "unusual orders of roles and an empty message; each message reaches the model",
            capability="role-orders",
            parts=_ROLE_PARTS,
            unless=("system",),
        ),
        rich_probe(
            suite,
            "assistant-last",
            Ask((*user(GREETING), Message("assistant", "Well"))),
            "a conversation that ends with an assistant message",
            capability="assistant-last",
        ),
        rich_probe(
            suite,
            "agent-history",
            _agent_loop("free_names" in suite.dialect.can_ask),
            "four rounds of calls and results, in every form; each reaches the model",
            capability="agent-history",
            parts=_LOOP_PARTS,
            unless=("system", "tool-result"),
        ),
        rich_probe(
            suite,
            "history-without-tools",
            _summary_request(),
            "earlier calls and results, in a request that offers no tools",
            capability="agent-history",
            unless=("tools-offered", "tool-result"),
        ),
        _late_call(suite),
    ]

"""Judges the four forms of a second turn that second_turn.py sends."""

from __future__ import annotations

from typing import NamedTuple

from ...findings.rule import Findings, Found, Rule, Topic, openapi
from ...rules.errors import features, status
from ...rules.errors.complaints import was_accepted
from ...rules.turn import lost_input
from ...rules.turn.lost_input import TOOL_RESULT_DROPPED, check_delivered
from ...rules.turn.tool_choice import NO_CALL, calls_in
from ...rules.turn.tools import check_ids_differ
from ...wire.reply import Reply
from .choices import choices_of

TOPIC = Topic("Chat: the turn after a tool call", order=5)

_SOURCE = openapi("ChatCompletionRequestAssistantMessage")

NULL_CONTENT = TOPIC.rule(
    "null_content_rejected",
    "fail",
    "server",
    "A replayed tool call with null content is refused.",
    why="That is the form OpenAI returns and most SDKs send back, "
    "so their tool loops fail on the second turn.",
    fix="Accept null content beside tool_calls.",
    workaround="Send a tool call back with an empty string as its content.",
    bad='400 for "content": null',
    good="200 OK",
    source=_SOURCE,
    hides=(features.TOOL_HISTORY.rule, status.SERVER_ERROR, lost_input.UNPROVEN),
)
OMITTED_CONTENT = TOPIC.rule(
    "omitted_content_rejected",
    "fail",
    "server",
    "A replayed tool call with no content member is refused.",
    why="The member is optional beside tool_calls, "
    "and clients that drop nulls fail on their second turn.",
    fix="Accept a message without content.",
    workaround="Send a tool call back with null or an empty string as its content.",
    bad='400 for {"role": "assistant", "tool_calls": [...]}',
    good="200 OK",
    source=_SOURCE,
    hides=(features.TOOL_HISTORY.rule, status.SERVER_ERROR, lost_input.UNPROVEN),
)
VENDOR_FIELDS = TOPIC.rule(
    "vendor_fields_required",
    "fail",
    "server",
    "The second turn is refused unless vendor members are sent back.",
    why="Clients that keep only the standard members lose a thought signature or "
    "reasoning_content.",
    fix="Accept a history without them.",
    workaround="Append the assistant message exactly as it came.",
    bad="400 without extra_content or reasoning_content",
    good="200 with the standard members alone",
    source="https://github.com/crmne/ruby_llm/issues/591",
    effect="blocks",  # a call that is joined from a stream has no vendor members either
    hides=(features.TOOL_HISTORY.rule, status.SERVER_ERROR),
)
OWN_REPLY = TOPIC.rule(
    "own_reply_rejected",
    "fail",
    "server",
    "The server refuses its own message when it is sent back unchanged.",
    why="Clients that append the reply to the history as it came fail on their second turn.",
    fix="Ignore unknown members in the history.",
    workaround="Strip reasoning and other vendor members from a message before you send it back.",
    bad="400 for a history with reasoning_content",
    good="200 OK",
    source="https://github.com/Kilo-Org/kilocode/issues/10375",
    hides=(features.TOOL_HISTORY.rule, status.SERVER_ERROR, lost_input.UNPROVEN),
)
ID_FORMAT = TOPIC.rule(
    "tool_id_format_rejected",
    "warn",
    "server",
    "A tool call id in OpenAI's style is refused in the history.",
    why="Ids are free-form, and a history that was made by another provider or by the "
    "client fails.",
    fix="Accept any string.",
    workaround="Use call ids of nine letters and digits.",
    bad='400 for "call_8Qd2..."',
    good="200 OK",
    source=_SOURCE,
    hides=(features.TOOL_HISTORY.rule, status.SERVER_ERROR, lost_input.UNPROVEN),
)


_NARRATION_TOKENS = 3  # at most, for the text beside the call


class SecondTurns(NamedTuple):
    """The first two replay the model's own call, and are None if it made none."""

    standard: Reply | None  # with the standard members, and null content
    verbatim: Reply | None  # exactly as it came
    bare: Reply  # a made-up call with no content member and a short id; a short result
    narrated: Reply  # a made-up call beside text, with an id in OpenAI's style; a long result


def check_second_turn(
    sent: SecondTurns, first_turns: list[Reply], short: Reply, long: Reply
) -> Findings:
    """`short` and `long` show whether token counts can be trusted."""
    yield from check_ids_differ([*filter(None, sent), *first_turns])
    called = next(filter(calls_in, first_turns), None)
    refusal = _refusal(sent, called)
    if refusal:
        yield refusal
        return
    yield from check_delivered(
        TOOL_RESULT_DROPPED, sent.narrated, sent.bare, short, long, _NARRATION_TOKENS
    )
    if called is None:
        yield NO_CALL.at("messages", "a call to replay", "none", step=sent.bare.step)


def _refusal(sent: SecondTurns, called: Reply | None) -> Found | None:
    """One form is refused and another accepted, so what differs between them is the cause."""
    contrasts = (
        (NULL_CONTENT, sent.standard, sent.narrated),
        (VENDOR_FIELDS, sent.standard, sent.verbatim),
        (OWN_REPLY, sent.verbatim, sent.standard),
        (ID_FORMAT, sent.narrated, sent.bare),
        (OMITTED_CONTENT, sent.bare, sent.narrated),
    )
    for rule, refused, accepted in contrasts:
        if refused is None or accepted is None:
            continue
        if _is_refused(refused) and accepted.answered:
            path, seen = _refused_path(rule, called), f"HTTP {refused.status}"
            return rule.at(path, "HTTP 200", seen, step=refused.step, against=accepted.step)
    return None


def _refused_path(rule: Rule, called: Reply | None) -> str:
    """Some SDKs keep a vendor's members on a call, and others those on the message."""
    if rule is VENDOR_FIELDS and called and _has_vendor_members_on_calls(called):
        return "messages[].tool_calls"
    return "messages"


def _is_refused(reply: Reply) -> bool:
    return reply.status in (400, 422, 500) and not was_accepted(reply)


def _has_vendor_members_on_calls(reply: Reply) -> bool:
    calls = (call.first_fragment for choice in choices_of(reply) for call in choice.joined_calls)
    return any(call.keys() - {"id", "type", "function", "index"} for call in calls)

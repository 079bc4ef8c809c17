"""The turn after a tool call, sent four ways so that a refusal shows what it is a refusal of."""

from __future__ import annotations

from ..wire.reply import Reply
from .complaints import was_accepted
from .lost_input import TOOL_RESULT_DROPPED, check_delivered
from .rule import Findings, openapi, rule
from .tool_choice import NO_CALL, calls_in
from .tools import check_ids_differ

_SOURCE = openapi("ChatCompletionRequestAssistantMessage")
_GENERAL = ("tool_history_rejected", "server_error", "input_unproven")

NULL_CONTENT = rule(
    "null_content_rejected",
    "fail",
    "server",
    "A replayed tool call with null content is refused.",
    why="That is the form OpenAI returns and most SDKs send back, so their tool loops fail on the second turn.",
    fix="Accept null content beside tool_calls. Until then, replace it with an empty string.",
    bad='400 for "content": null',
    good="200 OK",
    source=_SOURCE,
    hides=_GENERAL,
)
OMITTED_CONTENT = rule(
    "omitted_content_rejected",
    "fail",
    "server",
    "A replayed tool call with no content member is refused.",
    why="The member is optional beside tool_calls, and clients that drop nulls fail on their second turn.",
    fix="Accept a message without content. Until then, send it as null or an empty string.",
    bad='400 for {"role": "assistant", "tool_calls": [...]}',
    good="200 OK",
    source=_SOURCE,
    hides=_GENERAL,
)
VENDOR_FIELDS = rule(
    "vendor_fields_required",
    "fail",
    "server",
    "The second turn is refused unless vendor members are sent back.",
    why="Clients that keep only the standard members lose a thought signature or reasoning_content.",
    fix="Accept a history without them. Until then, append the assistant message exactly as it came.",
    bad="400 without extra_content or reasoning_content",
    good="200 with the standard members alone",
    source="https://github.com/crmne/ruby_llm/issues/591",
    hides=_GENERAL,
)
OWN_REPLY = rule(
    "own_reply_rejected",
    "fail",
    "server",
    "The server refuses its own message when it is sent back unchanged.",
    why="Clients that append the reply to the history as it came fail on their second turn.",
    fix="Ignore unknown members in the history. Until then, strip reasoning and other vendor members.",
    bad="400 for a history with reasoning_content",
    good="200 OK",
    source="https://github.com/Kilo-Org/kilocode/issues/10375",
    hides=_GENERAL,
)
ID_FORMAT = rule(
    "tool_id_format_rejected",
    "warn",
    "server",
    "A tool call id in OpenAI's style is refused in the history.",
    why="Ids are free-form, and a history that was made by another provider or by the client fails.",
    fix="Accept any string. Until then, use nine letters and digits.",
    bad='400 for "call_8Qd2..."',
    good="200 OK",
    source=_SOURCE,
    hides=_GENERAL,
)


def check_second_turn(
    standard: Reply,
    verbatim: Reply,
    bare: Reply,
    narrated: Reply,
    forced: Reply,
    auto: Reply,
    short: Reply,
    long: Reply,
) -> Findings:
    """`standard` and `verbatim` replay the call in `forced` or `auto`. The other two have a synthetic call:

    `bare` with no content member, a nine-character id and a long result; `narrated` with text beside the call,
    an id in OpenAI's style and a short result. `short` and `long` show whether token counts can be trusted.
    """
    sent = (standard, verbatim, bare, narrated)
    yield from check_ids_differ([*sent, forced, auto])
    no_standard, no_verbatim, no_bare, no_narrated = map(_is_refused, sent)
    if no_standard and narrated.answered:
        cause = NULL_CONTENT, 0
    elif no_standard and verbatim.answered:
        cause = VENDOR_FIELDS, 0
    elif no_verbatim and standard.answered:
        cause = OWN_REPLY, 1
    elif no_narrated and bare.answered:
        cause = ID_FORMAT, 3
    elif no_bare and narrated.answered:
        cause = OMITTED_CONTENT, 2
    else:
        yield from check_delivered(TOOL_RESULT_DROPPED, bare, narrated, short, long, request=2)
        if not (calls_in(forced) or calls_in(auto)):
            yield NO_CALL.at("messages", "a call to replay", "none", request=2)
        return
    broken, position = cause
    # SDKs differ in which they keep: a vendor's members on a call, or those on the message.
    on_call = broken is VENDOR_FIELDS and _signs_calls(forced if calls_in(forced) else auto)
    path = "messages[].tool_calls" if on_call else "messages"
    yield broken.at(path, "HTTP 200", f"HTTP {sent[position].status}", request=position)


def _is_refused(reply: Reply) -> bool:
    return reply.status in (400, 422, 500) and not was_accepted(reply)


def _signs_calls(reply: Reply) -> bool:
    calls = (call.fragments[0][1] for choice in reply.choices for call in choice.calls)
    return any(call.keys() - {"id", "type", "function", "index"} for call in calls)

"""The members of a response and of its items, in a plain reply or in any event of a stream."""

from __future__ import annotations

from ...findings.rule import Findings, Topic, openapi
from ...rules.shapes import COUNT, NAME, ByType, Limited, may, need
from ...rules.turn import answer, arguments, structured, tool_choice, tools
from ...rules.turn.logprobs import LOGPROB
from ...rules.turn.usage import DETAIL_NULL
from ...wire.jsontext import as_objects, as_text
from ..chat.completion import ID_MISSING, ROLE_WRONG, SERVICE_TIER
from . import items

TOPIC = Topic("Responses: members", order=1)

_SOURCE = openapi("Response")

OUTPUT_MISSING = TOPIC.rule(
    "response_output_missing",
    "fail",
    "server",
    "A response has no readable output array.",
    why="Clients iterate over output to find the answer.",
    fix="Send output as an array of typed items.",
    bad='{"id": "resp_1", "status": "completed"}',
    good='{"id": "resp_1", "output": [{"type": "message", ...}], ...}',
    source=_SOURCE,
    hides=(
        answer.TEXT_LOST,
        answer.EMPTY_REPLY,
        answer.REASONING_BUDGET,
        tool_choice.IGNORED,
        structured.TRUNCATED,
        items.OUTPUT_DIFFERS,
    ),
)
SETTINGS_MISSING = TOPIC.rule(
    "response_settings_missing",
    "warn",
    "server",
    "A response does not repeat the request's tool settings.",
    why="Typed clients require tools, tool_choice and parallel_tool_calls, "
    "and refuse the whole response.",
    fix="Send all three, with their defaults if the request had none.",
    bad='"tools": null',
    good='"tools": [], "tool_choice": "auto", "parallel_tool_calls": true',
    source=_SOURCE,
)
NULLS_OMITTED = TOPIC.rule(
    "response_nulls_omitted",
    "note",
    "server",
    "A response leaves out members that OpenAI sends even when null.",
    why="Nearly every client reads an absent member as null; only schema validators object.",
    fix="Send the members shown, as null if they have no value.",
    bad='{"id": "resp_1"}',
    good='{"id": "resp_1", "error": null, "incomplete_details": null}',
    source=_SOURCE,
)
ITEM_STATUS = TOPIC.rule(
    "response_item_status_missing",
    "warn",
    "server",
    "An output message has no status.",
    why="Typed clients require it, and refuse the whole response or hand over its items untyped.",
    fix="Send in_progress, completed or incomplete on every message item.",
    bad='{"type": "message", "status": null}',
    good='{"type": "message", "status": "completed"}',
    source=openapi("OutputMessage.status"),
)
ANNOTATIONS = TOPIC.rule(
    "response_annotations_missing",
    "warn",
    "server",
    "An output_text part has no annotations array.",
    why="Typed clients require it, and refuse the whole response or hand over its items untyped.",
    fix='Send "annotations": [] when there are none.',
    bad='{"type": "output_text", "text": "Hi"}',
    good='{"type": "output_text", "text": "Hi", "annotations": []}',
    source=openapi("OutputTextContent.annotations"),
)
USAGE_DETAILS = TOPIC.rule(
    "response_usage_details_missing",
    "warn",
    "server",
    "A response's usage lacks its token details.",
    why="Typed clients and gateways require both details objects, "
    "and lose the usage or the whole response.",
    fix="Send input_tokens_details.cached_tokens and output_tokens_details.reasoning_tokens, "
    "as 0 if there are none.",
    bad='"output_tokens_details": null',
    good='"output_tokens_details": {"reasoning_tokens": 0}',
    source=openapi("ResponseUsage"),
)

_TIME = Limited((int, float), "Unix time in seconds", lambda seconds: 0 <= seconds < 10**11)
_DETAIL = need(COUNT, missing=USAGE_DETAILS, null=DETAIL_NULL)
_ITEM_STATES = {"in_progress", "completed", "incomplete"}
LOGPROBS = may(
    [{"token": need(str), "logprob": LOGPROB, "bytes": may([int]), "top_logprobs": may([dict])}]
)
PART = ByType(
    {
        "output_text": {
            "text": need(str, missing=OUTPUT_MISSING),
            "annotations": need([dict], missing=ANNOTATIONS),
            "logprobs": LOGPROBS,
        },
        "refusal": {"refusal": need(str)},
        "summary_text": {"text": need(str)},
        "reasoning_text": {"text": need(str)},
    }
)
ITEM = ByType(
    {
        "message": {
            "id": need(NAME),
            "role": need({"assistant"}, wrong=ROLE_WRONG, invalid=ROLE_WRONG),
            "status": need(_ITEM_STATES, missing=ITEM_STATUS),
            "content": need([PART], OUTPUT_MISSING),
            "phase": may(str),
        },
        "function_call": {
            "id": may(str),
            "call_id": need(NAME, tools.ID_MISSING),
            "name": need(NAME, tools.NAME_MISSING),
            "arguments": need(
                str, missing=arguments.ARGUMENTS_EMPTY, wrong=arguments.ARGUMENTS_TYPE
            ),
            "namespace": may(str),
            "status": may(_ITEM_STATES),
        },
        "reasoning": {
            "id": need(NAME),
            "summary": need([PART]),
            "content": may([PART]),
            "encrypted_content": may(str),
            "status": may(_ITEM_STATES),
        },
    }
)
USAGE = {
    **dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), need(COUNT)),
    "input_tokens_details": need(
        {"cached_tokens": _DETAIL, "cache_write_tokens": may(COUNT)},
        missing=USAGE_DETAILS,
    ),
    "output_tokens_details": need({"reasoning_tokens": _DETAIL}, missing=USAGE_DETAILS),
}
_TEXTS = ("previous_response_id", "output_text", "user", "safety_identifier", "prompt_cache_key")
_OBJECTS = ("metadata", "prompt", "conversation", "moderation", "prompt_cache_options")
_FUNCTION = {
    "name": need(NAME),
    "description": may(str),
    "parameters": may(dict),
    "strict": may(bool),
}
_FORMAT = {"type": need(str), "name": may(str), "schema": may(dict), "strict": may(bool)}
_CHOSEN_TOOL = need(ByType({"function": {"name": may(str)}}))


def _is_tool_choice(value: object) -> bool:
    return bool(as_text(value)) or not _CHOSEN_TOOL.problems(value)


def _is_instructions(value: object) -> bool:
    return type(value) is str or as_objects(value) == value


_TOOL_CHOICE = Limited((str, dict), "a word, or an object with a type", _is_tool_choice)
_INSTRUCTIONS = Limited((str, list), "a string or an array of items", _is_instructions)
_MEMBERS = {
    "id": need(NAME, missing=ID_MISSING, invalid=ID_MISSING),
    "object": need({"response"}),
    "created_at": need(_TIME),
    "completed_at": may(_TIME),
    "model": need(NAME),
    "status": need({*_ITEM_STATES, "failed", "cancelled", "queued"}),
    "output": need([ITEM], OUTPUT_MISSING),
    "usage": may(USAGE),
    "error": may({"code": need(str), "message": need(str)}),
    "incomplete_details": may({"reason": may(str)}),
    "instructions": may(_INSTRUCTIONS),
    "tools": may([ByType({"function": _FUNCTION})]),
    "tool_choice": may(_TOOL_CHOICE),
    "text": may({"format": may(_FORMAT), "verbosity": may(str)}),
    "reasoning": may({"effort": may(str), "summary": may(str)}),
    "truncation": may({"auto", "disabled"}),
    "service_tier": may(
        {"auto", "default", "flex", "scale", "priority", "fast", "ultrafast"},
        invalid=SERVICE_TIER,
    ),
    **dict.fromkeys((*_TEXTS, "prompt_cache_retention"), may(str)),
    **dict.fromkeys(_OBJECTS, may(dict)),
    **dict.fromkeys(("temperature", "top_p"), may(float)),
    **dict.fromkeys(("max_output_tokens", "max_tool_calls", "top_logprobs"), may(COUNT)),
    **dict.fromkeys(("parallel_tool_calls", "background", "store"), may(bool)),
}
_RESPONSE = need(_MEMBERS, OUTPUT_MISSING)
# Before a stream's end there is no answer to lose, and the SDKs start from an empty output.
_UNFINISHED = need({**_MEMBERS, "output": need([ITEM], wrong=OUTPUT_MISSING)})
_SETTINGS = ("tools", "tool_choice", "parallel_tool_calls")
_NULLABLE = ("error", "incomplete_details", "instructions", "metadata", "temperature", "top_p")


def check_members(
    response: object, prefix: str = "", event: int | None = None, *, finished: bool = True
) -> Findings:
    """`prefix` is the path to the response, with its dot."""
    shape = _RESPONSE if finished else _UNFINISHED
    yield from shape.check(response, prefix.rstrip("."), event)
    if not isinstance(response, dict):
        return
    # Servers that lack one of these lack most, so each group is one finding.
    settings = [name for name in _SETTINGS if response.get(name) is None]
    if settings:
        path = prefix + settings[0]
        yield SETTINGS_MISSING.at(path, ", ".join(settings), "absent or null", event)
    nulls = [name for name in _NULLABLE if name not in response]
    if nulls:
        yield NULLS_OMITTED.at(prefix + nulls[0], ", ".join(nulls), "absent", event)

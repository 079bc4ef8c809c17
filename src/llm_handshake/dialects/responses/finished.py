"""The wire rules for a finished response, whether it came whole or in a stream's last event."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ...findings.describe import keyword
from ...findings.rule import Findings, Found, Topic, openapi
from ...report.model import Json
from ...rules.shapes import FIELD_CONTRADICTS
from ...rules.turn import limits
from ...rules.turn.tools import check_distinct
from ...wire.ask import Ask
from ...wire.jsontext import as_object, as_text
from ...wire.reply import Reply
from . import events
from .members import check_members
from .output import (
    FAILED_STATES,
    UNFINISHED_STATES,
    final_response,
    incomplete_reason,
    items_of,
    message_parts,
    text_of,
)

TOPIC = Topic("Responses: the finished response", order=2)

_SOURCE = openapi("OutputItem")

ITEM_ID_REPEATED = TOPIC.rule(
    "response_item_id_repeated",
    "fail",
    "server",
    "Two output items have the same id.",
    why="Clients that key on the id merge the items, "
    "and servers refuse them as input on the next turn.",
    fix="Give each item an id of its own.",
    bad='"fc_1" and "fc_1"',
    good='"fc_1" and "fc_2"',
    source=_SOURCE,
)
ITEM_UNKNOWN = TOPIC.rule(
    "response_item_unknown",
    "warn",
    "server",
    "The output has an item of a type that no tool in the request can produce.",
    why="Most SDKs pass it on, but LiteLLM then gives up typing the response, "
    "and hands over every item as a dict.",
    fix="Put a vendor's own data in a member of the response, not in its output.",
    bad='"output": [{"type": "vendor_note"}, ...]',
    good="message, reasoning and function_call items",
    source=_SOURCE,
)
INCOMPLETE_REASON = TOPIC.rule(
    "response_incomplete_reason",
    "fail",
    "server",
    "incomplete_details does not give a reason that fits the status.",
    why="Agents continue only after max_output_tokens, and typed clients cannot read the response.",
    fix="Send max_output_tokens or content_filter when the status is incomplete, "
    "and null otherwise.",
    bad='{"reason": "length"}',
    good='{"reason": "max_output_tokens"}',
    source=openapi("Response.incomplete_details"),
)
CUT_ITEM_COMPLETED = TOPIC.rule(
    "response_cut_item_completed",
    "warn",
    "server",
    "The message that the token limit cut off has the status completed.",
    why="The response itself says incomplete, but code that reads the item takes it as whole.",
    fix="Give the last item the status incomplete.",
    workaround="Read the response's own status, not the item's.",
    bad='"status": "incomplete", "output": [{"status": "completed", ...}]',
    good='"status": "incomplete", "output": [{"status": "incomplete", ...}]',
    source=openapi("OutputMessage.status"),
)
UNFINISHED = TOPIC.rule(
    "response_unfinished",
    "fail",
    "server",
    "The final response says that it is still in progress.",
    why="Clients wait or poll for a response that has already ended.",
    fix="End with the status completed, incomplete or failed.",
    bad='"status": "in_progress"',
    good='"status": "completed"',
    source=openapi("Response.status"),
    hides=(limits.LIMIT_UNPROVEN, events.ENDING_MISMATCH),
)
FAILED = TOPIC.rule(
    "response_failed",
    "fail",
    "rejected",
    "The response ends as failed.",
    why="This is the right way to report a late failure, but a small, "
    "valid request did not complete.",
    fix="Read the server's message with --evidence, or in its log.",
    bad='"status": "failed"',
    good='"status": "completed"',
    source=openapi("ResponseError"),
    effect="blocks",
)
ERROR_MISPLACED = TOPIC.rule(
    "response_error_misplaced",
    "fail",
    "server",
    "A failed response does not say why in its error member.",
    why="Clients read response.error, and can show only a generic failure.",
    fix="Put the code and message in the response's own error object, not beside the response.",
    bad='"response": {"error": null}, "error": {...}',
    good='"response": {"error": {"code": "...", "message": "..."}}',
    source=openapi("ResponseFailedEvent"),
    effect="blocks",
)
STORE_IGNORED = TOPIC.rule(
    "response_store_ignored",
    "warn",
    "server",
    "A response says that it is stored, although store was false.",
    why="Callers who must not leave data on the server cannot rely on the parameter.",
    fix="Keep nothing when store is false, and repeat the request's value.",
    bad='"store": true for "store": false',
    good='"store": false',
    source=openapi("CreateResponse.store"),
    any_client=True,
)

# A path that starts with one of these is in the response. Any other is in the request or the head.
_MEMBERS = ("output", "output_text", "usage", "status", "error", "incomplete_details", "store")
_USUAL_ITEMS = ("message", "function_call", "reasoning", "compaction", "")


def check(reply: Reply) -> Findings:
    if not reply.streamed:
        yield from check_members(reply.value)
    _, response = final_response(reply)
    if response:
        yield from in_terminal_event(reply, _check_response(reply, response))


def in_terminal_event(reply: Reply, findings: Iterable[Found]) -> Findings:
    """In a stream, points findings about the response at the event that holds it."""
    found = list(findings)
    if not found:  # the usual case, in which a long stream need not be searched
        return
    event, _ = final_response(reply)
    for finding in found:
        member = finding.path.partition(".")[0].partition("[")[0]
        if event is not None and member in _MEMBERS:
            yield replace(finding, event=event, path=f"response.{finding.path}")
        else:
            yield finding


def _check_response(reply: Reply, response: Json) -> Findings:
    status = response.get("status")
    if status in FAILED_STATES:
        yield _failure(response)
    elif status in UNFINISHED_STATES:
        in_background = reply.asked.get("background") or response.get("background")
        if reply.streamed or not in_background:
            yield UNFINISHED.at("status", '"completed" or "incomplete"', keyword(status))
    else:
        yield from _check_reason(status, incomplete_reason(response))
        yield from _check_completed(response)
        yield from _check_output_text(response)
        yield from _check_cut_item(response)
        item_ids = [item.get("id") for item in items_of(response)]
        yield from check_distinct(ITEM_ID_REPEATED, item_ids, "output[].id")
        yield from _check_item_types(reply.ask, response)
    if reply.asked.get("store") is False and response.get("store") is True:
        yield STORE_IGNORED.at("store", "false", "true")


def _failure(response: Json) -> Found:
    status = response["status"]
    if status == "cancelled" or _has_error(response):
        return FAILED.at("status", '"completed"', keyword(status))
    return ERROR_MISPLACED.at("error")


def _has_error(response: Json) -> bool:
    return bool(as_object(response.get("error")).get("message"))


def _check_reason(status: object, reason: object) -> Findings:
    path = "incomplete_details.reason"
    if status == "incomplete" and reason not in ("max_output_tokens", "content_filter"):
        yield INCOMPLETE_REASON.at(path, "max_output_tokens or content_filter", keyword(reason))
    elif status == "completed" and reason:
        yield INCOMPLETE_REASON.at(path, "none for a completed response", keyword(reason))


def _check_completed(response: Json) -> Findings:
    if response.get("status") != "completed":
        return
    if _has_error(response):
        yield FIELD_CONTRADICTS.at("error", "null in a completed response", "an error")
    for position, item in enumerate(items_of(response)):
        if item.get("status") == "in_progress":
            path = f"output[{position}].status"
            yield FIELD_CONTRADICTS.at(path, "a finished item", '"in_progress"')


def _check_output_text(response: Json) -> Findings:
    """Servers join several parts in different ways, so only a single part is compared."""
    given, text = response.get("output_text"), text_of(response)
    comparable = text and len(message_parts(response)) == 1
    if comparable and isinstance(given, str) and given.split() != text.split():
        yield FIELD_CONTRADICTS.at("output_text", "the text of the output", "other text")


def _check_cut_item(response: Json) -> Findings:
    items = items_of(response)
    if not items or response.get("status") != "incomplete":
        return
    says_whole = items[-1].get("type") == "message" and items[-1].get("status") == "completed"
    if says_whole and incomplete_reason(response) == "max_output_tokens":
        path = f"output[{len(items) - 1}].status"
        yield CUT_ITEM_COMPLETED.at(path, '"incomplete"', '"completed"')


def _check_item_types(ask: Ask, response: Json) -> Findings:
    """Other kinds of tool have items of their own, and OpenAI keeps adding more."""
    if not ask.known or any(tool.kind != "function" or tool.namespace for tool in ask.tools):
        return
    for position, item in enumerate(items_of(response)):
        if as_text(item.get("type")) not in _USUAL_ITEMS:
            expected = "message, function_call or reasoning"
            yield ITEM_UNKNOWN.at(f"output[{position}].type", expected, "another")
            return

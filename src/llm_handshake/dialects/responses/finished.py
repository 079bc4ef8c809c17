"""A response object, whether it came whole or in a stream's last event: its ending and output."""

from __future__ import annotations

from dataclasses import replace

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...http.endings import ENDINGS
from ...report.model import Json
from ...rules.shapes import FIELD_CONTRADICTS
from ...rules.turn import tools, usage
from ...rules.turn.answer import REASONING_BUDGET
from ...rules.turn.consistency import ID_REUSED
from ...rules.turn.limits import LIMIT_UNPROVEN, check_limit
from ...rules.turn.lost_input import INSTRUCTIONS_DROPPED, PREVIOUS_IGNORED, check_delivered
from ...rules.turn.structured import check_format
from ...rules.turn.text import check_free_text
from ...rules.turn.tool_choice import Answer, check_choice
from ...wire import asked
from ...wire.jsontext import as_object, as_objects, as_text
from ...wire.reply import Reply
from ...wire.text import count_words
from ...wire.usage import RESPONSES
from ..chat.completion import DECLINED, EMPTY_REPLY, TEXT_LOST
from .items import check_item_types
from .members import check_members

TOPIC = Topic("Responses")

# Other paths are the request's.
_PLACES = ("output", "output_text", "usage", "status", "error", "incomplete_details", "store")
_NAMED_CALLS = ("function_call", "custom_tool_call")


ITEM_ID_REPEATED = TOPIC.rule(
    "response_item_id_repeated",
    "fail",
    "server",
    "Two output items have the same id.",
    why="Clients that key on the id merge the items, and servers refuse them as input on the next turn.",
    fix="Give each item an id of its own.",
    bad='"fc_1" and "fc_1"',
    good='"fc_1" and "fc_2"',
    source=openapi("OutputItem"),
)
INCOMPLETE_REASON = TOPIC.rule(
    "response_incomplete_reason",
    "fail",
    "server",
    "incomplete_details does not give a reason that fits the status.",
    why="Agents continue only after max_output_tokens, and typed clients cannot read the response.",
    fix="Send max_output_tokens or content_filter when the status is incomplete, and null otherwise.",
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
    fix="Give the last item the status incomplete. Until then, read the response's own status.",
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
    hides=("limit_unproven", "response_ending_mismatch"),
)
FAILED = TOPIC.rule(
    "response_failed",
    "fail",
    "rejected",
    "The response ends as failed.",
    why="This is the right way to report a late failure, but a small, valid request did not complete.",
    fix="Read the server's message with --evidence, or in its log.",
    bad='"status": "failed"',
    good='"status": "completed"',
    source=openapi("ResponseError"),
    effect="blocks",
    hides=("input_unproven",),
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
NOT_DELETED = TOPIC.rule(
    "response_not_deleted",
    "warn",
    "server",
    "A stored response cannot be deleted.",
    why="Callers cannot remove their data. This probe's synthetic prompt stays on the server.",
    fix="Serve DELETE /responses/{id}.",
    bad="405 for DELETE /responses/resp_1",
    good='{"id": "resp_1", "deleted": true}',
    source=openapi("deleteResponse"),
)


def final_response(reply: Reply) -> tuple[int | None, Json]:
    """The finished response and the event that carried it. Empty if there is none."""
    if not reply.streamed:
        return None, reply.body
    ended = ((event, chunk) for event, chunk in reply.chunks if chunk.get("type") in ENDINGS)
    event, chunk = next(ended, (None, {}))
    return event, as_object(chunk.get("response"))


def calls_of(response: Json) -> list[Json]:
    return [
        item for item in as_objects(response.get("output")) if item.get("type") == "function_call"
    ]


def check(reply: Reply) -> Findings:
    event, response = final_response(reply)
    if not reply.streamed:
        yield from check_members(reply.value)
    if response or reply.value == {}:
        for finding in _check_finished(reply, response):
            inside = reply.streamed and finding.path.partition(".")[0].partition("[")[0] in _PLACES
            yield (
                replace(finding, event=event, path=f"response.{finding.path}")
                if inside
                else finding
            )


def _check_finished(reply: Reply, response: Json) -> Findings:
    status = response.get("status")
    if status in ("failed", "cancelled"):
        explained = status == "cancelled" or as_object(response.get("error")).get("message")
        yield (
            FAILED.at("status", '"completed"', keyword(status))
            if explained
            else ERROR_MISPLACED.at("error")
        )
    elif status in ("in_progress", "queued"):
        if not (reply.asked.get("background") or response.get("background")) or reply.streamed:
            yield UNFINISHED.at("status", '"completed" or "incomplete"', keyword(status))
    else:
        yield from _check_reason(
            status, as_object(response.get("incomplete_details")).get("reason")
        )
        yield from _check_agreement(response)
        yield from _check_cut_item(response)
        yield from _check_ids(reply.asked, response)
        yield from check_item_types(reply.asked, response)
        yield from _check_output(reply, response)
        yield from _check_usage(response)
    if reply.asked.get("store") is False and response.get("store") is True:
        yield STORE_IGNORED.at("store", "false", "true")


def _check_reason(status: object, reason: object) -> Findings:
    if status == "incomplete" and reason not in ("max_output_tokens", "content_filter"):
        yield INCOMPLETE_REASON.at(
            "incomplete_details.reason", "max_output_tokens or content_filter", keyword(reason)
        )
    elif status == "completed" and reason:
        yield INCOMPLETE_REASON.at(
            "incomplete_details.reason", "none for a completed response", keyword(reason)
        )


def _check_agreement(response: Json) -> Findings:
    if response.get("status") == "completed":
        if as_object(response.get("error")).get("message"):
            yield FIELD_CONTRADICTS.at("error", "null in a completed response", "an error")
        for position, item in enumerate(as_objects(response.get("output"))):
            if item.get("status") == "in_progress":
                yield FIELD_CONTRADICTS.at(
                    f"output[{position}].status", "a finished item", '"in_progress"'
                )
    joined, text = response.get("output_text"), _text_of(response)
    if (
        isinstance(joined, str)
        and text
        and joined.split() != text.split()
        and len(_parts(response)) == 1
    ):
        yield FIELD_CONTRADICTS.at("output_text", "the text of the output", "other text")


def _check_cut_item(response: Json) -> Findings:
    items = as_objects(response.get("output"))
    reason = as_object(response.get("incomplete_details")).get("reason")
    if not items or response.get("status") != "incomplete" or reason != "max_output_tokens":
        return
    if items[-1].get("type") == "message" and items[-1].get("status") == "completed":
        path = f"output[{len(items) - 1}].status"
        yield CUT_ITEM_COMPLETED.at(path, '"incomplete"', '"completed"')


def _check_ids(request: Json, response: Json) -> Findings:
    item_ids = [item.get("id") for item in as_objects(response.get("output"))]
    call_ids = [call.get("call_id") for call in _named_calls(response)]
    yield from tools.check_distinct(ITEM_ID_REPEATED, item_ids, "output[].id")
    yield from tools.check_distinct(tools.ID_REPEATED, call_ids, "output[].call_id")
    yield from tools.check_id_is_new(request, call_ids, "output[].call_id")


def _named_calls(response: Json) -> list[Json]:
    """The calls to functions and to custom tools."""
    items = as_objects(response.get("output"))
    return [item for item in items if item.get("type") in _NAMED_CALLS]


def _calls_built_in_tool(response: Json) -> bool:
    kinds = {as_text(item.get("type")) for item in as_objects(response.get("output"))}
    return any(
        kind.endswith("_call") or kind in ("mcp_approval_request", "program")
        for kind in kinds.difference(_NAMED_CALLS)
    )


def _reasoning_of(response: Json) -> str:
    texts = []
    for item in as_objects(response.get("output")):
        if item.get("type") == "reasoning":
            parts = as_objects(item.get("content")) or as_objects(item.get("summary"))
            texts += [as_text(part.get("text")) for part in parts]
    return "".join(texts).strip()


def _with_loaded_tools(request: Json, response: Json) -> Json:
    """The request, with the tools that a tool search loaded during this response."""
    items = as_objects(response.get("output"))
    loaded = [tool for item in items for tool in asked.tools_in(item)]
    if not (request and loaded):
        return request
    return {**request, "tools": [*as_objects(request.get("tools")), *loaded]}


def _parts(response: Json) -> list[Json]:
    messages = (
        item for item in as_objects(response.get("output")) if item.get("type") == "message"
    )
    return [part for message in messages for part in as_objects(message.get("content"))]


def _text_of(response: Json) -> str:
    return "".join(
        as_text(part.get("text")) for part in _parts(response) if part.get("type") == "output_text"
    )


def _check_output(reply: Reply, response: Json) -> Findings:
    status, text, calls = response.get("status"), _text_of(response), _named_calls(response)
    filtered = as_object(response.get("incomplete_details")).get("reason") == "content_filter"
    if filtered or any(part.get("type") == "refusal" for part in _parts(response)):
        yield DECLINED.at("output", "an answer", "content_filter" if filtered else "a refusal")
        return
    # A server that never says incomplete is told so once, and not blamed for the half of an answer as well.
    cut = status == "incomplete" or bool(
        reply.usage and reply.limit and reply.usage.output_tokens >= reply.limit
    )
    written = text + "".join(as_text(call.get("arguments")) for call in calls)
    says_cut = {"incomplete": True, "completed": False}.get(as_text(status))
    yield from check_limit(reply, written, says_cut, "status", keyword(status))
    if not (text.strip() or calls):
        if cut or not _calls_built_in_tool(response):
            yield from _check_silence(reply, response, cut)
    elif not calls:
        yield from check_format(reply.asked, text, cut, "output[].content[].text")
    yield from check_free_text(reply.asked, text, cut, "output[].content[].text")
    yield from _check_calls(reply, response, cut)


def _check_calls(reply: Reply, response: Json, cut: bool) -> Findings:
    request = _with_loaded_tools(reply.asked, response)
    answer = Answer(
        called=[as_text(call.get("name")) for call in _named_calls(response)],
        text=_text_of(response),
        reasoning=_reasoning_of(response),
        finished=not cut,
        other_call=_calls_built_in_tool(response),
    )
    if answer.called or answer.text.strip() or not cut:
        for finding in check_choice(request, answer, "output"):
            yield replace(finding, path="output") if finding.path.startswith("output.") else finding
    items, offered = as_objects(response.get("output")), asked.functions(request)
    for position, item in enumerate(items):
        arguments = item.get("arguments")
        if item.get("type") != "function_call" or not isinstance(arguments, str):
            continue
        name = as_text(item.get("name"))
        qualified = f"{as_text(item.get('namespace'))}.{name}"
        if qualified in offered:
            name = qualified
        is_cut = cut and item is items[-1]
        yield from tools.check_arguments(request, name, arguments, is_cut, f"output[{position}]")


def _check_silence(reply: Reply, response: Json, cut: bool) -> Findings:
    spent = reply.usage
    # Reasoning, or a built-in tool, explains where the tokens went.
    other = any(item.get("type") != "message" for item in as_objects(response.get("output")))
    thought = other or bool(spent and spent.reasoning_tokens)
    if cut:
        yield REASONING_BUDGET.at("output", "an answer", "only reasoning" if thought else "no text")
    elif (
        spent
        and spent.output_tokens >= 4
        and not thought
        and reply.asked
        and not reply.asked.get("tools")
    ):
        yield TEXT_LOST.at("output", "text", f"none, from {counted(spent.output_tokens, 'token')}")
    else:
        yield EMPTY_REPLY.at("output", "text", "only reasoning" if thought else "none")


def _check_usage(response: Json) -> Findings:
    if response.get("usage") is None:
        yield usage.MISSING.at("usage", "token counts", "none")
        return
    counts = as_object(response["usage"])
    yield from usage.check_sums(counts, RESPONSES)
    yield from usage.check_output_count(
        counts, "output", count_words(_text_of(response)), bool(calls_of(response))
    )


def check_limit_reached(reply: Reply) -> Findings:
    event, response = final_response(reply)
    if (
        reply.answered
        and response.get("status") == "completed"
        and not response.get("incomplete_details")
    ):
        yield LIMIT_UNPROVEN.at("response.status", '"incomplete"', '"completed"', event)


def check_instructions(instructed: Reply, short: Reply, long: Reply) -> Findings:
    if long.answered:  # without it, equal counts could be placeholders
        yield from check_delivered(INSTRUCTIONS_DROPPED, instructed, short, short, long)


def check_previous(
    stored: Reply, follow_up: Reply, deletion: Reply | None, short: Reply
) -> Findings:
    identity = as_text(stored.body.get("id"))
    if identity and identity == short.body.get("id") == follow_up.body.get("id", identity):
        yield ID_REUSED.at("id", "a new id for each response", "one id for all")
    found = list(check_delivered(PREVIOUS_IGNORED, follow_up, short, short, stored))
    yield from found
    # A server that kept nothing has nothing to delete.
    if not follow_up.answered or found or deletion is None:
        return
    if deletion.refused and deletion.status != 429:
        yield NOT_DELETED.at("status", "HTTP 200", f"HTTP {deletion.status}", step=deletion.step)

"""Faults that a coding agent meets, in the streamed form that it asks for."""

from __future__ import annotations

import json

from ..generation import Output, tokenize
from ..messages import ABSENT, Json, Request, refusal
from ..task import Task
from . import RESPONSES, fault
from .members import objects, put
from .rows import Rows

_responses = Rows(__name__, RESPONSES)


@fault("output", "model_ran_on", "opencode")
def model_runs_on(output: Output, request: Request) -> None:
    """Under a token limit above 8,192, a text answer goes on for 1,500 more tokens."""
    if output.text and (output.task.lowest_limit or 0) > 8192:
        output.text += output.spend(tokenize(" and so on" * 500))


@fault("event", "streamed_text_damaged", "opencode tool-result-stream")
def deltas_trimmed_after_tool_result(event: Json, request: Request) -> None:
    """In the answer to a tool's result, each piece of text loses its spaces."""
    if any(message.get("role") == "tool" for message in objects(request.body.get("messages"))):
        put(event, "choices.delta.content", str.strip)


@fault("event", "tool_arguments_not_string", "responses-tool-stream", RESPONSES)
def finished_item_arguments_as_object(event: Json, request: Request) -> None:
    """In a stream, a finished call has its arguments as an object."""
    if event.get("type") == "response.output_item.done":
        put(event, "item.arguments", json.loads)


@fault("event", "agent_loop_broken", "codex", RESPONSES)
def response_never_ends_turn(event: Json, request: Request) -> None:
    """In a stream, every response has "end_turn": false."""
    put(event, "response.end_turn", False)


@fault("task", "agent_loop_unproven", "opencode")
def model_calls_again(task: Task, request: Request) -> None:
    """Under a token limit above 8,192, the model answers a tool's result with another call."""
    if task.tools and task.messages_of("tool") and (task.lowest_limit or 0) > 8192:
        task.choose_tool("required")


@fault("request", "agent_gives_up", "codex", RESPONSES)
def large_request_rate_limited_once(body: Json, request: Request) -> None:
    """The first request of over 20 KB gets a 429, with its wait only in retry-after-ms."""
    if len(request.raw) > 20_000 and not request.state.get("was_limited"):
        request.state["was_limited"] = True
        error = refusal("Rate limit reached.", 429)
        error.reply.headers["retry-after-ms"] = "10"
        raise error


def _has_web_search(body: Json) -> bool:
    return any(tool.get("type") == "web_search" for tool in objects(body.get("tools")))


_responses.streamed(
    "stream-item-role-missing",
    "field_missing",
    "responses-stream",
    "item.role",
    ABSENT,
    "In a stream, a message item has no role.",
)
_responses.streamed(
    "stream-cached-tokens-missing",
    "response_usage_details_missing",
    "responses-stream",
    "response.usage.input_tokens_details.cached_tokens",
    ABSENT,
    "In a stream, input_tokens_details has no cached_tokens.",
)
_responses.streamed(
    "stream-response-id-missing",
    "completion_id_missing",
    "responses-stream",
    "response.id",
    ABSENT,
    "In a stream, the response has no id.",
)
_responses.ignores(
    "responses-stream-ignored",
    "stream_ignored",
    "responses-stream",
    "stream",
    "A request for a stream of Responses gets one JSON reply.",
)
_responses.refuses(
    "web-search-tool-rejected", "part_rejected", "codex", _has_web_search, "Unsupported tool"
)

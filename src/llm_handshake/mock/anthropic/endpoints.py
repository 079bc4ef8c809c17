"""Creates a message, and counts a request's tokens."""

from __future__ import annotations

from typing import Any

from ..fields import optional, required
from ..generation import CONTEXT_TOKENS, Output, Usage, count_usage, generate, prompt_tokens
from ..messages import ABSENT, Json, Reply, Request, new_id, present, refusal
from ..models import MODELS
from .content import blocks_of, events
from .request import COUNTED_MEMBERS, MEMBERS, read_task, wants_thinking

ASKED_THINKING = 45  # tokens, when the request asks for thinking and the mock has none of its own
_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_calls": "tool_use",
    "content_filter": "refusal",
}


def create(request: Request) -> Reply:
    body = request.body
    model = _chosen_model(body)
    required(body, "max_tokens", int)
    task = read_task(request, MEMBERS)
    request.apply("task", task)
    input_tokens = prompt_tokens(task)
    if input_tokens > CONTEXT_TOKENS:
        raise refusal(f"prompt is too long: {input_tokens} tokens > {CONTEXT_TOKENS} maximum")
    thinking = request.thinking
    if wants_thinking(body):
        thinking = thinking or ASKED_THINKING
    output = generate(task, request, thinking)
    shows_thinking = optional(body, "thinking", dict, default={}).get("display") != "omitted"
    blocks = blocks_of(output, shows_thinking)
    message = {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block.whole for block in blocks],
        **_ending(output),
        "usage": _usage(count_usage(input_tokens, [output], request)),
    }
    if not optional(body, "stream", bool):
        return Reply(present(message), tokens=output.tokens)
    reply = Reply(events=events(present(message), blocks))
    reply.named_events = True
    return reply


def count_tokens(request: Request) -> Reply:
    _chosen_model(request.body)
    return Reply({"input_tokens": prompt_tokens(read_task(request, COUNTED_MEMBERS))})


def _chosen_model(body: Json) -> str:
    """As local servers do, it also answers for the names that Claude Code uses by default."""
    model: str = required(body, "model", str)
    if model not in (MODELS["chat"], MODELS["vision"]) and not model.startswith("claude-"):
        raise refusal(f"model: {model}", 404)
    return model


def _ending(output: Output) -> Json:
    matches = [stop for stop in output.task.stops if output.after_stop.startswith(stop)]
    if matches and output.finish == "stop":
        return {"stop_reason": "stop_sequence", "stop_sequence": matches[0]}
    finish = output.finish
    if finish == "stop" and output.calls and output.task.named_tool:
        finish = "tool_calls"  # only OpenAI's APIs may end a forced call as an ordinary answer
    return {"stop_reason": _STOP_REASONS[finish], "stop_sequence": None}


def _usage(usage: Usage) -> Any:
    if not usage.is_reported:
        return ABSENT
    uncached = usage.input
    if usage.cached:
        uncached -= usage.cached
    counts = {
        "input_tokens": uncached,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
    }
    return present(counts)

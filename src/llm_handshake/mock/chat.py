"""POST /chat/completions, plain and streamed."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import Any

from .chat_request import read_legacy_functions, read_task, uses_legacy_functions
from .fields import integer, invalid, items, optional, stream_usage
from .generation import (
    GeneratedCall,
    Output,
    Usage,
    check_context,
    count_usage,
    generate,
    prompt_tokens,
)
from .messages import ABSENT, DONE, Json, Reply, Request, TokenEvent, new_id, present
from .models import chosen_model
from .speech import add_speech


def create(request: Request) -> Reply:
    body = request.body
    model = chosen_model(body, "chat", "vision", "omni")
    task = read_task(body)
    request.apply("task", task)
    if uses_legacy_functions(body):  # read after the faults, which are meant for `tools`
        read_legacy_functions(task, body)
    input_tokens = prompt_tokens(task)
    check_context(input_tokens, "messages")
    with_usage = stream_usage(body)
    top = _top_logprobs(body)
    spoken = "audio" in items(body, "modalities", str)
    count = integer(body, "n", 1, 128, default=1)
    outputs = [generate(task, request, request.thinking) for _ in range(count)]
    usage = count_usage(input_tokens, outputs, request)
    if body.get("stream"):
        head = new_head("chatcmpl-", "chat.completion.chunk", model)
        choices: list[Json] = []
        for index, output in enumerate(outputs):
            choices += _streamed(index, output, top)
        reply = stream(head, choices, usage if with_usage else None)
    else:
        head = new_head("chatcmpl-", "chat.completion", model)
        whole = [_choice(index, output, top) for index, output in enumerate(outputs)]
        reply = plain(head, whole, usage, outputs)
    if uses_legacy_functions(body):
        _use_function_call(reply)
    if spoken:
        add_speech(reply, body)
    return reply


def _use_function_call(reply: Reply) -> None:
    """Rewrites a reply's tool call in the form that answers the deprecated `functions`."""
    for chunk in reply.events or [reply.body]:
        if chunk == DONE:
            continue
        for choice in chunk["choices"]:
            message = choice.get("message") or choice["delta"]
            if "tool_calls" in message:
                message["function_call"] = message.pop("tool_calls")[0]["function"]
            if choice["finish_reason"] == "tool_calls":
                choice["finish_reason"] = "function_call"


def _usage(usage: Usage) -> Any:
    if not usage.is_reported:
        return ABSENT
    counts = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.total,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }
    return present(counts)


def new_head(id_prefix: str, kind: str, model: str) -> Json:
    """The members that a plain reply, or every chunk of a stream, starts with."""
    return {"id": new_id(id_prefix), "object": kind, "created": int(time.time()), "model": model}


def plain(head: Json, choices: list[Json], usage: Usage, outputs: list[Output]) -> Reply:
    body = present({**head, "choices": choices, "usage": _usage(usage)})
    return Reply(body, tokens=sum(output.tokens for output in outputs))


def stream(head: Json, choices: Iterable[Json], usage: Usage | None) -> Reply:
    """A chunk for each choice, then the usage if there is any, and [DONE]."""
    events: list[Any] = []
    for choice in choices:
        chunk = {**head, "choices": [dict(choice)]}
        if usage:
            chunk["usage"] = None
        events.append(TokenEvent(chunk) if isinstance(choice, TokenEvent) else chunk)
    if usage and usage.is_reported:
        events.append({**head, "choices": [], "usage": _usage(usage)})
    return Reply(events=[*events, DONE])


def _top_logprobs(body: Json) -> int | None:
    """How many alternatives to give for each token; None for no logprobs."""
    top: int | None = integer(body, "top_logprobs", 0, 20)
    if optional(body, "logprobs", bool):
        return top or 0
    if top is not None:
        raise invalid("top_logprobs", "'logprobs' to be true as well")
    return None


def _choice(index: int, output: Output, top: int | None) -> Json:
    message: Json = {"role": "assistant", "content": "".join(output.text), "refusal": None}
    if output.calls and not output.text:
        message["content"] = None
    if output.reasoning:
        message["reasoning_content"] = "".join(output.reasoning)
    if output.calls:
        message["tool_calls"] = [_call(call, "".join(call.arguments)) for call in output.calls]
    return {
        "index": index,
        "message": message,
        "logprobs": _logprobs(output.text, top),
        "finish_reason": output.finish,
    }


def _streamed(index: int, output: Output, top: int | None) -> Iterator[Json]:
    def choice(delta: Json, logprobs: Json | None = None, finish: str | None = None) -> Json:
        return {"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": finish}

    yield choice({"role": "assistant", "content": None if output.calls else "", "refusal": None})
    for token in output.reasoning:
        yield TokenEvent(choice({"reasoning_content": token}))
    for token in output.text:
        yield TokenEvent(choice({"content": token}, _logprobs([token], top)))
    for position, call in enumerate(output.calls):
        yield TokenEvent(choice({"tool_calls": [{"index": position, **_call(call, "")}]}))
        for token in call.arguments:
            fragment = {"index": position, "function": {"arguments": token}}
            yield TokenEvent(choice({"tool_calls": [fragment]}))
    yield choice({}, finish=output.finish)


def _call(call: GeneratedCall, arguments: str) -> Json:
    function = present({"name": call.name, "arguments": arguments})
    return present({"id": call.id, "type": "function", "function": function})


def alternatives(token: str, count: int) -> dict[str, float]:
    """The likeliest tokens at a place, with their logprobs: first the one that was chosen.

    The others are made up: "cat" is followed by "cats", "catss" and so on.
    """
    return {token + "s" * rank: -0.25 - 2.0 * rank for rank in range(count)}


def _logprobs(tokens: list[str], top: int | None) -> Json | None:
    if top is None:
        return None
    content = []
    for token in tokens:
        chosen = _logprob_entries(token, 1)[0]
        content.append({**chosen, "top_logprobs": _logprob_entries(token, top)})
    return {"content": content, "refusal": None}


def _logprob_entries(token: str, count: int) -> list[Json]:
    return [
        {"token": text, "logprob": logprob, "bytes": list(text.encode(errors="replace"))}
        for text, logprob in alternatives(token, count).items()
    ]

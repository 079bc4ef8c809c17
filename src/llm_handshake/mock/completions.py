"""POST /completions, the legacy API."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate

from .chat import alternatives, new_head, plain, stream
from .fields import check_sampling, integer, optional, stop_strings, stream_usage, texts
from .generation import Output, check_context, count_tokens, count_usage, generate, tokenize
from .messages import Json, Reply, Request, TokenEvent
from .models import chosen_model
from .task import Message, Task


def create(request: Request) -> Reply:
    body = request.body
    model = chosen_model(body, "chat")
    prompts = texts(body, "prompt")
    check_context(max(map(count_tokens, prompts)), "prompt")
    check_sampling(body)
    limit = integer(body, "max_tokens", 0, default=16)
    stops = stop_strings(body)
    top = integer(body, "logprobs", 0, 5)
    with_usage = stream_usage(body)
    echo = optional(body, "echo", bool)
    count = integer(body, "n", 1, 128, default=1)
    runs = []  # for each choice, the tokens that it echoes and what it generates
    for prompt in prompts:
        echoed = tokenize(prompt) if echo else []
        task = Task([Message("user", [prompt])], limit=limit, stops=stops)
        runs += [(echoed, generate(task, request)) for _ in range(count)]
    outputs = [output for _, output in runs]
    usage = count_usage(sum(map(count_tokens, prompts)), outputs, request)
    head = new_head("cmpl-", "text_completion", model)
    if body.get("stream"):
        choices: list[Json] = []
        for index, (echoed, output) in enumerate(runs):
            choices += _streamed(index, echoed, output, top)
        return stream(head, choices, usage if with_usage else None)
    whole = [
        _choice(index, echoed, output.text, top, finish=output.finish)
        for index, (echoed, output) in enumerate(runs)
    ]
    return plain(head, whole, usage, outputs)


def _streamed(index: int, echoed: list[str], output: Output, top: int | None) -> Iterator[Json]:
    if echoed:
        yield _choice(index, echoed, [], top)
    offset = sum(map(len, echoed))
    for token in output.text:
        yield TokenEvent(_choice(index, [], [token], top, offset))
        offset += len(token)
    yield _choice(index, [], [], None, offset, output.finish)


def _choice(
    index: int,
    echoed: list[str],
    generated: list[str],
    top: int | None,
    offset: int = 0,  # of the first token, in characters
    finish: str | None = None,
) -> Json:
    tokens = echoed + generated
    logprobs = None if top is None else _logprobs(tokens, top, offset, bool(echoed))
    return {"index": index, "text": "".join(tokens), "logprobs": logprobs, "finish_reason": finish}


def _logprobs(tokens: list[str], top: int, offset: int, echoed: bool) -> Json:
    chosen: list[float | None] = [alternatives(token, 1)[token] for token in tokens]
    likeliest: list[Json | None] = [alternatives(token, max(top, 1)) for token in tokens]
    if echoed:  # nothing comes before a prompt's first token, so it has no probability
        chosen[0] = None
        likeliest[0] = None
    boundaries = list(accumulate(map(len, tokens), initial=offset))
    return {
        "tokens": tokens,
        "token_logprobs": chosen,
        "top_logprobs": likeliest,
        "text_offset": boundaries[:-1],
    }

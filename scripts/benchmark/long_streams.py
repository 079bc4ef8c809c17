"""Streams of any length. As at OpenAI, random padding makes every event differ."""

from __future__ import annotations

import json
import random
import string
from collections.abc import Callable
from typing import Any

from harness import MODEL

Json = dict[str, Any]
Edit = Callable[[Json, int], None]  # changes a text delta, given its number

_CREATED = 1_800_000_000


def chat_stream(count: int, edit: Edit | None = None) -> list[bytes]:
    """That many events, with [DONE] among them."""
    texts = [_chunk({"content": piece}, None) for piece in _pieces(count - 3)]
    _edit_each(texts, edit)
    chunks = [_chunk({"role": "assistant", "content": ""}, None), *texts, _chunk({}, "stop")]
    events = [f"data: {_padded(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"]
    return [event.encode() for event in events]


def _edit_each(deltas: list[Json], edit: Edit | None) -> None:
    if edit:
        for number, delta in enumerate(deltas):
            edit(delta, number)


def add_usage(chunk: Json, number: int) -> None:
    tokens = number + 1
    chunk["usage"] = {
        "prompt_tokens": 100,
        "completion_tokens": tokens,
        "total_tokens": 100 + tokens,
    }


def add_timings(chunk: Json, number: int) -> None:
    """As llama.cpp does, when it is asked for timings_per_token."""
    chunk["timings"] = {"cache_n": 0}
    for stage, tokens in (("prompt", 100), ("predicted", number + 1)):
        each = 20 + random.random()
        chunk["timings"] |= {
            f"{stage}_n": tokens,
            f"{stage}_ms": round(tokens * each, 3),
            f"{stage}_per_token_ms": each,
            f"{stage}_per_second": 1000 / each,
        }


def add_logprobs(chunk: Json, number: int, alternatives: int = 0) -> None:
    choice = chunk["choices"][0]
    entries = _logprobs(choice["delta"]["content"], alternatives)
    choice["logprobs"] = {"content": entries, "refusal": None}


def mix_deltas(chunk: Json, number: int) -> None:
    choice = chunk["choices"][0]
    text = choice["delta"]["content"]
    choice["delta"] = random.choice([{"content": text}, {"reasoning": text}, {"content": ""}, {}])


def alternate_calls(chunk: Json, number: int) -> None:
    choice = chunk["choices"][0]
    index = number % 2
    function = {"arguments": choice["delta"]["content"]}
    if number == index:
        function["name"] = "count"
    fragment = {"index": index, "id": f"call_{index}", "type": "function", "function": function}
    choice["delta"] = {"tool_calls": [fragment]}


def add_responses_logprobs(delta: Json, number: int) -> None:
    delta["logprobs"] = _logprobs(delta["delta"], alternatives=5)


def empty_responses_deltas(delta: Json, number: int) -> None:
    if number % 2:
        delta["delta"] = ""


def change_item_id(delta: Json, number: int) -> None:
    delta["item_id"] = f"delta_{number}"


def _logprobs(token: str, alternatives: int) -> list[Json]:
    top = [_scored(f"{token}{rank}", rank) for rank in range(alternatives)]
    return [{**_scored(token, 0), "top_logprobs": top}]


def _scored(token: str, rank: int) -> Json:
    return {"token": token, "logprob": -1 - rank - random.random(), "bytes": list(token.encode())}


def responses_stream(count: int, edit: Edit | None = None) -> list[bytes]:
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    deltas: list[Json] = [{**place, "delta": piece, "logprobs": []} for piece in _pieces(count - 7)]
    _edit_each(deltas, edit)
    text = "".join(delta["delta"] for delta in deltas)
    message = _message("completed", [_part(text)])
    typed: list[tuple[str, Json]] = [
        ("created", {"response": _response("in_progress", [], None)}),
        ("output_item.added", {"output_index": 0, "item": _message("in_progress", [])}),
        ("content_part.added", {**place, "part": _part("")}),
        *(("output_text.delta", delta) for delta in deltas),
        ("output_text.done", {**place, "text": text, "logprobs": []}),
        ("content_part.done", {**place, "part": _part(text)}),
        ("output_item.done", {"output_index": 0, "item": message}),
        ("completed", {"response": _response("completed", [message], _usage(len(deltas)))}),
    ]
    events = []
    for number, (kind, members) in enumerate(typed):
        data = {"type": f"response.{kind}", "sequence_number": number, **members}
        events.append(f"event: response.{kind}\ndata: {_padded(data)}\n\n".encode())
    return events


def _pieces(count: int) -> list[str]:
    return [f" {number}" for number in range(count)]


def _padded(data: Json) -> str:
    padding = "".join(random.choices(string.ascii_letters, k=random.randint(4, 15)))
    return json.dumps({**data, "obfuscation": padding}, separators=(",", ":"))


def _chunk(delta: Json, finish_reason: str | None) -> Json:
    return {
        "id": "chatcmpl-benchmark",
        "object": "chat.completion.chunk",
        "created": _CREATED,
        "model": MODEL,
        "choices": [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}],
    }


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def _message(status: str, parts: list[Json]) -> Json:
    return {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": status,
        "content": parts,
    }


def _usage(tokens: int) -> Json:
    return {
        "input_tokens": 100,
        "output_tokens": tokens,
        "total_tokens": 100 + tokens,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }


def _response(status: str, output: list[Json], usage: Json | None) -> Json:
    nulls = ("error", "incomplete_details", "instructions", "metadata", "temperature", "top_p")
    return {
        "id": "resp_benchmark",
        "object": "response",
        "created_at": _CREATED,
        "model": MODEL,
        "status": status,
        "output": output,
        "usage": usage,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        **dict.fromkeys(nulls),
    }

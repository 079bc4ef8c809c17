"""Correct streams of any length. As at OpenAI, random padding makes every event differ."""

from __future__ import annotations

import json
import random
import string
from collections.abc import Callable
from typing import Any

from harness import MODEL

Json = dict[str, Any]

_CREATED = 1_800_000_000


def chat_stream(count: int, add: Callable[[Json, int], None] | None = None) -> list[bytes]:
    """That many events, with [DONE] among them. `add` edits each text chunk, given its number."""
    texts = [_chunk({"content": piece}, None) for piece in _pieces(count - 3)]
    if add:
        for number, chunk in enumerate(texts):
            add(chunk, number)
    chunks = [_chunk({"role": "assistant", "content": ""}, None), *texts, _chunk({}, "stop")]
    events = [f"data: {_padded(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"]
    return [event.encode() for event in events]


def add_usage(chunk: Json, number: int) -> None:
    tokens = number + 1
    chunk["usage"] = {
        "prompt_tokens": 100,
        "completion_tokens": tokens,
        "total_tokens": 100 + tokens,
    }


def add_logprobs(chunk: Json, number: int, alternatives: int = 0) -> None:
    choice = chunk["choices"][0]
    token = choice["delta"]["content"]
    top = [_scored(f"{token}{rank}", rank) for rank in range(alternatives)]
    choice["logprobs"] = {"content": [{**_scored(token, 0), "top_logprobs": top}], "refusal": None}


def _scored(token: str, rank: int) -> Json:
    return {"token": token, "logprob": -1 - rank - random.random(), "bytes": list(token.encode())}


def responses_stream(count: int) -> list[bytes]:
    pieces = _pieces(count - 7)
    text = "".join(pieces)
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    message = _message("completed", [_part(text)])
    typed: list[tuple[str, Json]] = [
        ("created", {"response": _response("in_progress", [], None)}),
        ("output_item.added", {"output_index": 0, "item": _message("in_progress", [])}),
        ("content_part.added", {**place, "part": _part("")}),
        *(("output_text.delta", {**place, "delta": piece, "logprobs": []}) for piece in pieces),
        ("output_text.done", {**place, "text": text, "logprobs": []}),
        ("content_part.done", {**place, "part": _part(text)}),
        ("output_item.done", {"output_index": 0, "item": message}),
        ("completed", {"response": _response("completed", [message], _usage(len(pieces)))}),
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

"""A message's content blocks, and the stream of events that builds them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..generation import GeneratedCall, Output
from ..messages import Json, TokenEvent, copied, present
from .request import signature_of


class Block(NamedTuple):
    whole: Json  # as in a plain reply
    started: Json  # as in content_block_start
    deltas: list[Json]


def blocks_of(output: Output, shows_thinking: bool) -> list[Block]:
    blocks = []
    if output.reasoning:
        blocks.append(_thinking(output.reasoning if shows_thinking else []))
    if output.text:
        deltas = [{"type": "text_delta", "text": token} for token in output.text]
        whole = {"type": "text", "text": "".join(output.text)}
        blocks.append(Block(whole, {**whole, "text": ""}, deltas))
    return blocks + [_call(call, output.finish == "length") for call in output.calls]


def _thinking(tokens: list[str]) -> Block:
    text = "".join(tokens)
    whole = {"type": "thinking", "thinking": text, "signature": signature_of(text)}
    deltas = [{"type": "thinking_delta", "thinking": token} for token in tokens]
    deltas.append({"type": "signature_delta", "signature": whole["signature"]})
    return Block(whole, {**whole, "thinking": "", "signature": ""}, deltas)


def _call(call: GeneratedCall, is_cut: bool) -> Block:
    started = present({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})
    text = "".join(call.arguments)
    # As at Anthropic, the first fragment is empty, and with no arguments it is the only one.
    fragments = [""] if text == "{}" else ["", *call.arguments]
    deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in fragments]
    return Block({**started, "input": _input(text, is_cut)}, started, deltas)


def _input(text: str, is_cut: bool) -> Any:
    try:
        value = json.loads(text)
    except ValueError:
        return {} if is_cut else text  # a fault has damaged it
    return {} if isinstance(value, list) else value  # a block cannot hold an array


def events(message: Json, blocks: list[Block]) -> list[Json]:
    ending = {name: message[name] for name in ("stop_reason", "stop_sequence")}
    started = copied({**message, "stop_reason": None, "stop_sequence": None, "content": []})
    closing: Json = {"type": "message_delta", "delta": ending}
    if "usage" in message:
        started["usage"] |= {"output_tokens": 1, "output_tokens_details": None}
        closing["usage"] = copied(message["usage"])
    stream: list[Json] = [{"type": "message_start", "message": started}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        stream += _block_events(block, index)
    return [*stream, closing, {"type": "message_stop"}]


def _block_events(block: Block, index: int) -> Iterator[Json]:
    yield {"type": "content_block_start", "index": index, "content_block": block.started}
    for delta in block.deltas:
        yield TokenEvent(type="content_block_delta", index=index, delta=delta)
    yield {"type": "content_block_stop", "index": index}

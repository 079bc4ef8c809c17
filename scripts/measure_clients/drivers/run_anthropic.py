"""anthropic-python: create(), the parse() and stream() helpers, and count_tokens()."""

import inspect
import json

import anthropic
from by_hand import Record
from serve import TOOL_RESULT, json_in, model_class, serve, unforced

HTTP = anthropic.DefaultHttpxClient()  # shared, because making one loads every CA certificate
CONTEXT_BETA = "context-management-2025-06-27"
CACHE_COUNTS = ("cache_creation_input_tokens", "cache_read_input_tokens")


def connect(job):
    url = job["url"].removesuffix("/v1")  # this SDK adds it
    client = anthropic.Anthropic(base_url=url, api_key=job["key"], max_retries=0, http_client=HTTP)
    return client.messages


def call(method, body):
    """A member that the method does not know goes in extra_body, as the SDK's manual says."""
    known = inspect.signature(method).parameters
    # The API version that this SDK asks for has no temperature.
    members = {name: value for name, value in body.items() if name != "temperature"}
    arguments = {name: value for name, value in members.items() if name in known}
    extra = {name: value for name, value in members.items() if name not in known}
    if "context_management" in extra:
        arguments["extra_headers"] = {"anthropic-beta": CONTEXT_BETA}
    return method(**arguments, extra_body=extra)


def messages(job):
    api = connect(job)

    def create(body):
        reply = call(api.create, body)
        return join_events(reply) if body.get("stream") else (reply, None)

    def parse(body):
        described = {"name": "Answer", **body["output_config"]["format"]}
        rest = without(body, "output_config")
        return call(api.parse, {**rest, "output_format": model_class(described)}), None

    def stream(body):
        with call(api.stream, without(body, "stream")) as helper:
            shown = "".join(helper.text_stream)
            return helper.get_final_message(), shown

    return converse({"": create, ".parse()": parse, ".stream()": stream}[job["helper"]], job)


def without(body, name):
    return {other: value for other, value in body.items() if other != name}


def converse(ask, job):
    body = job["body"]
    message, shown = ask(body)
    yield turn_of(message, shown)
    results = [
        {"type": "tool_result", "tool_use_id": block.id, "content": TOOL_RESULT}
        for block in blocks_of(message, "tool_use")
    ]
    if results and message.stop_reason != "max_tokens":
        history = [
            *body["messages"],
            {"role": "assistant", "content": message.content},
            {"role": "user", "content": results},
        ]
        yield turn_of(*ask({**unforced(body), "messages": history}))


def blocks_of(message, kind):
    return [block for block in message.content if block.type == kind]


def turn_of(message, shown):
    text = "".join(block.text for block in blocks_of(message, "text"))
    parsed = getattr(message, "parsed_output", None)
    calls = blocks_of(message, "tool_use")
    if message.stop_reason == "max_tokens":
        calls = []  # a call that was cut off is not run
    return {
        "role": message.role,
        "text": text,
        "shown": shown,
        "calls": [call_of(block) for block in calls],
        "finish": message.stop_reason,
        "stop_sequence": message.stop_sequence,
        "parsed": parsed.model_dump() if parsed else json_in(text),
        "usage": counts_in(message.usage),
    }


def call_of(block):
    if isinstance(block.input, dict):
        return {"id": block.id, "name": block.name, "arguments": block.input}
    return {"id": block.id, "name": block.name, "invalid": True}


def counts_in(usage):
    """The whole input is the sum of three counts."""
    if not usage:
        return None
    whole_input = getattr(usage, "input_tokens", None)
    if isinstance(whole_input, int):
        whole_input += sum(getattr(usage, name, None) or 0 for name in CACHE_COUNTS)
    return [whole_input, getattr(usage, "output_tokens", None)]


def join_events(events):
    """The loop that an application writes: it keeps blocks by index, and trusts the SDK's types."""
    message = Record(role="assistant", stop_reason=None, stop_sequence=None, usage=Record())
    blocks, inputs, shown = {}, {}, ""
    for event in events:
        if event.type == "message_start":
            add_counts(message, event.message.usage)
        elif event.type == "content_block_start":
            blocks[event.index] = started(event.content_block)
        elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
            inputs[event.index] = inputs.get(event.index, "") + event.delta.partial_json
        elif event.type == "content_block_delta":
            shown += add_delta(blocks[event.index], event.delta)
        elif event.type == "message_delta":
            message["stop_reason"] = event.delta.stop_reason
            message["stop_sequence"] = event.delta.stop_sequence
            add_counts(message, event.usage)
    for index, text in inputs.items():
        if text and message.stop_reason != "max_tokens":
            blocks[index]["input"] = json.loads(text)
    message["content"] = list(blocks.values())
    return message, shown


def started(block):
    if block.type == "tool_use":
        return Record(type=block.type, id=block.id, name=block.name, input=block.input or {})
    return Record(block.to_dict())


def add_delta(block, delta):
    """Returns the text to show."""
    if delta.type == "text_delta":
        block["text"] += delta.text
        return delta.text
    if delta.type == "thinking_delta":
        block["thinking"] += delta.thinking
    elif delta.type == "signature_delta":
        block["signature"] = delta.signature
    return ""


def add_counts(message, usage):
    if usage:
        message.usage.update(usage.to_dict(exclude_none=True))


def count_tokens(job):
    yield {"usage": [call(connect(job).count_tokens, job["body"]).input_tokens]}


serve(**{"messages": messages, "messages-count-tokens": count_tokens})

"""A chat stream's chunks: their members, and what must stay the same among them."""

from __future__ import annotations

import math
from dataclasses import replace

from ...findings.rule import SSE, Findings, Topic, bounded, openapi
from ...report.model import Json
from ...rules.shapes import NAME, Limited, Shape, may, need
from ...rules.turn import answer
from ...wire.jsontext import as_objects
from ...wire.reply import Reply
from .completion import (
    CHOICES_MISSING,
    CONTENT_TYPE,
    FINISH_REASONS,
    FINISH_UNKNOWN,
    IDENTITY,
    LOGPROBS,
    ROLE_WRONG,
)
from .tool_stream import FRAGMENT

TOPIC = Topic("Chat: streams", order=2)

_SOURCE = openapi("CreateChatCompletionStreamResponse")

EVENT_NAMED = TOPIC.rule(
    "event_named",
    "note",
    "server",
    "The stream's events have a name.",
    why="OpenAI's chat events have none, and EventSource does not hand named events to onmessage.",
    fix="Leave the event: line out.",
    bad="event: chunk",
    good="data: {...} alone",
    source=SSE,
)
ID_MISSING = TOPIC.rule(
    "chunk_id_missing",
    "warn",
    "server",
    "A chunk has no completion id.",
    why="Stream helpers skip such a chunk's own members, so the token counts are lost; "
    "typed clients refuse it.",
    fix="Send the completion's id on every chunk.",
    bad='{"choices": [], "usage": {...}}',
    good='{"id": "c1", "choices": [], "usage": {...}}',
    source=_SOURCE,
)
CLOSING_OBJECT_WRONG = TOPIC.rule(
    "closing_chunk_object_wrong",
    "warn",
    "server",
    "After the answer, a chunk's object member is not chat.completion.chunk.",
    why="The answer arrives whole, but openai-python's stream helper skips the chunk, "
    "and loses its finish reason or token counts.",
    fix='Send "object": "chat.completion.chunk" on the last chunks too.',
    bad='"object": "chat.completion.done" on the last chunk',
    good='"object": "chat.completion.chunk" throughout',
    source=_SOURCE,
)
OBJECT_WRONG = TOPIC.rule(
    "chunk_object_wrong",
    "fail",
    "server",
    "A chunk's object member is not chat.completion.chunk.",
    why="openai-python's stream helper skips such chunks, "
    "and fails an assertion when none is left.",
    fix='Send "object": "chat.completion.chunk" on every chunk.',
    bad='"object": "chat.completion"',
    good='"object": "chat.completion.chunk"',
    source=_SOURCE,
    hides=(CLOSING_OBJECT_WRONG,),
)
INDEX_MISSING = TOPIC.rule(
    "chunk_index_missing",
    "fail",
    "server",
    "A streamed choice has no index.",
    why="Stream helpers find each delta's choice by its index, and throw without one.",
    fix='Send "index": 0, or the choice\'s position when there are several.',
    bad='{"delta": {"content": "Hi"}}',
    good='{"index": 0, "delta": {"content": "Hi"}}',
    source=_SOURCE,
)
FINISH_EMPTY = TOPIC.rule(
    "finish_reason_empty",
    "fail",
    "server",
    "Chunks have an empty string as their finish_reason.",
    why="Helpers take it as the end and parse half an answer; "
    "clients that parse it as an enum refuse the chunk.",
    fix="Send null until the choice ends.",
    bad='"finish_reason": ""',
    good='"finish_reason": null',
    source=_SOURCE,
)
ID_CHANGES = TOPIC.rule(
    "chunk_id_changes",
    "warn",
    "server",
    "The completion's id changes within one stream.",
    why="Most SDKs accept it, but openai-go's accumulator drops every chunk that has another id.",
    fix="Make the id once for each request.",
    bad='"id": "c1", then "id": "c2"',
    good='"id": "c1" throughout',
    source=_SOURCE,
)
MODEL_CHANGES = TOPIC.rule(
    "chunk_model_changes",
    "warn",
    "server",
    "The model's name changes within one stream.",
    why="Cost tracking and tracing keep one of the names, which may be the wrong one.",
    fix="Send the same model on every chunk.",
    bad='"model": "a", then "model": "b"',
    good='"model": "a" throughout',
    source=_SOURCE,
)
DELTA_MISSING = TOPIC.rule(
    "delta_missing",
    "fail",
    "server",
    "A streamed choice has no delta.",
    why="Clients read choice.delta.content on every chunk and crash.",
    fix='Send "delta": {} when there is nothing to add.',
    bad='{"index": 0, "finish_reason": "stop"}',
    good='{"index": 0, "delta": {}, "finish_reason": "stop"}',
    source=_SOURCE,
    hides=(answer.TEXT_LOST, answer.EMPTY_REPLY),
)
MESSAGE_FOR_DELTA = TOPIC.rule(
    "message_instead_of_delta",
    "fail",
    "server",
    "The stream has message objects in place of deltas.",
    why="Stream readers look only at delta, and find no text.",
    fix="Send chat.completion.chunk objects whose choices have a delta.",
    bad='{"index": 0, "message": {"content": "Hi"}}',
    good='{"index": 0, "delta": {"content": "Hi"}}',
    source=_SOURCE,
    loses_content=True,
    hides=(DELTA_MISSING, OBJECT_WRONG, CLOSING_OBJECT_WRONG),
)
CHOICELESS = TOPIC.rule(
    "chunk_without_choices",
    "warn",
    "server",
    "A chunk has an empty choices array and no usage.",
    why="It is allowed, and Azure starts with one, "
    "but code that reads the first choice of every chunk crashes.",
    fix="Leave the chunk out.",
    workaround="Skip chunks that have no choices.",
    bad='{"choices": [], "prompt_filter_results": [...]}',
    good='{"choices": [{"index": 0, "delta": {}}]}',
    source="https://github.com/openai/openai-python/issues/1266",
)
FILTER_WITHOUT_DELTA = TOPIC.rule(
    "filter_chunk_without_delta",
    "warn",
    "server",
    "A content filter's results come in a choice that has no delta.",
    why="Azure's asynchronous filter does this. The SDKs accept it, but code that reads "
    "choice.delta.content on every chunk crashes.",
    fix='Send "delta": {} in the choice.',
    bad='{"index": 0, "content_filter_offsets": {...}}',
    good='{"index": 0, "delta": {}, "content_filter_offsets": {...}}',
    source=_SOURCE,
)

# The empty string passes here, because FINISH_EMPTY reports it.
_FINISH_WORDS = FINISH_REASONS | {""}
FINISH = may(
    Limited(
        (str,),
        "stop, length, tool_calls, content_filter or null",
        lambda word: word in _FINISH_WORDS,
    ),
    invalid=FINISH_UNKNOWN,
)
_DELTA = {
    "role": may({"assistant"}, ROLE_WRONG),
    "content": may(str, CONTENT_TYPE),
    "refusal": may(str),
    "reasoning_content": may(str),
    "tool_calls": may([FRAGMENT]),
}
_CHOICE = {
    "index": need(int, missing=INDEX_MISSING),
    "delta": need(_DELTA, DELTA_MISSING),
    "finish_reason": FINISH,
    "logprobs": LOGPROBS,
}
CHUNK = need(
    {
        **IDENTITY,
        "id": need(NAME, missing=ID_MISSING, invalid=ID_MISSING),
        "object": need({"chat.completion.chunk"}, OBJECT_WRONG),
        "choices": need([_CHOICE], CHOICES_MISSING),
    }
)
CONSTANT_MEMBERS = {"id": ID_CHANGES, "model": MODEL_CHANGES}


def check(reply: Reply) -> Findings:
    if reply.streamed:
        yield from _soften_after_answer(reply, check_members(reply, CHUNK))


def check_members(reply: Reply, shape: Shape) -> Findings:
    """For a chat stream, or a legacy completion's."""
    ordinary = (entry for entry in reply.chunks if not _is_annotation(entry[1]))
    yield from reply.counting_merged(shape.check_each(ordinary))
    yield from reply.counting_merged(bounded(_check_chunks(reply)))
    yield from _check_event_name(reply)


def _soften_after_answer(reply: Reply, findings: Findings) -> Findings:
    """Clients skip a chunk whose `object` is wrong. After the last output, that loses no text."""
    answer_end = max(reply.api.output_events(reply), default=math.inf)
    for finding in findings:
        if finding.rule is OBJECT_WRONG and (finding.event or 0) > answer_end:
            closing = CLOSING_OBJECT_WRONG.at(finding.path, finding.expected, finding.seen)
            yield replace(closing, event=finding.event, occurrences=finding.occurrences)
        else:
            yield finding


def _is_annotation(chunk: Json) -> bool:
    """Azure's filter results come in chunks whose id, object and model are blank."""
    return _is_choiceless(chunk) or _is_late_filter_result(chunk)


def _is_choiceless(chunk: Json) -> bool:
    return chunk.get("choices") == [] and not chunk.get("usage")


def _is_late_filter_result(chunk: Json) -> bool:
    """Azure's asynchronous filter sends its results in a choice that has no delta."""
    if chunk.get("id") != "":
        return False
    choices = as_objects(chunk.get("choices"))
    return any("content_filter_offsets" in choice and "delta" not in choice for choice in choices)


def _is_requested_moderation(chunk: Json, request: Json) -> bool:
    """OpenAI sends the results of a request's `moderation` in a chunk without choices."""
    may_be_requested = not request or request.get("moderation") is not None
    return may_be_requested and isinstance(chunk.get("moderation"), dict)


def _check_chunks(reply: Reply) -> Findings:
    first_values: Json = {}
    for event, chunk in reply.chunks:
        for member, rule in CONSTANT_MEMBERS.items():
            value = chunk.get(member)
            if value and value != first_values.setdefault(member, value):
                yield rule.at(member, f"the first chunk's {member}", "another", event)
        if _is_choiceless(chunk) and not _is_requested_moderation(chunk, reply.asked):
            yield CHOICELESS.at("choices", "a choice, or usage", "neither", event)
        elif _is_late_filter_result(chunk):
            seen = "a content filter's results alone"
            yield FILTER_WITHOUT_DELTA.at("choices[0].delta", "an object", seen, event)
        for choice in as_objects(chunk.get("choices")):
            if choice.get("finish_reason") == "":
                yield FINISH_EMPTY.at("choices[0].finish_reason", "null", "an empty string", event)
            if "message" in choice and not choice.get("delta"):
                yield MESSAGE_FOR_DELTA.at("choices[0].message", "delta", "message", event)


def _check_event_name(reply: Reply) -> Findings:
    if not (reply.chunks and reply.exchange.events):
        return
    first, _ = reply.chunks[0]
    if reply.exchange.events[first].name not in ("", "message"):
        yield EVENT_NAMED.at("event", "no name", "a name", first)

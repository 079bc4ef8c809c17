"""A chat stream's chunks: their members, their order, and what must stay the same among them."""

from __future__ import annotations

import math
from itertools import pairwise

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import SSE, Findings, Topic, bounded, openapi
from ...report.model import Json
from ...rules.shapes import NAME, Limited, Shape, may, need
from ...rules.turn import agent_loop, answer, limits, stop, structured, text, tools, usage
from ...wire.jsontext import as_objects
from ...wire.reply import Reply
from .choices import Choice, choices_of
from .completion import (
    CHOICES_MISSING,
    CONTENT_TYPE,
    FINISH_MISSING,
    FINISH_REASONS,
    FINISH_UNKNOWN,
    IDENTITY,
    LOGPROBS,
    ROLE_WRONG,
)
from .tool_stream import FRAGMENT

TOPIC = Topic("Chat: streams", order=2)

_SOURCE = openapi("CreateChatCompletionStreamResponse")

DONE_MISSING = TOPIC.rule(
    "done_missing",
    "warn",
    "server",
    "The stream ends without data: [DONE].",
    why="The main SDKs end with the body, "
    "but some clients wait for it forever or count the request as failed.",
    fix="Send data: [DONE] and a blank line after the last chunk.",
    bad="the last chunk, then the end",
    good="the last chunk, then data: [DONE]",
    source=openapi("CreateChatCompletionRequest.stream_options"),
    needs_content=True,
)
DONE_EARLY = TOPIC.rule(
    "data_after_done",
    "fail",
    "server",
    "Chunks follow data: [DONE].",
    why="Clients stop reading at [DONE], so the text, finish reason or usage after it is lost.",
    fix="Send [DONE] last.",
    bad="data: [DONE], then the usage chunk",
    good="the usage chunk, then data: [DONE]",
    source=_SOURCE,
)
DONE_REPEATED = TOPIC.rule(
    "done_repeated",
    "warn",
    "server",
    "The stream has data: [DONE] more than once.",
    why="Clients that finish on each one run their completion handlers twice.",
    fix="A gateway that adds its own [DONE] must drop the upstream's.",
    bad="data: [DONE] twice",
    good="data: [DONE] once",
    source=_SOURCE,
)
ROLE_MISSING = TOPIC.rule(
    "role_missing",
    "fail",
    "server",
    "No delta of the stream has the assistant role.",
    why="Stream helpers throw when they build the final message, or leave its role empty.",
    fix='Send "role": "assistant" in the first delta of each choice.',
    bad='"delta": {"content": "Hi"}',
    good='"delta": {"role": "assistant", "content": "Hi"}',
    source=_SOURCE,
    needs_content=True,
)
ROLE_REPEATED = TOPIC.rule(
    "role_repeated",
    "warn",
    "server",
    "The role is sent again in later deltas.",
    why="It is allowed, but clients that append every string member end up with "
    "assistantassistant as the role.",
    fix="Send the role in the first delta only.",
    bad='"role": "assistant" in every delta',
    good='"role": "assistant" once',
    source=_SOURCE,
)
ROLE_LATE = TOPIC.rule(
    "role_late",
    "fail",
    "server",
    "The role comes only after the answer has begun.",
    why="Stream helpers pass on no text until they have seen the role, "
    "so the start of the answer is not shown.",
    fix="Send the role in the first delta.",
    bad='"content": "Hi", then "role": "assistant"',
    good='"role": "assistant", then "content": "Hi"',
    source=_SOURCE,
)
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
FINISH_REPEATED = TOPIC.rule(
    "finish_reason_repeated",
    "warn",
    "server",
    "A choice's finish_reason is sent more than once.",
    why="The answer arrives whole, but clients that add chunks up get stopstop as the reason.",
    fix="Send a finish_reason on one chunk of each choice.",
    bad='"stop", then "stop" again',
    good='"stop" once',
    source=_SOURCE,
)
FINISH_CHANGES = TOPIC.rule(
    "finish_reason_changes",
    "fail",
    "server",
    "A choice ends twice, with different reasons.",
    why="Some clients keep the first reason and some the last, so an application may skip "
    "a tool call, or take a cut answer for a whole one.",
    fix="Send a finish_reason on one chunk of each choice. A gateway must not add its own.",
    bad='"tool_calls", then "stop"',
    good='"tool_calls" once',
    source=_SOURCE,
    hides=(FINISH_REPEATED, limits.UNREPORTED, tools.FINISH),
)
AFTER_FINISH = TOPIC.rule(
    "output_after_finish",
    "fail",
    "server",
    "A choice goes on after its finish_reason.",
    why="Clients that stop at the first finish_reason lose the rest of the answer.",
    fix="Keep finish_reason null until the choice's last chunk.",
    bad='"finish_reason": "stop" on every chunk',
    good='"finish_reason": null until the last',
    source=_SOURCE,
    hides=(FINISH_REPEATED, FINISH_CHANGES, limits.UNREPORTED, tools.FINISH, limits.LIMIT_UNPROVEN),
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
TEXT_REPEATED = TOPIC.rule(
    "deltas_repeat_text",
    "fail",
    "server",
    "Deltas repeat text that was already sent.",
    why="Clients append each delta, so the answer comes out with its words repeated.",
    fix="Send only the new text in each delta.",
    bad='"He", "Hello", "Hello!"',
    good='"He", "llo", "!"',
    source=_SOURCE,
    any_client=True,
    hides=(
        structured.INVALID,
        text.ALTERED,
        text.STREAM_DIFFERS,
        agent_loop.TEXT_DAMAGED,
        limits.UNREPORTED,
        limits.LIMIT_IGNORED,
        usage.IMPLAUSIBLE,
        stop.STOP_UNPROVEN,
        limits.LIMIT_UNPROVEN,
    ),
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
_CONSTANT_MEMBERS = (("id", ID_CHANGES), ("model", MODEL_CHANGES))


def check(reply: Reply) -> Findings:
    if not reply.streamed:
        return
    yield from _soften_after_answer(reply, check_stream(reply, CHUNK))
    for choice in choices_of(reply):
        yield from _check_role(reply, choice)


def check_stream(reply: Reply, shape: Shape) -> Findings:
    """The members and the order of a chat or legacy completion stream."""
    ordinary = (entry for entry in reply.chunks if not _is_annotation(entry[1]))
    yield from shape.check_each(ordinary)
    yield from bounded(_check_chunks(reply))
    yield from _check_event_name(reply)
    for choice in choices_of(reply):
        yield from _check_repeats(choice)
    if not reply.exchange.hung_up:
        for choice in choices_of(reply):
            yield from _check_ending(choice)
        yield from _check_done(reply)


def _check_role(reply: Reply, choice: Choice) -> Findings:
    path = f"{choice.paths.message}.role"
    events = reply.events_of(event for event in choice.role_events if event is not None)
    if not events:
        yield ROLE_MISSING.at(path, '"assistant"', "absent from every delta")
    elif len(events) > 1:
        yield ROLE_REPEATED.at(path, "once", counted(len(events), "time"), events[1])
    elif choice.output_events and choice.output_events[0] < events[0]:
        yield ROLE_LATE.at(path, "in the first delta", "later", events[0])


def _soften_after_answer(reply: Reply, findings: Findings) -> Findings:
    """Clients skip a chunk whose `object` is wrong. After the last output, that loses no text."""
    answer_end = max(reply.api.output_events(reply), default=math.inf)
    for finding in findings:
        if finding.rule is OBJECT_WRONG and (finding.event or 0) > answer_end:
            yield CLOSING_OBJECT_WRONG.at(
                finding.path, finding.expected, finding.seen, finding.event
            )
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
        for member, rule in _CONSTANT_MEMBERS:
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


def _check_ending(choice: Choice) -> Findings:
    path = choice.paths.ending
    if not choice.finishes:
        yield FINISH_MISSING.at(path, "a reason on the last chunk", "none")
        return
    (first_event, first_reason), *repeats = choice.finishes
    ended = first_event or 0
    if choice.output_events and choice.output_events[-1] > ended:
        yield AFTER_FINISH.at(
            path, "null until the last output", "a reason, then more output", ended
        )
    for event, reason in repeats:
        if reason != first_reason:
            seen = f"{keyword(first_reason)}, then {keyword(reason)}"
            yield FINISH_CHANGES.at(path, "one reason", seen, event)
            return
    if repeats:
        yield FINISH_REPEATED.at(path, "once", counted(len(choice.finishes), "time"), repeats[0][0])


def _check_done(reply: Reply) -> Findings:
    if not reply.done:
        yield DONE_MISSING.at("data", "[DONE]", "the end of the body")
        return
    late = [event for event, _ in reply.chunks if event > reply.done[0]]
    if late:
        yield DONE_EARLY.at("data", "nothing after [DONE]", counted(len(late), "chunk"), late[0])
    elif len(reply.done) > 1:
        yield DONE_REPEATED.at("data", "one [DONE]", str(len(reply.done)), reply.done[1])


def _check_repeats(choice: Choice) -> Findings:
    pieces = choice.pieces
    # A model in a loop also repeats itself. With three different pieces or more, it does not
    # match the patterns below by chance.
    if len(pieces) < 4 or len(set(pieces[:100])) < 3:
        return
    if all(_extends(earlier, later) for earlier, later in pairwise(pieces)):
        seen = "all the text so far in each delta"
    elif pieces[-1] * 2 == choice.text:
        seen = "the whole text again in the last delta"
    elif pieces[::2] == pieces[1::2]:
        seen = "every delta twice"
    else:
        return
    yield TEXT_REPEATED.at(choice.paths.text, "only new text", seen, choice.output_events[-1])


def _extends(earlier: str, later: str) -> bool:
    return len(later) > len(earlier) and later.startswith(earlier)

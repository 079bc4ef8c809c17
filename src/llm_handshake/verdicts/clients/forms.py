"""A finding's form: everything about it on the wire that can change what an SDK does.

One code covers several forms. A wrong `object` on every chunk makes a stream helper throw, and the
same on the usage chunk alone does not. So measurements are stored by form, and looked up by form.
The form is derived from the finding and its reply, so a rule does not have to declare it.
"""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from ...report.model import Finding, Json, identity
from ...wire.jsontext import as_count, as_object, as_objects, as_text, loads_or_none
from ...wire.reply import Reply
from ...wire.turn import TurnCall

SDK_APIS = (
    *("chat", "responses", "completions", "embeddings", "models", "model"),
    *("messages", "messages-count-tokens"),
)
# The events of Responses and of Messages say what they are.
_EVENT_TYPES = ("response.", "message_", "content_block_")
# The members by which a delta of Responses says where it belongs.
_PLACE_OF_DELTA = ("item_id", "output_index", "content_index", "summary_index")

# Words that SDKs act on. To an SDK, all other quoted words are alike.
_KNOWN_WORDS = {
    *("stop", "length", "tool_calls", "function_call", "content_filter"),
    *("assistant", "user", "system", "developer", "tool", "function"),
    *("completed", "incomplete", "failed", "in_progress", "queued", "cancelled"),
    "application/json",
}
_NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?"


class Form(NamedTuple):
    code: str
    api: str
    streamed: bool = False
    path: str = ""
    value: str = ""  # the kind of value that was seen
    events: str = ""  # which events of a stream have the fault
    context: str = ""  # SDKs run other code for tools or a schema


class Facts(NamedTuple):
    """What this package needs to know of a reply."""

    api: str
    status: int | None
    streamed: bool
    chunks: dict[int, Json]  # by event number
    request: Json
    request_is_malformed: bool
    calls: list[TurnCall]

    @property
    def is_error(self) -> bool:
        return self.status is not None and self.status >= 400


def facts_of(reply: Reply) -> Facts:
    """The rest of this package reads these facts, and not the reply."""
    return Facts(
        api=reply.api.name,
        status=reply.status,
        streamed=reply.streamed,
        chunks=reply.chunks_by_event,
        request=reply.asked,
        request_is_malformed=_has_malformed_request(reply),
        calls=reply.turns[0].calls if reply.turns else [],
    )


def _has_malformed_request(reply: Reply) -> bool:
    request = reply.exchange.request
    if request is None or not request.body or reply.asked:
        return False
    return bool(loads_or_none(request.body) != {})  # `asked` is empty for a valid {} too


def is_beyond_sdks(facts: Facts) -> bool:
    """An SDK writes the request's JSON itself, so it never gets the reply to malformed JSON."""
    return facts.api in SDK_APIS and facts.request_is_malformed


def form_of(finding: Finding, facts: Facts) -> Form:
    code, path = identity(finding)
    if facts.is_error:
        # An SDK raises before it looks at tools or a schema. Only the error's layout can matter.
        if finding.cause == "rejected" or path == "status":
            return Form(code, facts.api)
        return Form(code, facts.api, path=path, value=_kind_of_value(finding.seen))
    # How a delay is described depends on the clock, and not on the bytes.
    value = "" if path == "timing" else _kind_of_value(finding.seen)
    state = _state_of_call(finding.path, facts.calls)
    value = ", ".join(filter(None, (value, state)))
    events = _events(finding, facts.chunks)
    return Form(code, facts.api, facts.streamed, path, value, events, _context(facts))


def _kind_of_value(seen: str) -> str:
    """What was seen, without the counts and words that differ from one server to the next."""
    if re.fullmatch(_NUMBER, seen):
        return _kind_of_number(float(seen.replace(",", "")))
    seen = re.sub(r'"([^"]*)"', _known_word, seen)
    # The next word loses its plural, so that "1 token" and "2 tokens" are alike.
    return re.sub(rf"(?<![\w+-]){_NUMBER}\b(?:( [a-z]+?)(?:(?<!ie)s)?\b)?", r"N\1", seen)


def _known_word(quoted: re.Match[str]) -> str:
    return quoted[0] if quoted[1] in _KNOWN_WORDS else "another word"


def _kind_of_number(number: float) -> str:
    if number == 0:
        return "zero"
    if number == -1:
        return "-1"  # as an index, Python takes it for the last item
    if number < 0:
        return "a negative number"
    if not number.is_integer():
        return "a fraction"
    return "a very large number" if number > 10**11 else "a whole number"


def _state_of_call(path: str, calls: list[TurnCall]) -> str:
    """For a fault in a call's id or arguments, how much is left for an SDK to recover."""
    for call in calls:
        if path == call.paths.id and not call.id:
            return "no id at all"
        if path == call.paths.arguments:
            return _state_of_arguments(call.arguments)
    return ""


def _state_of_arguments(arguments: str) -> str:
    if not arguments or loads_or_none(arguments) is not None:
        return ""
    if loads_or_none(arguments + "}") is not None:
        return "only the last brace is missing"
    try:
        first, _ = json.JSONDecoder().raw_decode(arguments)
    except (ValueError, RecursionError):
        return "starts as an object" if arguments.startswith('{"') else ""
    if first == {}:
        return "starts with an empty object"
    return "starts with a whole object" if isinstance(first, dict) else ""


def _events(finding: Finding, chunks: dict[int, Json]) -> str:
    if finding.event is None:
        return ""
    if finding.occurrences == 1:
        return f"at {_event_name(finding.event, chunks)}"
    if finding.occurrences >= len(chunks):
        return "in every event"
    first = _event_name(finding.event, chunks)
    if first.startswith("response.") and _is_in_the_deltas(finding, chunks):
        return f"in most events, from {first}"
    return f"in several events, from {first}"


def _is_in_the_deltas(finding: Finding, chunks: dict[int, Json]) -> bool:
    """For a Responses stream. A finding has only its first event and a count to tell by."""
    if finding.occurrences * 2 > len(chunks):  # most events of a long stream are deltas
        return True
    if finding.path not in _PLACE_OF_DELTA:
        return False
    deltas = sum(as_text(chunk.get("type")).endswith(".delta") for chunk in chunks.values())
    return finding.occurrences >= deltas


def _event_name(number: int, chunks: dict[int, Json]) -> str:
    """An event's part in its stream, whatever the stream's length."""
    chunk = chunks.get(number, {})
    choices = as_objects(chunk.get("choices"))
    if as_text(chunk.get("type")).startswith(_EVENT_TYPES):
        return as_text(chunk["type"])
    if number <= min(chunks, default=number):
        return "the first event"
    if any(choice.get("finish_reason") for choice in choices):
        return "the finishing chunk"
    if chunk.get("usage") and number == max(chunks):
        return "the usage chunk"
    return "the end" if number >= max(chunks) else "a middle event"


def _context(facts: Facts) -> str:
    request = facts.request
    if len(facts.calls) > 1:
        return "several tool calls"
    if facts.calls:
        return "a tool call"
    wanted = request.get("response_format") or as_object(request.get("text")).get("format")
    wanted = wanted or as_object(request.get("output_config")).get("format")
    if as_object(wanted).get("type") == "json_schema":
        return "a schema"
    if as_object(wanted).get("type") == "json_object":
        return "JSON mode"
    if request.get("tools"):
        return "tools offered"
    if (as_count(request.get("n")) or 1) > 1:
        return "several choices"
    return ""

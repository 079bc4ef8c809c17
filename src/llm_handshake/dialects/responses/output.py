"""A response's output as one turn.

A stream's terminal event repeats the whole response, and clients keep that. So the turn is read
from it, and the deltas give only the pieces. assembly.py checks that the two agree.
"""

from __future__ import annotations

from ...report.model import Json
from ...wire.jsontext import as_object, as_objects, as_text
from ...wire.reply import Reply
from ...wire.turn import MAX_MEMBERS, CallPaths, Ending, Turn, TurnCall, TurnPaths
from .deltas import deltas_of
from .read import tools_added_by

TERMINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
FAILED_STATES = ("failed", "cancelled")
UNFINISHED_STATES = ("in_progress", "queued")
ENDING_WORDS = {
    Ending.FINISHED: "completed",
    Ending.CALLS: "completed",
    Ending.LIMIT: "incomplete",
    Ending.FILTERED: "incomplete",
}
CALL_ITEMS = ("function_call", "custom_tool_call")  # the calls that the application must answer

_OTHER_HOSTED_ITEMS = ("mcp_approval_request", "program")
_PATHS = TurnPaths(
    turn="output",
    message="output",
    content="output",
    text="output[].content[].text",
    calls="output",
    call_ids="output[].call_id",
    ending="status",
)


def final_response(reply: Reply) -> tuple[int | None, Json]:
    """The number of the terminal event, and the finished response, which may be empty."""
    if not reply.streamed:
        return None, reply.body
    for event, chunk in reply.chunks:
        if chunk.get("type") in TERMINAL_EVENTS:
            return event, as_object(chunk.get("response"))
    return None, {}


def read_turns(reply: Reply) -> list[Turn]:
    """A response that failed or never finished has no turn. A cut stream has its deltas."""
    event, response = final_response(reply)
    if response.get("status") in (*FAILED_STATES, *UNFINISHED_STATES):
        return []
    is_cut_stream = reply.streamed and event is None
    if not (response or is_cut_stream):
        return []
    turn = Turn(_PATHS)
    _read_deltas(turn, reply)
    if response:
        _read_output(turn, response)
        _read_ending(turn, response, reply)
    elif not turn.pieces:
        return []
    if not reply.streamed and turn.text:
        turn.pieces = [turn.text]
    return [turn]


def message_parts(response: Json) -> list[Json]:
    messages = [item for item in items_of(response) if item.get("type") == "message"]
    return [part for message in messages for part in as_objects(message.get("content"))]


def items_of(response: Json) -> list[Json]:
    return as_objects(response.get("output"))


def text_of(response: Json) -> str:
    parts = [part for part in message_parts(response) if part.get("type") == "output_text"]
    return "".join(as_text(part.get("text")) for part in parts)


def incomplete_reason(response: Json) -> object:
    return as_object(response.get("incomplete_details")).get("reason")


def _read_deltas(turn: Turn, reply: Reply) -> None:
    deltas = deltas_of(reply)
    turn.pieces = deltas.pieces
    turn.reasoning_pieces = deltas.reasoning_pieces
    turn.join_pieces()


def _read_output(turn: Turn, response: Json) -> None:
    items = items_of(response)
    turn.text = text_of(response)
    turn.reasoning = _reasoning_in(items)
    turn.refusal = any(part.get("type") == "refusal" for part in message_parts(response))
    turn.hidden_work = any(item.get("type") != "message" for item in items)
    turn.hosted_call = any(map(_is_hosted_call, items))
    turn.loaded_tools = tools_added_by(items)
    for position, item in enumerate(items):
        if item.get("type") in CALL_ITEMS and len(turn.calls) < MAX_MEMBERS:
            turn.calls.append(_read_call(item, f"output[{position}]"))


def _read_ending(turn: Turn, response: Json, reply: Reply) -> None:
    turn.ending_word = as_text(response.get("status"))
    if incomplete_reason(response) == "content_filter":
        turn.ending = Ending.FILTERED
    elif turn.ending_word == "incomplete":
        turn.ending = Ending.LIMIT
    elif turn.ending_word == "completed":
        turn.ending = Ending.CALLS if turn.calls else Ending.FINISHED
    else:
        turn.ending = Ending.OTHER
    # Many servers never say incomplete. Go by the count too, or the cut answer is a second fault.
    usage, limit = reply.usage, reply.ask.limit
    used_up = bool(usage and limit and usage.output_tokens >= limit)
    turn.cut = turn.ending is Ending.LIMIT or used_up
    turn.other_output = turn.hosted_call and not turn.cut


def _read_call(item: Json, path: str) -> TurnCall:
    arguments = item.get("arguments")
    return TurnCall(
        CallPaths(f"{path}.call_id", f"{path}.name", f"{path}.arguments"),
        id=as_text(item.get("call_id")),
        name=as_text(item.get("name")),
        namespace=as_text(item.get("namespace")),
        arguments=as_text(arguments),
        takes_json=item["type"] == "function_call" and isinstance(arguments, str),
    )


def _is_hosted_call(item: Json) -> bool:
    kind = as_text(item.get("type"))
    return kind not in CALL_ITEMS and (kind.endswith("_call") or kind in _OTHER_HOSTED_ITEMS)


def _reasoning_in(items: list[Json]) -> str:
    texts = []
    for item in items:
        if item.get("type") == "reasoning":
            parts = as_objects(item.get("content")) or as_objects(item.get("summary"))
            texts += [as_text(part.get("text")) for part in parts]
    return "".join(texts).strip()

"""A message as one turn, whether it came whole or as a stream."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import cast

from ...report.model import Json
from ...wire.ask import Ask
from ...wire.jsontext import as_count, as_object, as_text, dumps
from ...wire.reply import Reply
from ...wire.turn import MAX_MEMBERS, CallPaths, Ending, Turn, TurnCall, TurnPaths
from .assembly import Assembly, Block, blocks_of

ENDINGS = {
    "end_turn": Ending.FINISHED,
    "stop_sequence": Ending.FINISHED,
    "tool_use": Ending.CALLS,
    "max_tokens": Ending.LIMIT,
    "refusal": Ending.FILTERED,
    "pause_turn": Ending.OTHER,
    "compaction": Ending.OTHER,
    "model_context_window_exceeded": Ending.OTHER,
    "schema_enforcement_failed": Ending.OTHER,
}
ENDING_WORDS = {
    Ending.FINISHED: "end_turn",
    Ending.CALLS: "tool_use",
    Ending.LIMIT: "max_tokens",
    Ending.FILTERED: "refusal",
}
THINKING_BLOCKS = ("thinking", "redacted_thinking")

# With these, the model was stopped before it had finished.
_UNFINISHED = ("max_tokens", "model_context_window_exceeded", "schema_enforcement_failed")
_PLAIN_PATHS = TurnPaths(
    turn="content",
    message="content",
    content="content",
    text="content[].text",
    calls="content",
    call_ids="content[].id",
    ending="stop_reason",
)
_STREAM_PATHS = TurnPaths(
    turn="content_block",
    message="content_block",
    content="delta.text",
    text="delta.text",
    calls="content_block",
    call_ids="content_block.id",
    ending="delta.stop_reason",
)


@dataclass
class MessageTurn(Turn):
    message: Json = field(default_factory=dict)  # its content is in `blocks`
    blocks: list[Block] = field(default_factory=list)
    assembly: Assembly | None = None  # for a stream


def turn_of(reply: Reply) -> MessageTurn | None:
    """Unlike `reply.turn`, this also gives the turn of a reply that broke off."""
    return next((turn for turn in reply.turns if isinstance(turn, MessageTurn)), None)


def read_turns(reply: Reply) -> list[Turn]:
    turn = _streamed_turn(reply) if reply.streamed else _plain_turn(reply.body)
    if turn is None:
        return []
    _read_ending(turn, reply.ask)
    for block in turn.blocks:
        _read_block(turn, block, reply.ask)
    turn.join_pieces()
    return [turn]


def is_cut_with_null_content(body: Json) -> bool:
    return body.get("stop_reason") == "max_tokens" and body.get("content") is None


def _plain_turn(body: Json) -> MessageTurn | None:
    if is_cut_with_null_content(body):  # nothing is lost, so the rest can be judged
        body = body | {"content": []}
    if not isinstance(body.get("content"), list):
        return None
    return MessageTurn(_PLAIN_PATHS, message=body, blocks=blocks_of(body))


def _streamed_turn(reply: Reply) -> MessageTurn | None:
    assembly = cast(Assembly, reply.joiner)
    if not assembly.is_messages_stream:
        return None
    return MessageTurn(
        _STREAM_PATHS,
        ending_event=assembly.ending_event,
        message=assembly.message,
        blocks=assembly.blocks,
        assembly=assembly,
    )


def _read_ending(turn: MessageTurn, ask: Ask) -> None:
    turn.ending_word = as_text(turn.message.get("stop_reason"))
    if turn.ending_word:
        turn.ending = ENDINGS.get(turn.ending_word, Ending.OTHER)
    turn.refusal = turn.ending is Ending.FILTERED
    # Some servers never say max_tokens. Go by the count too, or the cut answer is a second fault.
    tokens = as_count(as_object(turn.message.get("usage")).get("output_tokens")) or 0
    turn.cut = turn.ending_word in _UNFINISHED or bool(ask.limit and tokens >= ask.limit)
    # A limit of 0 only fills the cache.
    turn.other_output = turn.ending_word == "pause_turn" or ask.limit == 0


def _read_block(turn: MessageTurn, block: Block, ask: Ask) -> None:
    if block.type == "text":
        turn.pieces += block.text_pieces
    elif block.type == "tool_use":
        if len(turn.calls) < MAX_MEMBERS:
            may_be_cut = turn.cut and block is turn.blocks[-1]
            turn.calls.append(_read_call(block, ask, may_be_cut))
    elif block.type in THINKING_BLOCKS:
        turn.hidden_work = True
        turn.reasoning_pieces += block.text_pieces
    else:  # the server's own work, such as a search and its result
        turn.hidden_work = True
        turn.hosted_call |= block.type.endswith("_tool_use")
        turn.other_output |= not turn.cut


def _read_call(block: Block, ask: Ask, may_be_cut: bool) -> TurnCall:
    started = block.members
    is_streamed = block.event is not None
    input_path = "delta.partial_json" if is_streamed else f"{block.path}.input"
    call = TurnCall(
        CallPaths(f"{block.path}.id", f"{block.path}.name", input_path),
        id=as_text(started.get("id")),
        name=as_text(started.get("name")),
        last_event=block.event,
    )
    given = started.get("input")
    if block.pieces:
        call.arguments = "".join(block.pieces)
    elif not isinstance(given, dict) and not is_streamed:
        call.takes_json = False  # the table of members reports it
    elif given or not _needs_input(ask, call.name):
        call.arguments = dumps(given or {}).decode()
    elif not (is_streamed or may_be_cut):
        call.arguments = "{}"  # the model may have written that
    return call


def _needs_input(ask: Ask, name: str) -> bool:
    """If so, a stream with no fragment has lost the input. For other tools it means {}."""
    function = ask.functions.get(name)
    return bool(function and as_object(function.schema).get("required"))

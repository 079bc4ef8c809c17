"""Builds a message from its events, as a client does, and notes each event that is out of place.

    message_start
    for each block:  content_block_start, content_block_delta ..., content_block_stop
    message_delta ...
    message_stop

A ping, or an event of a type that is new to us, may come anywhere. After a fault, the assembly
goes on with the most likely meaning, so that one fault gives one finding.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ...findings.describe import ABSENT, keyword, kind_of
from ...findings.rule import MAX_FINDINGS, Found
from ...report.model import Json
from ...wire.api import Joiner
from ...wire.jsontext import as_count, as_object, as_objects, as_text, loads_or_none
from . import counts, events, members

# For each type of block: the type of its usual delta, and the member that holds the fragment.
_FRAGMENTS = {
    "text": ("text_delta", "text"),
    "thinking": ("thinking_delta", "thinking"),
    "tool_use": ("input_json_delta", "partial_json"),
    "server_tool_use": ("input_json_delta", "partial_json"),
    "mcp_tool_use": ("input_json_delta", "partial_json"),
}
_FRAGMENT_DELTAS = {kind for kind, _ in _FRAGMENTS.values()}
_KNOWN_DELTAS = ("text_delta", "thinking_delta", "input_json_delta", "signature_delta")


@dataclass
class Block:
    """A content block. In a stream, `members` are those that it started with."""

    members: Json
    path: str
    event: int | None = None  # the last one that added to it
    pieces: list[str] = field(default_factory=list)
    is_open: bool = False

    def __post_init__(self) -> None:
        self.type = as_text(self.members.get("type"))
        self.delta_type, self.fragment_member = _FRAGMENTS.get(self.type, ("", ""))

    def add(self, event: int, delta: Json) -> None:
        self.pieces.append(delta[self.fragment_member])
        self.event = event

    @property
    def text_pieces(self) -> list[str]:
        """The text that a text or thinking block started with, and then that of its deltas."""
        first = as_text(self.members.get(self.type))
        return [first, *self.pieces] if first else self.pieces

    def whole(self) -> Json:
        """The block as a plain reply would have it."""
        if not self.pieces:
            return self.members
        if self.type in ("text", "thinking"):
            return {**self.members, self.type: "".join(self.text_pieces)}
        return {**self.members, "input": loads_or_none("".join(self.pieces))}


def blocks_of(message: Json) -> list[Block]:
    content = as_objects(message.get("content"))
    return [Block(block, f"content[{position}]") for position, block in enumerate(content)]


def is_fragment(chunk: Json) -> bool:
    """Whether it is a delta of text, thinking or a tool's input."""
    kind = as_text(as_object(chunk.get("delta")).get("type"))
    return chunk.get("type") == "content_block_delta" and kind in _FRAGMENT_DELTAS


class Assembly(Joiner):
    def __init__(self) -> None:
        self.message: Json = {}  # all but its content
        self.blocks: list[Block] = []
        self.findings: list[Found] = []
        self.ending_event: int | None = None
        self.has_stopped = False
        self.is_messages_stream = False  # it has an event of this API
        self._by_index: dict[int | None, Block] = {}
        self._by_event: dict[int, Block] = {}  # that each kept delta added a piece to
        self._handlers: dict[str, Callable[[int, Json], None]] = {
            "message_start": self._start_message,
            "content_block_start": self._start_block,
            "content_block_delta": self._add_delta,
            "content_block_stop": self._stop_block,
            "message_delta": self._end_message,
            "message_stop": self._stop_message,
        }

    def add(self, event: int, name: str, chunk: Json, original: int | None) -> None:
        if original is not None:  # its faults were noted at the original
            if original in self._by_event:
                self._by_event[original].add(event, chunk["delta"])
            return
        kind = name
        if chunk.get("type") != kind:
            kind = self._settle_type(event, kind, chunk)
        handler = self._handlers.get(kind)
        if handler is None:
            return
        if not self.is_messages_stream or self.ending_event is not None or self.has_stopped:
            self._check_place(event, kind)
        handler(event, chunk)

    def _note(self, finding: Found) -> None:
        if len(self.findings) < MAX_FINDINGS:
            self.findings.append(finding)

    def _note_all(self, findings: Iterable[Found]) -> None:
        for finding in findings:
            self._note(finding)

    def _settle_type(self, event: int, name: str, chunk: Json) -> str:
        """For an event whose event line and type differ."""
        kind = as_text(chunk.get("type"))
        if not kind:
            if name != "ping":
                seen = kind_of(chunk.get("type", ABSENT))
                self._note(events.TYPE_MISSING.at("type", "the event's type", seen, event))
            return name
        if kind in self._handlers or name in self._handlers:
            seen = "another name" if name else "no event line"
            self._note(events.EVENT_LINE.at("event", "the data's type", seen, event))
        return kind

    def _check_place(self, event: int, kind: str) -> None:
        """For the first event, and for those after the ending."""
        if not self.is_messages_stream:
            self.is_messages_stream = True
            if kind != "message_start":
                self._note(events.START_MISSING.at("type", '"message_start"', keyword(kind), event))
        elif self.has_stopped or kind not in ("message_delta", "message_stop"):
            self._note(events.AFTER_ENDING.at("type", "the end", keyword(kind), event))

    def _start_message(self, event: int, chunk: Json) -> None:
        if self.message or self.blocks:
            self._note(events.START_MISSING.at("type", "one, first", "a later one", event))
            return
        self._note_all(members.MESSAGE_START.check(chunk, event=event))
        self.message = dict(as_object(chunk.get("message")))
        # The content is empty here, except when code that the server runs has called a tool.
        self.blocks = blocks_of(self.message)
        if not self.blocks:
            self.message["stop_reason"] = None

    def _start_block(self, event: int, chunk: Json) -> None:
        given = chunk.get("content_block", ABSENT)
        self._note_all(members.check_block(given, "content_block", event))
        index = as_count(chunk.get("index"))
        if index != len(self.blocks):
            seen = keyword(chunk.get("index", ABSENT))
            self._note(events.INDEX_WRONG.at("index", str(len(self.blocks)), seen, event))
        if self.blocks and self.blocks[-1].is_open:
            self._note(events.OVERLAP.at("type", "content_block_stop", "another start", event))
        self._open(index, as_object(given), event)

    def _open(self, index: int | None, started: Json, event: int) -> Block:
        block = Block(dict(started), "content_block", event, is_open=True)
        self.blocks.append(block)
        self._by_index[index] = block
        return block

    def _block_at(self, event: int, chunk: Json) -> Block:
        """An unknown index is reported, and taken to mean the open block or else a new one."""
        index = as_count(chunk.get("index"))
        block = self._by_index.get(index)
        if block:
            return block
        seen = keyword(chunk.get("index", ABSENT))
        self._note(events.NOT_STARTED.at("index", "the index of a started block", seen, event))
        if self.blocks and self.blocks[-1].is_open:
            self._by_index[index] = self.blocks[-1]
            return self.blocks[-1]
        return self._open(index, {}, event)

    def _add_delta(self, event: int, chunk: Json) -> None:
        block = self._block_at(event, chunk)
        if not block.is_open:
            self._note(events.AFTER_BLOCK_STOP.at("index", "an open block", "a stopped one", event))
        delta = as_object(chunk.get("delta"))
        piece = delta.get(block.fragment_member)
        if delta.get("type") != block.delta_type or type(piece) is not str:
            self._add_other_delta(event, block, delta)
        elif piece:
            block.add(event, delta)
            self._by_event[event] = block

    def _add_other_delta(self, event: int, block: Block, delta: Json) -> None:
        """For a delta that is malformed, a signature, or meant for another type of block."""
        kind = as_text(delta.get("type"))
        if not kind or kind == block.delta_type:
            member = block.fragment_member if kind else "type"
            seen = kind_of(delta.get(member, ABSENT))
            self._note(members.BLOCK_UNREADABLE.at(f"delta.{member}", "a string", seen, event))
        elif kind == "signature_delta" and block.type == "thinking":
            block.members["signature"] = delta.get("signature")
        elif block.delta_type and (kind in _KNOWN_DELTAS or block.fragment_member in delta):
            expected = keyword(block.delta_type)
            self._note(events.DELTA_TYPE.at("delta.type", expected, keyword(kind), event))

    def _stop_block(self, event: int, chunk: Json) -> None:
        block = self._block_at(event, chunk)
        if not block.is_open:
            self._note(events.STOPPED_TWICE.at("index", "an open block", "a stopped one", event))
        block.is_open = False

    def _end_message(self, event: int, chunk: Json) -> None:
        self._note_all(members.MESSAGE_DELTA.check(chunk, event=event))
        self._update_usage(event, chunk.get("usage"))
        delta = as_object(chunk.get("delta"))
        reason = delta.get("stop_reason")
        if self.ending_event is None:
            if reason:
                self.ending_event = event
                self.message["stop_reason"] = reason
                self.message["stop_sequence"] = delta.get("stop_sequence")
        elif reason != self.message["stop_reason"]:
            before = keyword(self.message["stop_reason"])
            seen = keyword(delta.get("stop_reason", ABSENT))
            self._note(events.REASON_CHANGES.at("delta.stop_reason", before, seen, event))

    def _update_usage(self, event: int, given: Any) -> None:
        """The counts are totals, which replace the earlier ones."""
        earlier = as_object(self.message.get("usage"))
        totals = {name: count for name, count in as_object(given).items() if count is not None}
        if not totals:
            return
        started_at_zero = earlier.get("input_tokens") == 0 and not counts.prompt_tokens(earlier)
        if started_at_zero and counts.prompt_tokens(totals):
            seen = f"{counts.prompt_tokens(totals)} here, and 0 in message_start"
            expected = "the count in message_start"
            self._note(events.LATE_INPUT_COUNT.at("usage.input_tokens", expected, seen, event))
        self.message["usage"] = earlier | totals

    def _stop_message(self, event: int, chunk: Json) -> None:
        self.has_stopped = True

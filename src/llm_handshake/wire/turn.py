"""What came back, whatever the dialect, and whether it came whole or as a stream.

A dialect may subclass these, to keep the details that its wire rules need.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from .ask import Tool, ToolCall
from .logprobs import Logprobs

MAX_MEMBERS = 256  # turns in a reply, and calls in a turn; any more are not read


class Ending(Enum):
    """How the reply says that the turn ended."""

    FINISHED = auto()  # by itself, or at a stop sequence
    CALLS = auto()  # it waits for the results of tools
    LIMIT = auto()
    FILTERED = auto()
    OTHER = auto()  # with a word that means none of these
    UNSAID = auto()


class TurnPaths(NamedTuple):
    """Where the dialect keeps each part of a turn. Findings point there."""

    turn: str
    message: str
    content: str  # where text belongs, also when there is none
    text: str
    calls: str
    call_ids: str
    ending: str
    logprobs: str = ""


class CallPaths(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass
class TurnCall:
    """A call that the model made to a function or a custom tool."""

    paths: CallPaths
    id: str = ""
    name: str = ""
    namespace: str = ""
    arguments: str = ""
    takes_json: bool = True  # false for a custom tool, or if the arguments did not come as text
    last_event: int | None = None


@dataclass
class Turn:
    """One answer. A reply has several only if the request asked for several choices."""

    paths: TurnPaths
    text: str = ""
    pieces: list[str] = field(default_factory=list)  # the text, as it arrived
    reasoning: str = ""
    reasoning_pieces: list[str] = field(default_factory=list)
    calls: list[TurnCall] = field(default_factory=list)
    logprobs: Logprobs = field(default_factory=Logprobs)

    ending: Ending = Ending.UNSAID
    ending_word: str = ""  # the dialect's own word for it
    ending_event: int | None = None
    cut: bool = False  # the token limit ended it, even if the ending does not say so
    refusal: bool = False

    other_output: bool = False  # it answers in a way that is neither text nor calls, as in audio
    hidden_work: bool = False  # it shows work whose text we cannot read, as encrypted reasoning
    hosted_call: bool = False  # it called a hosted tool, or may have done so unseen
    loaded_tools: tuple[Tool, ...] = ()  # those that a tool search added during the turn
    misplaced_call: str = ""  # the member that holds a call where clients do not look for one
    empty_call_list: bool = False  # it has a list for calls, with none in it
    empty_deltas: int = 0

    @property
    def declined(self) -> bool:
        return self.refusal or self.ending is Ending.FILTERED

    def join_pieces(self) -> None:
        self.text = "".join(self.pieces)
        self.reasoning = "".join(self.reasoning_pieces).strip()

    def calls_to_send_back(self) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(call.id, call.name, call.arguments) for call in self.calls)

    def may_have_cut(self, call: TurnCall) -> bool:
        """Whether the turn may have been cut off inside this call."""
        if call is not self.calls[-1]:
            return False
        # A turn with no ending may have been cut off, but that explains no wrong beginning.
        begins_well = call.arguments.lstrip()[:1] in ("", "{")
        return self.cut or (self.ending is Ending.UNSAID and begins_well)

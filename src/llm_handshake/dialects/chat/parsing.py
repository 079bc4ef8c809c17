"""The reading of requests and replies, which legacy completions and media chat share with chat."""

from __future__ import annotations

from typing import Any

from ...http.exchange import Event
from ...report.model import Json
from ...wire.api import Api
from ...wire.ask import Ask
from ...wire.merging import MemberPath
from ...wire.reply import Reply
from ...wire.turn import Turn
from . import choices, merging, read


class ChatParsing(Api):
    ending_words = choices.ENDING_WORDS
    stream_usage_option = "include_usage"

    def read_ask(self, body: Json) -> Ask:
        return read.read_ask(body)

    def read_turns(self, reply: Reply) -> list[Turn]:
        return choices.read_turns(reply)

    def output_events(self, reply: Reply) -> list[int]:
        return sorted(
            event for choice in choices.choices_of(reply) for event in choice.output_events
        )

    def piece_path(self, chunk: Json) -> MemberPath:
        return merging.piece_path(chunk)

    def logprobs_in(self, chunk: Json) -> list[Json]:
        return choices.logprobs_in(chunk["choices"][0])

    def turn_index(self, chunk: Any) -> int:
        return merging.turn_index(chunk)

    def ends_stream(self, event: Event) -> bool:
        return (event.data or b"").strip() == self.end_marker

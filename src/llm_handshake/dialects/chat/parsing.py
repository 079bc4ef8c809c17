"""The reading of requests and replies, which legacy completions and media chat share with chat."""

from __future__ import annotations

from ...http.exchange import Event
from ...report.model import Json
from ...wire.api import Api, Joiner
from ...wire.ask import Ask
from ...wire.merging import FaultFinder, MemberPath
from ...wire.reply import Reply
from ...wire.turn import Turn
from . import choices, chunks, merging, read


class ChatParsing(Api):
    ending_words = choices.ENDING_WORDS
    stream_usage_option = "include_usage"
    chunk_table = chunks.CHUNK

    def read_ask(self, body: Json) -> Ask:
        return read.read_ask(body)

    def read_turns(self, reply: Reply) -> list[Turn]:
        return choices.read_turns(reply)

    def output_events(self, reply: Reply) -> list[int]:
        return sorted(
            event for choice in choices.choices_of(reply) for event in choice.output_events
        )

    def new_joiner(self) -> Joiner:
        return choices.ChoiceJoiner()

    def may_merge(self, chunk: Json) -> bool:
        return True

    def may_vary(self, reply: Reply, path: MemberPath) -> FaultFinder | None:
        return merging.may_vary(reply, self.chunk_table, path)

    def ends_stream(self, event: Event) -> bool:
        return (event.data or b"").strip() == self.end_marker

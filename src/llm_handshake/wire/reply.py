"""An exchange with its request and reply parsed: what every rule reads.

This module parses only JSON. The API object says what the JSON means, when a rule first asks.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from ..common.cached import cached_property
from ..findings.rule import Findings, Found
from ..http.exchange import Event, Exchange
from ..report.model import Json, Usage
from .api import Api
from .ask import Ask
from .expectation import NOTHING, Expectation
from .jsontext import JsonError, as_object, loads, loads_or_none
from .merging import MERGE_FROM, Merge, Merger
from .turn import Turn
from .usage import UsageNames

_MAX_ERROR_LENGTH = 2000


class Reply:
    """`model` is the one under test, and `step` the request's name, where those are known."""

    def __init__(
        self,
        exchange: Exchange,
        api: Api,
        model: str = "",
        expected: Expectation = NOTHING,
        step: str = "",
    ) -> None:
        self.step = step
        self.exchange = exchange
        self.api = api
        self.model = model
        self.expected = expected
        self.status = exchange.status
        self.headers = exchange.headers or {}
        self.streamed = exchange.events is not None
        # The request's JSON, for wire rules and error rules. Empty when it is unknown.
        self.asked: Json = {}
        if exchange.request:
            self.asked = as_object(loads_or_none(exchange.request.body or b""))

        self.value: Any = None  # the body, when it is not a stream
        self.json_error: JsonError | None = None
        self.not_finite = False  # the body has NaN or Infinity, each read as infinity

        # Each event of a stream is in one of these lists, by its number.
        self.chunks: list[tuple[int, Json]] = []
        self.error_events: list[tuple[int, Json]] = []
        self.unreadable: list[tuple[int, JsonError | None]] = []  # None: JSON, but no object
        self.dataless: list[int] = []  # with no data, or empty data
        self.done: list[int] = []  # with the API's end marker
        # But an event that was merged into an earlier chunk is in none of them (see merging.py).
        # This has what such a chunk stands for, by the chunk's number.
        self.merged: dict[int, Merge] = {}
        self.joiner = api.new_joiner()  # it has seen every chunk, merged or not

        if exchange.events is None:
            self._read_body()
        else:
            self._read_events(exchange.events)

    def _read_body(self) -> None:
        try:
            self.value = loads(self.exchange.body, constants=self.not_finite)
        except JsonError as error:
            if error.kind == "constant":  # one NaN should not hide whatever else is wrong
                self.not_finite = True
                self._read_body()
            else:
                self.json_error = JsonError(error.kind)  # the one raised holds the whole text

    def _read_events(self, events: list[Event]) -> None:
        merger = Merger(self.api.may_merge, partial(self.api.may_vary, self))
        for number, (data, name, _) in enumerate(events):
            try:
                value = loads(data or b"")
            except JsonError as error:
                merger.close()
                self._note_unparsed(number, data or b"", error)
                continue
            original = merger.take(number, name, value)
            if original is None:
                if not self._add_event(number, name, value):
                    merger.close()
                    continue
                if number >= MERGE_FROM:
                    merger.keep(number, name, value)
            self.joiner.add(number, name, value, original)
        merger.close()
        self.merged = merger.merged

    def _add_event(self, number: int, name: str, value: Any) -> bool:
        """Says whether it is a chunk."""
        if type(value) is not dict:
            self.unreadable.append((number, None))
            return False
        if self.api.is_error_event(name, value):
            self.error_events.append((number, value))
            return False
        self.chunks.append((number, value))
        return True

    def _note_unparsed(self, number: int, data: bytes, error: JsonError) -> None:
        if error.kind == "empty":
            self.dataless.append(number)
        elif data.strip() == self.api.end_marker:
            self.done.append(number)
        else:
            self.unreadable.append((number, JsonError(error.kind)))

    @property
    def refused(self) -> bool:
        return self.status is not None and self.status >= 300

    @property
    def answered(self) -> bool:
        """Whether there is a whole, successful reply to read."""
        if self.refused or self.error_events or self.exchange.failure:
            return False
        if self.streamed:
            return bool(self.chunks)
        return type(self.value) is dict and not self.body.get("error")

    @property
    def body(self) -> Json:
        return as_object(self.value)

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @cached_property
    def ask(self) -> Ask:
        return self.api.read_ask(self.asked)._replace(members=self.asked)

    @cached_property
    def turns(self) -> list[Turn]:
        return self.api.read_turns(self)

    @property
    def turn(self) -> Turn | None:
        """The first turn of a whole, successful reply."""
        if self.answered and self.turns:
            return self.turns[0]
        return None

    @property
    def shows_thinking(self) -> bool:
        counted = self.usage is not None and self.usage.reasoning_tokens > 0
        return counted or any(turn.reasoning for turn in self.turns)

    @property
    def id(self) -> str:
        return self.api.reply_id(self)

    @property
    def answered_model(self) -> str:
        return self.api.answered_model(self)

    @cached_property
    def reported_usage(self) -> Any:
        return self.api.reported_usage(self)

    @property
    def usage_names(self) -> UsageNames:
        return self.api.usage_names(self)

    @cached_property
    def usage(self) -> Usage | None:
        return self.api.read_usage(self)

    @cached_property
    def delta_times(self) -> list[float]:
        """When each event that carried output arrived, in seconds from the request."""
        events = self.exchange.events or []
        return [events[number].at for number in self.api.output_events(self)]

    def events_of(self, chunk_numbers: Iterable[int]) -> list[int]:
        """The numbers of all the events that these chunks stand for, in order."""
        numbers = []
        for number in chunk_numbers:
            numbers += self.merged[number].events if number in self.merged else [number]
        return sorted(numbers)

    def counting_merged(self, findings: Iterable[Found]) -> Findings:
        """For a walk over the chunks: what a chunk shows, those merged into it show too."""
        for finding in findings:
            if finding.event in self.merged:
                yield replace(finding, occurrences=len(self.merged[finding.event].events))
            else:
                yield finding

    @cached_property
    def chunks_by_event(self) -> dict[int, Json]:
        """A merged event has the chunk that stands for it."""
        chunks = dict(self.chunks)
        for number, merge in self.merged.items():
            chunks |= dict.fromkeys(merge.events, chunks[number])
        return chunks

    @cached_property
    def latest_chunks(self) -> list[Json]:
        """The latest first, with the last chunk of each merge among them."""
        ends = [(merge.events[-1], merge.latest) for merge in self.merged.values()]
        return [chunk for _, chunk in sorted(self.chunks + ends, reverse=True)]

    @cached_property
    def error(self) -> Json:
        """The server's error, wherever it put it, as an object with at least a message."""
        body = self.error_events[0][1] if self.error_events else self.value
        if isinstance(body, list) and body:
            body = body[0]
        if not isinstance(body, dict):
            return {"message": self.exchange.body[:_MAX_ERROR_LENGTH].decode(errors="replace")}
        error = body.get("error") or body.get("detail") or body
        if isinstance(error, dict) and isinstance(error.get("message"), str):
            return error
        return {"message": str(error)[:_MAX_ERROR_LENGTH]}

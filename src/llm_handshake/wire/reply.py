"""An exchange with its request and reply parsed: what every rule reads."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..http.endings import DONE
from ..http.exchange import Exchange
from ..report.model import Json, Usage
from .api import Api
from .chat import MAX_MEMBERS, Choice, assemble, read_message
from .expectation import NOTHING, Expectation
from .jsontext import JsonError, as_count, as_object, as_objects, as_text, loads, loads_or_none
from .runs import Run, run_after
from .usage import names_for, read_usage

LIMIT_FIELDS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
RUNS_FROM = 200  # events; in a shorter stream, a finding's count is of every chunk
_MAX_MISSES = 50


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
        # Empty when the request is unknown, so that rules which need it stay silent.
        self.asked: Json = (
            as_object(loads_or_none(exchange.request.body or b"")) if exchange.request else {}
        )

        self.value: Any = None  # the body, when it is not a stream
        self.json_error: JsonError | None = None
        self.not_finite = False  # the body has NaN or Infinity, each read as infinity
        self.chunks: list[tuple[int, Json]] = []  # (event number, its object)
        self.runs: dict[int, Run] = {}  # by event number, the chunks left out after it
        self.unreadable: list[
            tuple[int, JsonError | None]
        ] = []  # events that are no JSON, or no object (None)
        self.dataless: list[int] = []  # events with no data, or empty data
        self.done: list[int] = []
        self.error_events: list[tuple[int, Json]] = []
        if self.streamed:
            self._read_events()
        else:
            self._read_body()

    def _read_body(self) -> None:
        try:
            self.value = loads(self.exchange.body, constants=self.not_finite)
        except JsonError as error:
            if error.kind == "constant":  # one NaN should not hide whatever else is wrong
                self.not_finite = True
                self._read_body()
            else:
                self.json_error = JsonError(error.kind)  # the one raised holds on to the whole text

    def _read_events(self) -> None:
        run, misses = None, 0
        for number, (data, name, _) in enumerate(self.exchange.events or ()):
            if run and data and not name and run.take(number, data):
                misses = 0
                continue
            chunk, run = self._read_event(number, data or b"", name), None
            # Where every chunk differs, as with OpenAI's random padding, looking for runs is only a cost.
            if chunk and number >= RUNS_FROM and misses < _MAX_MISSES:
                misses += 1
                if run := run_after(chunk, data or b""):
                    self.runs[number] = run

    def _read_event(self, number: int, data: bytes, name: str) -> Json | None:
        """Files the event under its kind, and gives it back if it is a chunk."""
        try:
            value = loads(data)
        except JsonError as error:
            if error.kind == "empty":
                self.dataless.append(number)
            elif data.strip() == DONE:
                self.done.append(number)
            else:
                self.unreadable.append((number, JsonError(error.kind)))
            return None
        if type(value) is not dict:
            self.unreadable.append((number, None))
        elif (
            name == "error"
            or value.get("error")
            and "response" not in value
            or value.get("type") == "error"
        ):
            self.error_events.append((number, value))
        else:
            self.chunks.append((number, value))
            return value
        return None

    @property
    def refused(self) -> bool:
        return self.status is not None and self.status >= 300

    @property
    def answered(self) -> bool:
        """Whether there is a whole, successful reply to read."""
        readable = bool(self.chunks) or type(self.value) is dict and not self.body.get("error")
        return (
            readable
            and not self.refused
            and not self.error_events
            and self.exchange.failure is None
        )

    @property
    def body(self) -> Json:
        return as_object(self.value)

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def limit(self) -> int | None:
        return token_limit(self.asked)

    @cached_property
    def choices(self) -> list[Choice]:
        """A chat or legacy completion's choices, with a stream's deltas joined."""
        if self.streamed:
            return assemble(self.chunks, self.runs)
        return [
            read_message(*entry)
            for entry in enumerate(as_objects(self.body.get("choices"))[:MAX_MEMBERS])
        ]

    @property
    def turn(self) -> Choice | None:
        """The first choice of a whole, successful reply."""
        return self.choices[0] if self.answered and self.choices else None

    @property
    def shows_thinking(self) -> bool:
        counted = self.usage is not None and self.usage.reasoning_tokens > 0
        return counted or any(choice.reasoning for choice in self.choices)

    @property
    def answered_model(self) -> str:
        return as_text((self.chunks[-1][1] if self.chunks else self.body).get("model"))

    @cached_property
    def reported_usage(self) -> Any:
        """The usage member as sent: in a stream the last one, and for Responses the final response's."""
        holders = (chunk for _, chunk in reversed(self.chunks)) if self.streamed else [self.body]
        found = (as_object(holder.get("response", holder)).get("usage") for holder in holders)
        return next((usage for usage in found if usage is not None), None)

    @cached_property
    def usage(self) -> Usage | None:
        request = self.exchange.request
        names = names_for(self.api.name, request.route if request else "")
        return read_usage(as_object(self.reported_usage), names)

    @cached_property
    def delta_times(self) -> list[float]:
        """When each event that carried output arrived, in seconds from the request."""
        events = self.exchange.events or []
        if self.api.name == "responses":
            return [
                events[n].at
                for n, chunk in self.chunks
                if as_text(chunk.get("type")).endswith(".delta")
            ]
        return [
            events[n].at for n in sorted(n for choice in self.choices for n in choice.output_events)
        ]

    @cached_property
    def error(self) -> Json:
        """The server's error, wherever it put it, as an object with at least a message."""
        body = self.error_events[0][1] if self.error_events else self.value
        if isinstance(body, list) and body:
            body = body[0]
        if not isinstance(body, dict):
            return {"message": self.exchange.body[:2000].decode(errors="replace")}
        error = body.get("error") or body.get("detail") or body
        if isinstance(error, dict) and isinstance(error.get("message"), str):
            return error
        return {"message": str(error)[:2000]}


def token_limit(request: Json) -> int | None:
    limits = (as_count(request.get(name)) for name in LIMIT_FIELDS)
    return next((limit for limit in limits if limit is not None), None)

"""Turns what the relay noted into the exchange that our own client would have recorded."""

from __future__ import annotations

from collections.abc import Iterator

from ...http.client import LINGER_SECONDS
from ...http.compression import CODINGS, Inflater, coding_of
from ...http.errors import TransportError
from ...http.exchange import Exchange, Failure
from ...http.footprint import MAX_FOOTPRINT, footprint
from ...http.sse import BodyCollector
from ...wire.api import Api
from ...wire.reply import Reply
from .call import ABANDONED, ENCODED, MAX_BODY_BYTES, TOO_LARGE, Body, Call, Unjudged

# Our clock starts after the last event was passed on, so it sees less than the application waited.
_LINGER_SECONDS = LINGER_SECONDS / 2
_EVENTS_TESTED_FOR_END = 8


class CannotJudge(Exception):
    def __init__(self, why: Unjudged) -> None:
        self.why = why


def request_body(call: Call) -> bytes | None:
    """None if the server replied before all of it had arrived."""
    if not call.request.ended:
        return None
    try:
        body = b"".join(piece for _, piece in _inflated(call.request, call.request_headers))
    except TransportError:
        raise CannotJudge(ENCODED) from None
    _check_size(Exchange(None, body=body))
    return body


def exchange_of(call: Call, api: Api) -> Exchange:
    exchange = Exchange(None, call.status, call.headers, duration=call.duration)
    collector = BodyCollector(exchange)
    damage = None
    try:
        for at, piece in _inflated(call.reply, call.headers or {}):
            collector.feed(piece, at)
            if exchange.failure:
                raise CannotJudge(TOO_LARGE)
    except TransportError as error:
        damage = error.failure
    exchange.failure = damage or call.failure
    if call.abandoned and not damage:
        _note_hang_up(exchange, api, call.duration)
    collector.close()
    _check_size(exchange)
    return exchange


def _inflated(body: Body, headers: dict[str, str]) -> Iterator[tuple[float, bytes]]:
    coding = coding_of(headers)
    if not coding or not body.pieces:
        yield from body.pieces
        return
    if coding not in CODINGS:
        raise CannotJudge(ENCODED)
    inflater = Inflater(coding, MAX_BODY_BYTES)
    try:
        for at, piece in body.pieces:
            for inflated in inflater.feed(piece):
                yield at, inflated
    except TransportError as error:
        if error.failure.kind == "too_large":
            raise CannotJudge(TOO_LARGE) from None
        raise
    if body.ended:
        inflater.close()


def _check_size(exchange: Exchange) -> None:
    is_past_a_limit = exchange.failure is not None and exchange.failure.kind == "too_large"
    if is_past_a_limit or footprint(exchange) > MAX_FOOTPRINT:
        raise CannotJudge(TOO_LARGE)


def _note_hang_up(exchange: Exchange, api: Api, left_at: float) -> None:
    """Events that arrived whole are judged: an SDK hangs up on the first that it cannot read."""
    if not exchange.events:
        raise CannotJudge(ABANDONED)
    has_waited = left_at - exchange.events[-1].at >= _LINGER_SECONDS
    if any(map(api.ends_stream, exchange.events[-_EVENTS_TESTED_FOR_END:])):
        exchange.left_open = has_waited  # many clients leave at the last event, which is no fault
    elif has_waited and _answer_has_ended(exchange, api):
        exchange.failure = Failure("timeout")  # the application's own deadline
    else:
        exchange.hung_up = True


def _answer_has_ended(exchange: Exchange, api: Api) -> bool:
    _check_size(exchange)
    turns = Reply(exchange, api).turns
    return bool(turns) and all(turn.ending_word for turn in turns)

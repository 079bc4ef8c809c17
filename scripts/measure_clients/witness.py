"""A mock that keeps what it received and sent."""

from __future__ import annotations

import copy
import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from llm_handshake.catalogue.registry import all_apis
from llm_handshake.http.exchange import Exchange
from llm_handshake.http.sse import fill_body
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import Request, Wire
from llm_handshake.wire.reply import Reply

ID = re.compile(rb"[0-9a-f]{24}")  # the random part of each id that the mock makes
_ID_OR_TIME = re.compile(ID.pattern + rb"|(?<![\d.])1\d{9}(?:000)?(?!\d)")
_LONGEST_PAUSE = 4.0  # seconds; a reply that takes longer stands for one that never comes


class Traffic(NamedTuple):
    request: Request
    wire: Wire

    def reply(self, api: str) -> Reply:
        """The reply as our own forgiving parser reads it."""
        headers = {name.lower(): value for name, value in self.wire.headers.items()}
        exchange = Exchange(None, self.wire.status, headers)
        fill_body(exchange, self.wire.data)
        return Reply(exchange, next(one for one in all_apis() if one.name == api))

    def as_bytes(self) -> bytes:
        """Everything that can make a difference to an SDK."""
        wire = self.wire
        pieces = [(len(piece.data), piece.pause) for piece in wire.pieces]
        framing = repr((wire.status, wire.headers, wire.chunked, wire.ending, wire.pause, pieces))
        return self.request.raw + framing.encode() + wire.data

    def stalls(self) -> bool:
        """Whether the mock leaves the client waiting for more."""
        wire = self.wire
        length = wire.headers.get("Content-Length", "")
        if length.isdigit() and int(length) > len(wire.data):
            return True
        pause = wire.pause + sum(piece.pause for piece in wire.pieces)
        return wire.ending == "hang" or pause > _LONGEST_PAUSE


class Witness(MockServer):
    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.traffic: list[Traffic] = []

    def answer(self, request: Request) -> tuple[Wire, AbstractContextManager[object]]:
        wire, slot = super().answer(request)
        kept = copy.copy(wire)  # sending may compress it
        kept.headers = dict(wire.headers)
        self.traffic.append(Traffic(request, kept))
        return wire, slot


def fingerprint(exchanges: Iterable[bytes]) -> str:
    """The same for two runs, unless a fault made a difference."""
    return hashlib.sha256(b"\n".join(map(_numbered, exchanges))).hexdigest()


def _numbered(exchange: bytes) -> bytes:
    """Replaces each id and time with a number, in the order that they first appear."""
    numbers: dict[bytes, int] = {}
    return _ID_OR_TIME.sub(
        lambda match: b"<%d>" % numbers.setdefault(match[0], len(numbers)), exchange
    )

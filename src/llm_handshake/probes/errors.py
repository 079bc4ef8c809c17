"""Requests that are wrong on purpose. Each has a token limit, since a lenient server may answer it."""

from __future__ import annotations

from ..config import Config
from ..http.exchange import Request
from ..rules.errors import UNKNOWN_MODEL, WRONG_KEY
from ..wire.expectation import Expectation, Mistake
from ..wire.jsontext import dumps
from .probe import Probe, Step
from .prompts import CHAT_ROUTE, FEW_TOKENS, GREETING, accepted


def _cut_short(config: Config) -> Request:
    """It ends before its first message, so that not even a parser that repairs JSON finds any work in it."""
    whole = dumps({"model": config.model, config.token_limit_field: FEW_TOKENS, "messages": []})
    return Request("POST", CHAT_ROUTE, whole.removesuffix(b"]}"))


def _probe(step: Step, summary: str, needs_key: bool = False) -> Probe:
    return Probe(
        step.name, "errors", summary, (step,), ("errors",), needs=("chat",), needs_key=needs_key
    )


PROBES = (
    _probe(
        accepted(
            "unknown-model",
            GREETING,
            model=UNKNOWN_MODEL,
            expect=Expectation(mistake=Mistake.UNKNOWN_MODEL),
        ),
        "a model that does not exist is refused",
    ),
    _probe(
        Step(
            "malformed-json",
            "chat",
            _cut_short,
            model="chat",
            expect=Expectation(mistake=Mistake.MALFORMED_JSON),
        ),
        "a body that is not JSON gets a readable 4xx",
    ),
    _probe(
        accepted(
            "invalid-request", [], stream=True, expect=Expectation(mistake=Mistake.INVALID_REQUEST)
        ),
        "a stream with no messages is refused before it starts",
    ),
    _probe(
        accepted(
            "wrong-key",
            GREETING,
            request={"key": WRONG_KEY},
            expect=Expectation(mistake=Mistake.WRONG_KEY),
        ),
        "a wrong key gets a 401",
        needs_key=True,
    ),
)

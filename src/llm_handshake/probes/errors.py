"""Requests that are wrong on purpose. Each has a token limit, as a lenient server may answer it."""

from __future__ import annotations

from typing import Any

from ..http.exchange import Request
from ..rules.errors.mistakes import UNKNOWN_MODEL, WRONG_KEY
from ..wire.ask import Ask, user
from ..wire.expectation import Expectation, Mistake
from ..wire.jsontext import dumps
from .probe import Probe
from .prompts import FEW_TOKENS, GREETING
from .step import Step, Tuning
from .suite import Suite


def probes(suite: Suite) -> list[Probe]:
    def probe(step: Step, summary: str, needs_key: bool = False) -> Probe:
        return suite.probe(
            step,
            "errors",
            summary,
            ("errors",),
            ("chat",),
            needs_key=needs_key,
            exercises=("errors",),
        )

    def mistaken(name: str, ask: Ask, mistake: Mistake, **options: Any) -> Step:
        # With a lower limit, the server might refuse that and not the mistake.
        return suite.counted_step(name, ask, FEW_TOKENS, mistake=mistake, **options)

    greeting = Ask(user(GREETING))
    unknown_model = mistaken(
        "unknown-model", greeting._replace(model=UNKNOWN_MODEL), Mistake.UNKNOWN_MODEL
    )
    no_messages = mistaken("invalid-request", Ask(stream=True), Mistake.INVALID_REQUEST)
    wrong_key = mistaken("wrong-key", greeting, Mistake.WRONG_KEY, request={"key": WRONG_KEY})
    return [
        probe(unknown_model, "a model that does not exist is refused"),
        probe(_malformed_json(suite), "a body that is not JSON gets a readable 4xx"),
        probe(no_messages, "a stream with no messages is refused before it starts"),
        probe(wrong_key, "a wrong key gets a 401", needs_key=True),
    ]


def _malformed_json(suite: Suite) -> Step:
    """It ends before its first message, so even a parser that repairs JSON finds no work in it."""
    dialect = suite.dialect

    def build(tuning: Tuning) -> Request:
        config = tuning.config
        ask = Ask(model=config.model or "", limit=FEW_TOKENS, limit_member=tuning.limit_member)
        body = dialect.write_body(ask)
        body[dialect.messages_member] = body.pop(dialect.messages_member)  # to the end
        return dialect.post(dumps(body).removesuffix(b"]}"))

    expect = Expectation(mistake=Mistake.MALFORMED_JSON)
    return Step(suite.name("malformed-json"), dialect, build, expect, model="chat")

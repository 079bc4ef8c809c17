"""The handshake: one request each for an answer, a stream, a tool call and a schema."""

from __future__ import annotations

from ..rules.errors import features
from ..wire.ask import Ask, user
from .probe import Probe, Stage
from .prompts import PROSE_QUESTION, RECORD, RECORD_ORDER, TALLY_FORMAT
from .step import Step
from .suite import Suite


def probes(suite: Suite) -> list[Probe]:
    def probe(
        step: Step, area: str, summary: str, exercises: tuple[str, ...], *needs: str
    ) -> Probe:
        return suite.probe(
            step, area, summary, ("core",), needs, stage=Stage.FIRST, exercises=exercises
        )

    streamed_call = suite.step(
        "tool-stream",
        Ask(user(RECORD_ORDER), tools=(RECORD,), forced_tool=RECORD.name, stream=True),
    )
    schema = suite.step(
        "json", Ask(user(PROSE_QUESTION), format=TALLY_FORMAT), tests=features.JSON_SCHEMA
    )
    return [
        probe(
            suite.greeting,
            "chat",
            "one answer: its shape, text, ending and usage",
            ("chat", "usage"),
        ),
        probe(
            suite.stream, "streaming", "one stream: its events, id, text and ending", ("streaming",)
        ),
        probe(
            suite.greeting_with_usage,
            "streaming",
            "the closing usage of a stream",
            ("usage", "streaming"),
            "stream",
        ),
        probe(
            suite.forced_call,
            "tools",
            "one forced function call",
            ("forced-tool-choice", "tool-calls"),
            "chat",
        ),
        probe(
            streamed_call,
            "tools",
            "one forced function call, streamed",
            ("streamed-tool-calls",),
            "stream",
            "tools",
        ),
        probe(
            schema,
            "structured output",
            "a strict schema that the prompt does not give away",
            ("structured-output",),
            "chat",
        ),
    ]

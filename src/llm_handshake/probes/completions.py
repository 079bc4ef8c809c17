"""Legacy completions, which editors and evaluation harnesses still use."""

from __future__ import annotations

from typing import Any

from ..config import Config
from ..http.exchange import Request
from ..rules.features import completions as features
from ..wire.expectation import Expectation
from .core import WITH_USAGE
from .probe import Probe, Step, post
from .prompts import FEW_TOKENS


def _step(name: str, prompt: str | list[str], expect: Expectation, **members: Any) -> Step:
    def build(config: Config) -> Request:
        limit = config.max_output_tokens or FEW_TOKENS  # this API has only the one field for it
        return post(
            config,
            "/completions",
            {"model": config.model, "prompt": prompt, "max_tokens": limit, **members},
        )

    return Step(name, "completions", build, model="chat", inference=True, expect=expect)


def _probe(step: Step, summary: str, *needs: str) -> Probe:
    return Probe(step.name, "completions", summary, (step,), ("completions",), needs=needs)


# The prompts are beginnings, since no chat template is applied.
# No plain request goes before the first two, so only an error can name their features.
TEXT = _step(
    "completions-text",
    "Count from 1 to 20: 1, 2, 3,",
    logprobs=1,
    expect=Expectation(is_small=True),
)
_STREAM = _step(
    "completions-stream",
    "The days of the week are",
    expect=Expectation(is_small=True),
    **WITH_USAGE,
)
# The stop sequences bound it on a server that takes a limit of 0 for none.
_SCORING = _step(
    "completions-scoring",
    ["The capital of France is"],
    expect=Expectation(tests=features.SCORING, any_answer=True),
    echo=True,
    logprobs=1,
    max_tokens=0,
    stop=[".", ",", "\n"],
)

PROBES = (
    _probe(TEXT, "one legacy completion, with logprobs"),
    _probe(_STREAM, "one legacy completion, streamed"),
    _probe(
        _SCORING,
        "a prompt array is echoed with logprobs, and not continued",
        TEXT.name,
    ),
)

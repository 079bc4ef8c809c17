"""A legacy completion: plain, streamed, and as evaluation harnesses score a text."""

from __future__ import annotations

from typing import Any

from ...http.exchange import Request
from ...probes.probe import Probe
from ...probes.prompts import FEW_TOKENS
from ...probes.step import Step, Tuning, post
from ...wire.expectation import Expectation
from .api import COMPLETIONS
from .features import SCORING

# No plain request goes before the first two, so only an error can name their features.
_NO_CONTROL = Expectation(is_small=True)


def _step(
    name: str,
    prompt: str | list[str],
    expect: Expectation,
    sampling: tuple[str, ...],
    **members: Any,
) -> Step:
    def build(tuning: Tuning) -> Request:
        body = {
            "model": tuning.config.model,
            "prompt": prompt,
            "max_tokens": tuning.token_limit(FEW_TOKENS),  # this API has no other limit member
            **members,
        }
        return post(COMPLETIONS, body, tuning, sampling)

    return Step(name, COMPLETIONS, build, expect, model="chat", inference=True, sampling=sampling)


def _probe(step: Step, summary: str, capability: str, *needs: str) -> Probe:
    return Probe(
        step.name,
        "completions",
        summary,
        (step,),
        ("completions",),
        needs=needs,
        exercises=(capability,),
    )


# The prompts are the starts of texts, since no chat template is applied. Requests for logprobs
# keep their temperature: at 0, a server that reports them after sampling has only one token.
TEXT = _step("completions-text", "Count from 1 to 20: 1, 2, 3,", _NO_CONTROL, ("seed",), logprobs=1)
_STREAM = _step(
    "completions-stream",
    "The days of the week are",
    _NO_CONTROL,
    COMPLETIONS.sampling_members,
    stream=True,
    stream_options={"include_usage": True},
)
_SCORING = _step(
    "completions-scoring",
    ["The capital of France is"],
    Expectation(tests=SCORING, any_answer=True),
    ("seed",),
    echo=True,
    logprobs=1,
    max_tokens=0,
    stop=[".", ",", "\n"],  # these bound it on a server that takes a limit of 0 for no limit
)

PROBES = [
    _probe(TEXT, "one legacy completion, with logprobs", "completions"),
    _probe(_STREAM, "one legacy completion, streamed", "completions.streaming"),
    _probe(
        _SCORING,
        "a prompt array is echoed with logprobs, and not continued",
        "completions.scoring",
        TEXT.name,
    ),
]

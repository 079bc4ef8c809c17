"""One text, and then the same text asked for in other ways."""

from __future__ import annotations

from typing import Any

from ...probes.probe import Probe, Script, compare
from ...probes.step import Step, model_step
from ...wire.expectation import Expectation, Feature
from . import features, large_batch
from .api import EMBEDDINGS
from .comparisons import check_same_as_alone, check_shortened

_TEXT = "A small boat."
# _TEXT is the shortest and is there twice, so padding, sorting, reversing and merging all show.
_BATCH = [
    "Interest rates rose again in the third quarter, and the banks passed the rise on.",
    _TEXT,
    "Whisk the eggs with sugar until pale.",
    _TEXT,
]
_TOKENS = [[1037, 2235, 4049], [1996, 2314]]  # valid in any vocabulary; LangChain sends this form


def _step(name: str, tests: Feature | None = None, **members: Any) -> Step:
    return model_step(
        f"embeddings-{name}",
        EMBEDDINGS,
        "embedding",
        EMBEDDINGS.route,
        members,
        expect=Expectation(tests=tests),
    )


SINGLE = _step("single", input=_TEXT)._replace(plain=True, expect=Expectation(is_small=True))
_SHORT = _step("dimensions", features.DIMENSIONS, input=_TEXT, dimensions=32)


def _probe(step: Step, summary: str, script: Script | None = None) -> Probe:
    probe = Probe(step.name, "embeddings", summary, (step,), ("embeddings",), script)
    if step is SINGLE:
        return probe._replace(exercises=("embeddings",))
    return probe._replace(needs=(SINGLE.name,), exercises=(step.name.replace("-", "."),))


def _like_single(step: Step, summary: str) -> Probe:
    return _probe(step, summary, compare(check_same_as_alone, other=step, alone=SINGLE))


PROBES = [
    _probe(SINGLE, "one text gives one finite vector, with usage"),
    _like_single(
        _step("batch", input=_BATCH, encoding_format="float"),
        "a batch gives each text's own vector, in its place",
    ),
    _like_single(
        _step("base64", features.BASE64, input=_TEXT, encoding_format="base64"),
        "base64 decodes to the same vector",
    ),
    _probe(
        _SHORT,
        "dimensions shortens the vector, or is refused",
        compare(check_shortened, short=_SHORT, full=SINGLE),
    ),
    _like_single(
        _step("tokens", features.TOKENS, input=_TOKENS), "arrays of token ids are taken as input"
    ),
    large_batch.probe(SINGLE),
]

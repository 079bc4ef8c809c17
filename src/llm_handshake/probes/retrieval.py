"""Embeddings and reranking, each with its own model."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..rules import rerank
from ..rules.embeddings import check_same_as_alone, check_shortened
from ..rules.features import embeddings as features
from ..rules.features.rerank import OPTIONS
from ..wire.expectation import NOTHING, Expectation, Mistake
from .probe import Probe, Step
from .steps import model_step

_TEXT = "A small boat."
# The text is the shortest and is there twice, so padding, sorting, reversing and merging the batch all show.
_BATCH = [
    "Interest rates rose again in the third quarter, and the banks passed the rise on.",
    _TEXT,
    "Whisk the eggs with sugar until pale.",
    _TEXT,
]
_TOKENS = [
    [1037, 2235, 4049],
    [1996, 2314],
]  # ordinary ids in any vocabulary; LangChain sends this form

QUERY = "What is the capital of France?"
ANSWER = "Paris is the capital of France."
_BREAD, _RAIN, _BEES = (
    "Bread needs flour, water and salt.",
    "It rained all day on Monday.",
    "Bees make honey.",
)


def _embed(name: str, expect: Expectation = NOTHING, **members: Any) -> Step:
    return model_step(
        f"embeddings-{name}", "embeddings", "embedding", "/embeddings", members, expect
    )


def rank(
    name: str, query: str, documents: list[str], expect: Expectation = NOTHING, **members: Any
) -> Step:
    return model_step(
        name,
        "rerank",
        "rerank",
        "/rerank",
        {"query": query, "documents": documents, **members},
        expect,
    )


SINGLE = _embed("single", input=_TEXT, expect=Expectation(is_small=True))._replace(plain=True)
ORDER = rank(
    "rerank-order", QUERY, [_BREAD, _RAIN, ANSWER, _BREAD, _BEES], expect=Expectation(is_small=True)
)._replace(plain=True)
_TOP_N = rank(
    "rerank-top-n",
    QUERY,
    [_BEES, _BREAD, _BREAD, _RAIN, ANSWER],
    top_n=3,
    return_documents=True,
    expect=Expectation(tests=OPTIONS),
)


def _probe(step: Step, summary: str, first: Step, **fields: Any) -> Probe:
    needs = () if step is first else (first.name,)
    return Probe(step.name, step.api, summary, (step,), (step.api,), needs=needs, **fields)


def _like_single(step: Step, summary: str) -> Probe:
    return _probe(step, summary, SINGLE, borrows=(SINGLE,), compare=check_same_as_alone)


PROBES = (
    _probe(SINGLE, "one text gives one finite vector, with usage", SINGLE),
    _like_single(
        _embed("batch", input=_BATCH, encoding_format="float"),
        "a batch gives each text's own vector, in its place",
    ),
    _like_single(
        _embed(
            "base64",
            input=_TEXT,
            encoding_format="base64",
            expect=Expectation(tests=features.BASE64),
        ),
        "base64 decodes to the same vector",
    ),
    _probe(
        _embed(
            "dimensions", input=_TEXT, dimensions=32, expect=Expectation(tests=features.DIMENSIONS)
        ),
        "dimensions shortens the vector, or is refused",
        SINGLE,
        borrows=(SINGLE,),
        compare=check_shortened,
    ),
    _like_single(
        _embed("tokens", input=_TOKENS, expect=Expectation(tests=features.TOKENS)),
        "arrays of token ids are taken as input",
    ),
    _probe(
        ORDER,
        "every document, repeats too, is ranked once, best first",
        ORDER,
        compare=partial(rerank.check_obvious, ANSWER),
    ),
    _probe(
        _TOP_N,
        "top_n keeps the best, and returned text is the text at its index",
        ORDER,
        borrows=(ORDER,),
        compare=rerank.check_reordered,
    ),
    _probe(
        rank("rerank-empty", QUERY, [], expect=Expectation(mistake=Mistake.NO_DOCUMENTS)),
        "no documents give no results, or a readable 4xx",
        ORDER,
    ),
)

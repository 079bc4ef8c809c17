"""The rerank requests that several probes share."""

from __future__ import annotations

from typing import Any

from ...probes.step import Step, model_step
from ...wire.expectation import NOTHING, Expectation
from .api import RERANK

QUERY = "What is the capital of France?"
ANSWER = "Paris is the capital of France."
BREAD = "Bread needs flour, water and salt."
RAIN = "It rained all day on Monday."
BEES = "Bees make honey."


def rank(
    name: str, query: str, documents: list[str], expect: Expectation = NOTHING, **members: Any
) -> Step:
    body = {"query": query, "documents": documents, **members}
    return model_step(name, RERANK, "rerank", RERANK.route, body, expect=expect)


ORDER = rank(
    "rerank-order", QUERY, [BREAD, RAIN, ANSWER, BREAD, BEES], Expectation(is_small=True)
)._replace(plain=True)

"""How well a reranker orders a small bundled corpus. The figures are metrics, and never part of a verdict."""

from __future__ import annotations

import json
import math
import pkgutil
from collections.abc import Iterable

from ..rules.rerank import ranking
from ..wire.reply import Reply
from .probe import Probe
from .retrieval import ORDER, rank

_DEPTH = 10
_ANSWERS = 2  # the grade of a document that answers the query
_CORPUS = json.loads(pkgutil.get_data(__name__, "rerank_corpus.json") or b"")


def reciprocal_rank(grades: list[int]) -> float:
    return next((1 / place for place, grade in enumerate(grades, 1) if grade == _ANSWERS), 0.0)


def ndcg(grades: list[int]) -> float:
    """`grades` has every document's, in the order that they were ranked."""
    return _gain(grades) / _gain(sorted(grades, reverse=True))


def _gain(grades: Iterable[int]) -> float:
    return sum(
        grade / math.log2(place + 1)
        for place, grade in zip(range(1, _DEPTH + 1), grades, strict=False)
    )


def _measure(*replies: Reply) -> dict[str, float]:
    graded = []
    for query, reply in zip(_CORPUS["queries"], replies, strict=True):
        labels = {
            _CORPUS["documents"][int(index)]: grade for index, grade in query["grades"].items()
        }
        graded.append([labels.get(text, 0) for text, _ in ranking(reply)])
    if not all(graded):
        return {}  # a mean over some of the queries could not be compared with another run's
    figures = (("mrr", reciprocal_rank), (f"ndcg_at_{_DEPTH}", ndcg))
    return {name: round(sum(map(figure, graded)) / len(graded), 4) for name, figure in figures}


_STEPS = tuple(
    rank(f"rerank-quality-{number}", query["text"], _CORPUS["documents"])
    for number, query in enumerate(_CORPUS["queries"], 1)
)
PROBES = (
    Probe(
        "rerank-quality",
        "rerank",
        "MRR and nDCG on five queries and twenty model-labelled documents",
        _STEPS,
        needs=(ORDER.name,),
        opt_in=True,
        measure=_measure,
    ),
)

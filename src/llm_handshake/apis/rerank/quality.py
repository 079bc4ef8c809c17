"""How well a reranker orders a small corpus. The figures are never part of a verdict."""

from __future__ import annotations

import json
import math
import pkgutil
from statistics import fmean

from ...probes.probe import Probe, Stage
from ...report.model import Json
from ...wire.reply import Reply
from .ranking import ranking
from .steps import ORDER, rank

_DEPTH = 10
_TOP_GRADE = 2  # the grade of a document that answers the query
_CORPUS = json.loads(pkgutil.get_data(__name__, "corpus.json") or b"")


def reciprocal_rank(grades: list[int]) -> float:
    if _TOP_GRADE not in grades:
        return 0.0
    return 1 / (grades.index(_TOP_GRADE) + 1)


def ndcg(grades: list[int]) -> float:
    """`grades` has every document's grade, in the order of the ranking."""
    return _gain(grades) / _gain(sorted(grades, reverse=True))


def _gain(grades: list[int]) -> float:
    return sum(grade / math.log2(place + 1) for place, grade in enumerate(grades[:_DEPTH], 1))


def _grades(query: Json, reply: Reply) -> list[int]:
    by_text = {_CORPUS["documents"][int(index)]: grade for index, grade in query["grades"].items()}
    return [by_text.get(text, 0) for text, _ in ranking(reply)]


def _measure(replies: list[Reply]) -> dict[str, float]:
    rankings = list(map(_grades, _CORPUS["queries"], replies))  # one reply for each query
    if not all(rankings):
        return {}  # a mean over some of the queries could not be compared with another run's
    return {
        "mrr": round(fmean(map(reciprocal_rank, rankings)), 4),
        f"ndcg_at_{_DEPTH}": round(fmean(map(ndcg, rankings)), 4),
    }


PROBE = Probe(
    "rerank-quality",
    "rerank",
    "MRR and nDCG on five queries and twenty model-labelled documents",
    tuple(
        rank(f"rerank-quality-{number}", query["text"], _CORPUS["documents"])
        for number, query in enumerate(_CORPUS["queries"], 1)
    ),
    needs=(ORDER.name,),
    opt_in=True,
    exercises=("rerank",),
    stage=Stage.LATE,
    measure=_measure,
)

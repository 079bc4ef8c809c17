"""Whether every document is ranked, and whether the options hold."""

from __future__ import annotations

from functools import partial

from ...probes.probe import Probe, Script, compare
from ...probes.step import Step
from ...wire.expectation import Expectation, Mistake
from . import quality
from .features import OPTIONS
from .ranking import check_obvious, check_reordered
from .steps import ANSWER, BEES, BREAD, ORDER, QUERY, RAIN, rank

_TOP_N = rank(
    "rerank-top-n",
    QUERY,
    [BEES, BREAD, BREAD, RAIN, ANSWER],
    Expectation(tests=OPTIONS),
    top_n=3,
    return_documents=True,
)
_EMPTY = rank("rerank-empty", QUERY, [], Expectation(mistake=Mistake.NO_DOCUMENTS))


def _probe(step: Step, summary: str, script: Script | None = None) -> Probe:
    needs = () if step is ORDER else (ORDER.name,)
    return Probe(
        step.name, "rerank", summary, (step,), ("rerank",), script, needs, exercises=("rerank",)
    )


PROBES = [
    _probe(
        ORDER,
        "every document, repeats too, is ranked once, best first",
        compare(partial(check_obvious, ANSWER), reply=ORDER),
    ),
    _probe(
        _TOP_N,
        "top_n keeps the best, and returned text is the text at its index",
        compare(check_reordered, best_few=_TOP_N, everything=ORDER),
    ),
    _probe(_EMPTY, "no documents give no results, or a readable 4xx"),
    quality.PROBE,
]

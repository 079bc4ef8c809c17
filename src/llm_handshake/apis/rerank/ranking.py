"""Whether a well-formed reply ranks the right document first."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...findings.rule import Findings, Topic
from ...wire.jsontext import as_objects
from ...wire.reply import Reply
from .rules import SOURCE, check, score_of

TOPIC = Topic("Rerank: the ranking", order=2)

IMPLAUSIBLE = TOPIC.rule(
    "rerank_implausible",
    "warn",
    "model",
    "An unrelated document ranks as high as one that repeats the query.",
    why="The reply is well formed. The model may be poor, or converted or prompted wrongly.",
    fix="Run the rerank-quality probe, and compare with the model's reference implementation.",
    bad="a recipe first, for a question about France",
    good="the answer first",
    source=SOURCE,
)
INDEX_MISLEADS = TOPIC.rule(
    "rerank_index_misleads",
    "fail",
    "server",
    "The best score points at another document when the input is reordered.",
    why="The indexes are not positions in the input, so callers take the wrong documents.",
    fix="Number the documents before sorting them.",
    bad='"index": 0, 1, 2 whatever the input',
    good="the index follows its document",
    source=SOURCE,
    any_client=True,
    hides=(IMPLAUSIBLE,),
)
TOP_N_WRONG = TOPIC.rule(
    "rerank_top_n_wrong",
    "fail",
    "server",
    "top_n leaves out the best document.",
    why="The list is cut before it is ranked, so a good document late in the input is never found.",
    fix="Score and sort every document, then apply top_n.",
    bad="the first 2 documents, sorted",
    good="the best 2 documents",
    source=SOURCE,
    any_client=True,
)


class Ranked(NamedTuple):
    text: str
    score: float


def ranking(reply: Reply) -> list[Ranked]:
    """The results in the order sent. Empty unless the reply keeps the contract."""
    if not reply.answered or any(finding.severity == "fail" for finding in check(reply)):
        return []
    results = as_objects(reply.body.get("results"))
    documents = reply.asked.get("documents", [])
    return [Ranked(documents[result["index"]], score_of(result) or 0.0) for result in results]


def check_obvious(answer: str, reply: Reply) -> Findings:
    """`answer` is the one document that has anything to do with the query."""
    ranked = ranking(reply)
    if not ranked:
        return
    if ranked[0].text != answer or ranked[0].score == ranked[1].score:
        expected = "the document that answers the query"
        yield IMPLAUSIBLE.at("results[0].index", expected, "another, or a tie")


def check_reordered(best_few: Reply, everything: Reply) -> Findings:
    """Two rankings of the same documents, in different orders, the first with top_n.

    A model may score by position. So the server is blamed only when the scores show that this
    model does not.
    """
    few, full = ranking(best_few), ranking(everything)
    if not (few and full) or few[0].text == full[0].text:
        return
    winner = full[0]
    tolerance = (winner.score - full[1].score) / 10
    if tolerance <= 0:
        return
    scores = dict(full)
    same_scores = all(math.isclose(score, scores[text], abs_tol=tolerance) for text, score in few)
    lacks_winner = all(result.text != winner.text for result in few)
    if math.isclose(few[0].score, winner.score, abs_tol=tolerance):
        seen = "another, with the same score"
        yield INDEX_MISLEADS.at("results[0].index", "the same document as before", seen)
    elif same_scores and lacks_winner:
        expected = "the best document of the full ranking"
        yield TOP_N_WRONG.at("results[0].index", expected, "one with a lower score")

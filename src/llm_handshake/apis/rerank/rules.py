"""Reranking in the Cohere shape: every result points at its document, and the best comes first."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from ...common.words import counted
from ...findings.rule import Findings, Topic
from ...report.model import Json
from ...rules.shapes import COUNT, Limited, may, need
from ...wire.jsontext import as_count, as_objects
from ...wire.reply import Reply
from ..routes.rules import HT

TOPIC = Topic("Rerank", order=1)

SOURCE = f"{HT}, /reranking, which has the Cohere shape"

TEXT_WRONG = TOPIC.rule(
    "rerank_text_wrong",
    "fail",
    "server",
    "A result's text is not the document at its index.",
    why="Callers that use the text and callers that use the index get different documents.",
    fix="Send back the input at that index, unchanged.",
    bad='"index": 2 with the text of document 0',
    good="the text of document 2",
    source=SOURCE,
    any_client=True,
)
INDEX_INVALID = TOPIC.rule(
    "rerank_index_invalid",
    "fail",
    "server",
    "A result's index is missing, or is not a position in the input.",
    why="Callers look the document up by it, and crash or take the wrong one.",
    fix="Send each document's position in the request, counted from 0.",
    bad='"index": 5 for five documents',
    good='"index": 4',
    source=SOURCE,
    any_client=True,
    hides=(TEXT_WRONG,),
)
COUNT_WRONG = TOPIC.rule(
    "rerank_count_wrong",
    "fail",
    "server",
    "The results do not cover the documents.",
    why="Callers expect a result for each document, up to top_n, and none for none.",
    fix="Score every document, repeats included.",
    bad="5 documents, 4 results",
    good="5 results",
    source=SOURCE,
    any_client=True,
    hides=(INDEX_INVALID, TEXT_WRONG),
)
UNREADABLE = TOPIC.rule(
    "rerank_unreadable",
    "fail",
    "server",
    "The reply is not an object with a results array.",
    why="Clients read results, and find nothing.",
    fix="Wrap the ranking in an object, under results.",
    bad='[{"index": 0, "score": 0.9}]',
    good='{"results": [{"index": 0, "relevance_score": 0.9}]}',
    source=SOURCE,
    effect="blocks",
    hides=(COUNT_WRONG,),
)
INDEX_REPEATED = TOPIC.rule(
    "rerank_index_repeated",
    "fail",
    "server",
    "Two results have the same index.",
    why="One document is counted twice and another is lost.",
    fix="Carry each document's position through the sort; looking it up by text fails on repeats.",
    bad='"index": 0 and "index": 0',
    good='"index": 0 and "index": 3',
    source=SOURCE,
    any_client=True,
)
SCORE_INVALID = TOPIC.rule(
    "rerank_score_invalid",
    "fail",
    "server",
    "A result has no finite relevance_score.",
    why="Callers sort and filter by it. Any scale will do, negative numbers too.",
    fix="Send a number named relevance_score in every result.",
    bad='{"index": 0, "score": 0.9}',
    good='{"index": 0, "relevance_score": 0.9}',
    source=SOURCE,
    any_client=True,
    needs_content=True,
)
UNSORTED = TOPIC.rule(
    "rerank_unsorted",
    "fail",
    "server",
    "The results are not in order of descending score.",
    why="Callers take the first rows as the best.",
    fix="Sort by relevance_score, highest first, before applying top_n.",
    workaround="Sort the results by relevance_score yourself.",
    bad="0.1, 0.9, 0.4",
    good="0.9, 0.4, 0.1",
    source=SOURCE,
    any_client=True,
)
TOP_N_IGNORED = TOPIC.rule(
    "rerank_top_n_ignored",
    "fail",
    "server",
    "top_n is accepted, and more results come back.",
    why="Callers put every result in the prompt.",
    fix="Return only the best top_n.",
    workaround="Cut the results yourself.",
    bad='"top_n": 2 gives 5 results',
    good="2 results",
    source=SOURCE,
    any_client=True,
)
DOCUMENT_OMITTED = TOPIC.rule(
    "rerank_document_omitted",
    "note",
    "server",
    "return_documents is accepted, and no text comes back.",
    why="Some providers never send the text, so portable callers go by index.",
    fix="Send document.text.",
    workaround="Look the text up by its index.",
    bad='{"index": 0}',
    good='{"index": 0, "document": {"text": "..."}}',
    source=SOURCE,
)
DOCUMENT_NULL = TOPIC.rule(
    "rerank_document_null",
    "warn",
    "server",
    "A result has null as its document.",
    why="Gateways that validate the reply expect an object or no member, and fail the request.",
    fix="Leave document out when it is not returned.",
    bad='"document": null',
    good="no document member",
    source=SOURCE,
    hides=(DOCUMENT_OMITTED,),
)

_DOCUMENT = Limited((dict, str), "an object with text", lambda _: True)
_RESULT = {
    "index": need(COUNT, INDEX_INVALID),
    "relevance_score": need(float, SCORE_INVALID),
    "document": may(_DOCUMENT, null=DOCUMENT_NULL),
}
_REPLY = need(
    {
        "results": need([need(_RESULT, UNREADABLE)], UNREADABLE),
        "id": may(str),
        "model": may(str),
        "usage": may({"prompt_tokens": may(COUNT), "total_tokens": may(COUNT)}),
    },
    UNREADABLE,
)


def check(reply: Reply) -> Findings:
    yield from _REPLY.check(reply.value)
    if not isinstance(reply.body.get("results"), list):
        return
    results = as_objects(reply.body["results"])
    yield from _check_repeats(results)
    yield from _check_order(results)
    if isinstance(reply.asked.get("documents"), list):
        yield from _check_count(reply.asked, len(results))
        yield from _check_documents(reply.asked, results)


def _check_repeats(results: list[Json]) -> Findings:
    given = (as_count(result.get("index")) for result in results)
    indexes = [index for index in given if index is not None]
    distinct = len(set(indexes))
    if distinct < len(indexes):
        expected = f"{len(indexes)} different indexes"
        yield INDEX_REPEATED.at("results[].index", expected, str(distinct))


def _check_order(results: list[Json]) -> Findings:
    scores = [score for score in map(score_of, results) if score is not None]
    if any(later > earlier for earlier, later in pairwise(scores)):
        seen = "a higher score after a lower"
        yield UNSORTED.at("results[].relevance_score", "descending scores", seen)


def score_of(result: Json) -> float | None:
    score: Any = result.get("relevance_score")
    if type(score) in (int, float) and abs(score) < 1e300:
        return float(score)
    return None


def _text(document: Any) -> Any:
    return document.get("text") if isinstance(document, dict) else document


def _check_count(request: Json, count: int) -> Findings:
    given = len(request["documents"])
    top_n = as_count(request.get("top_n"))
    wanted = min(given, top_n or given)
    if top_n and top_n < count <= given:
        yield TOP_N_IGNORED.at("results", counted(top_n, "result"), str(count))
    elif count != wanted:
        yield COUNT_WRONG.at("results", counted(wanted, "result"), str(count))


def _check_documents(request: Json, results: list[Json]) -> Findings:
    documents = request["documents"]
    for position, result in enumerate(results):
        index = as_count(result.get("index"))
        path = f"results[{position}]"
        if index is None:
            continue
        if index >= len(documents):
            yield INDEX_INVALID.at(f"{path}.index", f"less than {len(documents)}", str(index))
        elif isinstance(result.get("document"), (dict, str)):
            if _text(result["document"]) != _text(documents[index]):
                yield TEXT_WRONG.at(
                    f"{path}.document", f"the text of document {index}", "other text"
                )
        elif request.get("return_documents") is True and "document" not in result:
            yield DOCUMENT_OMITTED.at(f"{path}.document", "the document's text", "absent")

"""Faults in reranking."""

from __future__ import annotations

from ...messages import ABSENT, Json, Reply, Request
from .. import fault
from ..members import objects
from ..rows import Rows, always

_ROUTE = "/rerank"
_ORDER = "rerank-order"
_TOP_N = "rerank-top-n"
_EMPTY = "rerank-empty"
_rows = Rows(__name__, _ROUTE)

_rows.refuses(
    "rerank-route-absent",
    "rerank_absent extension_route_absent",
    "rerank route-rerank",
    always,
    "Not found",
    404,
)
_rows.refuses(
    "rerank-documents-field-rejected",
    "request_rejected",
    _ORDER,
    lambda body: body.get("documents"),
    "Missing field: texts",
    422,
)
_rows.refuses(
    "rerank-return-documents-rejected",
    "rerank_options_rejected",
    _TOP_N,
    lambda body: body.get("return_documents"),
    "Unknown field: return_documents",
    422,
)
_rows.refuses(
    "rerank-empty-crashes",
    "client_mistake_as_5xx",
    _EMPTY,
    lambda body: body.get("documents") == [],
    "List index out of range",
    500,
)
_rows.refuses(
    "rerank-empty-refused",
    "",
    _EMPTY,
    lambda body: body.get("documents") == [],
    "Send some documents",
)
_rows.ignores(
    "rerank-top-n-ignored",
    "rerank_top_n_ignored",
    _TOP_N,
    "top_n",
    "top_n is accepted and ignored.",
)
_rows.ignores(
    "rerank-document-omitted",
    "rerank_document_omitted",
    _TOP_N,
    "return_documents",
    "Results never have their text.",
)

_rows.plain(
    "rerank-unsorted",
    "rerank_unsorted",
    _ORDER,
    "results",
    lambda results: sorted(results, key=lambda result: result.get("index", 0)),
    "Results are in input order.",
)
_rows.plain(
    "rerank-index-missing",
    "rerank_index_invalid",
    _ORDER,
    "results.index",
    ABSENT,
    "Results have no index.",
)
_rows.plain(
    "rerank-score-as-string",
    "rerank_score_invalid",
    _ORDER,
    "results.relevance_score",
    str,
    "Scores are strings.",
)
_rows.plain(
    "rerank-document-null",
    "rerank_document_null",
    _ORDER,
    "results.document",
    None,
    "Documents are null.",
)
_rows.plain(
    "rerank-text-truncated",
    "rerank_text_wrong",
    _TOP_N,
    "results.document.text",
    lambda text: text[:10],
    "Returned text is cut short.",
)
_rows.plain(
    "rerank-result-lost",
    "rerank_count_wrong",
    _ORDER,
    "results",
    lambda results: results[:-1],
    "The last result is left out.",
)
_rows.plain(
    "rerank-scores-constant",
    "rerank_implausible",
    _ORDER,
    "results.relevance_score",
    0.5,
    "Every document has the same score.",
)
_rows.plain(
    "rerank-raw-logit-scores",
    "",
    "rerank",
    "results.relevance_score",
    lambda score: 20 * score - 11,
    "Scores are unbounded, and mostly negative.",
)
_rows.plain(
    "rerank-document-as-string",
    "",
    _TOP_N,
    "results.document",
    lambda document: document.get("text"),
    "A returned document is a bare string.",
)


@fault("reply", "rerank_unreadable", _ORDER, _ROUTE)
def rerank_bare_array(reply: Reply, request: Request) -> None:
    """The results are a top-level array."""
    reply.body = reply.body.get("results", reply.body)


@fault("body", "rerank_index_invalid", _ORDER, _ROUTE)
def rerank_index_from_one(body: Json, request: Request) -> None:
    """Indexes count from 1."""
    for result in objects(body.get("results")):
        result["index"] = result.get("index", 0) + 1


@fault("body", "rerank_index_repeated", _ORDER, _ROUTE)
def rerank_index_by_text(body: Json, request: Request) -> None:
    """Each index is found by looking the text up, so repeated documents share one."""
    documents = request.body["documents"]
    for result in objects(body.get("results")):
        result["index"] = documents.index(documents[result["index"]])


@fault("body", "rerank_index_misleads", _TOP_N, _ROUTE)
def rerank_index_is_rank(body: Json, request: Request) -> None:
    """With top_n, each index is the result's rank, and the text is looked up by it."""
    if "top_n" not in request.body:
        return
    for rank, result in enumerate(objects(body.get("results"))):
        result.update(index=rank, document={"text": request.body["documents"][rank]})


@fault("request", "rerank_top_n_wrong", _TOP_N, _ROUTE)
def rerank_cut_before_sorting(body: Json, request: Request) -> None:
    """Only the first top_n documents are ranked."""
    if isinstance(body.get("documents"), list) and isinstance(body.get("top_n"), int):
        body["documents"] = body["documents"][: body["top_n"]]


@fault("request", "rerank_implausible", _ORDER, _ROUTE)
def rerank_ranking_wrong(body: Json, request: Request) -> None:
    """The model never sees the query, so the reply is well formed and its order is not."""
    body["query"] = "?"

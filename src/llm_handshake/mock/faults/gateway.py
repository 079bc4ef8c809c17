"""The defects of the mock gateway, which sees only the wire. The mock can have them too."""

from __future__ import annotations

import math
from itertools import groupby
from typing import Any

from ..messages import DONE, Json, Reply, Request
from . import fault
from .chat.parts import calls, has_finish_reason, text_deltas
from .common.edits import split_characters, unescape
from .members import objects


@fault("events", "replacement_character", "unicode-stream")
def gateway_cuts_characters(events: list[Any], request: Request) -> None:
    """Each read is decoded alone, so a character that straddles two becomes U+FFFD."""
    for delta in text_deltas(events):
        delta["content"] = split_characters(delta["content"])


@fault("body", "text_unescaped_twice", "unicode")
def gateway_unescapes_twice(body: Json, request: Request) -> None:
    """JSON escapes in a plain reply's text are undone a second time."""
    for message in text_deltas(body):
        message["content"] = unescape(message["content"])


@fault("events", "finish_reason_missing done_missing", "stream")
def gateway_omits_ending(events: list[Any], request: Request) -> None:
    """The stream's finish chunk and [DONE] are not passed on."""
    events[:] = [event for event in events if event != DONE and not has_finish_reason(event)]


@fault("events", "tool_arguments", "tool-stream")
def gateway_corrupts_arguments(events: list[Any], request: Request) -> None:
    """The first fragment of each streamed call's arguments is lost."""
    fragments = [call for call in calls(events) if call["function"].get("arguments")]
    for _, group in groupby(fragments, key=lambda call: call.get("index")):
        next(group)["function"]["arguments"] = ""


@fault("reply", "error_with_200", "unknown-model")
def gateway_hides_errors(reply: Reply, request: Request) -> None:
    """The upstream's refusal is passed on with status 200."""
    if request.method == "POST" and reply.status >= 400:
        reply.status = 200


@fault("body", "rerank_index_repeated", "rerank-order", "/rerank")
def gateway_repeats_index(body: Json, request: Request) -> None:
    """The second rerank result has the index of the first."""
    results = objects(body.get("results"))
    if len(results) >= 2:
        first, second = results[:2]
        second.update(first, relevance_score=second["relevance_score"])


@fault("request", "rerank_top_n_ignored", "rerank-top-n", "/rerank")
def gateway_drops_top_n(body: Json, request: Request) -> None:
    """top_n is not forwarded."""
    body.pop("top_n", None)


@fault("body", "json_not_finite", "rerank-order", "/rerank")
def gateway_nan_scores(body: Json, request: Request) -> None:
    """The last rerank score is NaN, which JSON does not have."""
    results = objects(body.get("results"))
    if results:
        results[-1]["relevance_score"] = math.nan

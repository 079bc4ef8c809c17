"""Error statuses outside chat: an API that is not offered, and the optional features of those that are."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..report.model import Finding, Json
from ..wire import asked
from ..wire.jsontext import as_objects
from ..wire.reply import Reply
from .complaints import complaint
from .refusals import FEATURES, Feature, feature, feature_in
from .routes import HT, HT_ABSENT, HT_ROUTES, route_of
from .rule import HTTP, Rule, openapi, rule
from .status import MODEL_REJECTED, NOT_THERE


def _absent(api: str, what: str) -> Rule:
    return rule(
        f"{api}_absent",
        "note",
        "rejected",
        f"The server does not offer {what}.",
        why="It is optional, so its probes are skipped. Applications that depend on it cannot use this server.",
        fix="Turn it on if you need it, and name its probes with --require to make the gate insist.",
        bad="404, 405, 410 or 501",
        good="200 OK",
        source=HTTP,
        effect="absent",
    )


_ABSENT = {
    "responses": _absent("responses", "the Responses API"),
    "embeddings": _absent("embeddings", "embeddings"),
    "rerank": _absent("rerank", "reranking"),
    "completions": _absent("completions", "legacy completions"),
    "media": _absent("media", "this route"),
}
# OpenAI answers so for a chat model at /completions: the model exists, and this API is not for it.
_NOT_FOR_THIS_MODEL = re.compile(
    r"(not|n't|un) ?support.{0,60}(endpoint|responses|completions|\bapi\b)"
)
_SWITCHED_OFF = re.compile(r"\b(api|endpoint) is (only|not) (available|enabled)")


def absence(reply: Reply) -> Finding | None:
    """What a refusal means, if it is about the route as a whole and not about this request."""
    absent, status, said = _ABSENT.get(reply.api), reply.status, complaint(reply)
    if absent is None or reply.exchange.request is None or "previous_response_id" in reply.asked:
        return None
    about_model = "model" in said and not reply.json_error
    if status == 501:
        found = None if _may_mean_a_feature(reply, said) else absent
    elif (
        status in (400, 404)
        and about_model
        and _NOT_FOR_THIS_MODEL.search(said)
        and not _names_feature(reply, said)
    ):
        found = absent if reply.api in ("responses", "completions") else None
    elif status == 400 and _SWITCHED_OFF.search(said):
        found = absent
    elif status in NOT_THERE and about_model:
        found = None if reply.asked else MODEL_REJECTED  # the status rules know only JSON requests
    elif status in NOT_THERE:
        found = HT_ABSENT if route_of(reply) in HT_ROUTES else absent
    else:
        found = None
    return found.at("status", "HTTP 200", f"HTTP {status}") if found else None


def _names_feature(reply: Reply, said: str) -> bool:
    used = feature_in(reply)
    return used is not None and used.path in said


def _may_mean_a_feature(reply: Reply, said: str) -> bool:
    # Legacy completions have no request without a feature that could show the API to be there.
    return (
        _names_feature(reply, said) if reply.api == "completions" else feature_in(reply) is not None
    )


def _has_item(test: Callable[[Json], object]) -> Callable[[Json], bool]:
    return lambda request: any(map(test, as_objects(request.get("input"))))


def _has_tokens(request: Json) -> bool:
    given = request.get("input")
    return isinstance(given, list) and any(isinstance(item, (int, list)) for item in given)


def _feature(
    api: str, code: str, label: str, path: str, used: Callable[[Json], object], fix: str
) -> Rule:
    return feature(api, f"{api}_{code}_rejected", label, path, used, fix=fix)


_feature(
    "responses",
    "previous",
    "previous_response_id",
    "previous_response_id",
    lambda r: r.get("previous_response_id"),
    "Send the whole conversation as input on every turn.",
)
_feature(
    "responses",
    "store",
    "a stored response",
    "store",
    lambda r: r.get("store") is True,
    'Send "store": false, and the whole conversation as input on every turn.',
)
_feature(
    "responses",
    "tool_history",
    "function calls and their outputs as input items",
    "input",
    _has_item(lambda item: item.get("type") == "function_call_output"),
    "Accept the server's own output items back as input: without that, no tool loop reaches its second turn.",
)
_feature(
    "responses",
    "history",
    "an earlier assistant message as an input item",
    "input",
    _has_item(lambda item: item.get("role") == "assistant"),
    "Accept an assistant message with output_text parts and no id, status or annotations.",
)
_feature(
    "responses",
    "tools",
    "function tools with a forced choice in Responses",
    "tools",
    lambda r: r.get("tools"),
    "Use a model and template that support tools, or leave tool_choice at auto.",
)
_feature(
    "responses",
    "format",
    "a JSON format in Responses",
    "text.format",
    lambda r: asked.output_format(r).get("type") in ("json_schema", "json_object"),
    "Ask for JSON in the prompt, and validate it.",
)
_feature(
    "embeddings",
    "base64",
    "base64 embeddings",
    "encoding_format",
    lambda r: r.get("encoding_format") == "base64",
    'OpenAI\'s SDKs ask for base64 by default: pass them encoding_format "float".',
)
_feature(
    "embeddings",
    "tokens",
    "token arrays as input",
    "input",
    _has_tokens,
    "Send text. In LangChain, set check_embedding_ctx_length=False.",
)
feature(
    "completions",
    "completions_scoring_rejected",
    "a prompt array with echo and max_tokens 0",
    "echo",
    lambda r: r.get("echo"),
    fix="Read which part with --evidence. LangChain always sends its prompt in an array.",
    words=("echo", "prompt", "max_tokens"),
)
_feature(
    "completions",
    "logprobs",
    "logprobs in a legacy completion",
    "logprobs",
    lambda r: r.get("logprobs") is not None,
    "Leave logprobs out.",
)
_feature(
    "completions",
    "usage",
    "stream_options in a legacy completion",
    "stream_options",
    lambda r: r.get("stream_options"),
    "Leave stream_options out.",
)

DIMENSIONS_REJECTED = rule(
    "embeddings_dimensions_rejected",
    "note",
    "rejected",
    "The server refuses to shorten this model's vectors.",
    why="Only some models can be shortened, at OpenAI too, so a clear refusal is the right answer for the others.",
    fix="Leave dimensions out for this model.",
    bad='400 for "dimensions": 32',
    good="32 numbers",
    source=openapi("CreateEmbeddingRequest.dimensions"),
    effect="blocks",
)
OPTIONS_REJECTED = rule(
    "rerank_options_rejected",
    "warn",
    "rejected",
    "The server refuses top_n or return_documents.",
    why="Clients written for the Cohere shape send them, and get an error.",
    fix="Read which one with --evidence, and leave it out.",
    bad='400 for "return_documents": true',
    good="200 OK",
    source=f"{HT}, /reranking",
    effect="blocks",
)
FEATURES += [
    Feature(
        "embeddings",
        DIMENSIONS_REJECTED,
        "dimensions",
        "dimensions",
        lambda r: r.get("dimensions"),
        ("dimensions",),
    ),
    Feature(
        "rerank",
        OPTIONS_REJECTED,
        "top_n or return_documents",
        "return_documents",
        lambda r: r.get("return_documents"),
        ("top_n", "return_documents"),
    ),
]

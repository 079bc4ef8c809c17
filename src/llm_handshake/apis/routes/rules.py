"""The route map: what a status alone says about whether a route exists."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal
from urllib.parse import unquote

from ...findings.rule import HTTP, Findings, Found, Rule, Topic, openapi
from ...rules.errors.refusals import refused_feature
from ...rules.errors.status import NOT_THERE, ROUTE_NOT_FOUND, is_about_the_model
from ...wire.api import STATUS_ONLY
from ...wire.jsontext import as_objects
from ...wire.reply import Reply
from ..models.rules import LOOKUP_MISSING

TOPIC = Topic("Route map")

Tier = Literal["core", "optional", "extension", "ht"]

HT = "The HT-compat 1.1.1 profile"
HT_ROUTES = (
    "/videos",
    "/3d/generations",
    "/reranking",
    "/segmentations",
    "/audio/segmentations",
    "/images/decompositions",
    "/qa",
    "/ner",
    "/classifications",
)

CORE_ABSENT = TOPIC.rule(
    "core_route_absent",
    "fail",
    "server",
    "A route that nearly every application needs does not exist.",
    why="Chat completions is what nearly every client means by OpenAI-compatible.",
    fix="Serve the route. If every route is absent, check --base-url: it usually ends in /v1.",
    bad="404 for POST /chat/completions",
    good="400 for a body of []",
    source=openapi("paths"),
)
OPTIONAL_ABSENT = TOPIC.rule(
    "optional_route_absent",
    "warn",
    "server",
    "A commonly used route does not exist.",
    why="Applications that use it need a second server.",
    fix="Serve the route, or --ignore this code on a server that is only for chat.",
    bad="404 for POST /embeddings",
    good="400 for a body of []",
    source=openapi("paths"),
)
EXTENSION_ABSENT = TOPIC.rule(
    "extension_route_absent",
    "note",
    "server",
    "The route is absent or switched off; it is an extension.",
    why="Few compatible servers have it, so its absence is a skip.",
    fix="Nothing to fix, unless an application needs the route.",
    bad="404 for GET /batches",
    good="200 OK",
    source=openapi("paths"),
    effect="absent",
)
HT_ABSENT = TOPIC.rule(
    "ht_route_absent",
    "fail",
    "server",
    "A route of the HT-compat profile does not exist.",
    why="The profile has every route answer, with 501 if its capability is switched off.",
    fix="Serve the route, or answer 501 in OpenAI's error envelope.",
    bad="404 for POST /qa",
    good="400 for a body of [], or 501",
    source=HT,
    effect="blocks",
)
SWITCHED_OFF = TOPIC.rule(
    "route_switched_off",
    "warn",
    "rejected",
    "The route exists, and is switched off.",
    why="The server knows the route, but was not started with what it needs.",
    fix="Start the server with the flag or the model for this route.",
    bad="501 Not Implemented",
    good="400 for a body of []",
    source=HTTP,
)
UNPROVEN = TOPIC.rule(
    "route_unproven",
    "warn",
    "server",
    "The status does not show whether the route exists.",
    why="A redirect, a refused key or a server error can come before routing as well as after it.",
    fix="Check the key. Answer a body of the wrong shape with 400, and an unknown route with 404.",
    bad="500 for a body of []",
    good="400 for a body of []",
    source=HTTP,
)
UNKNOWN = TOPIC.rule(
    "route_unknown",
    "note",
    "server",
    "The status proves nothing about this route.",
    why="An impossible route gets the same status, "
    "or an extension got a redirect, 401, 403 or server error.",
    fix="Answer an unknown route with 404, and a body of the wrong shape with 400.",
    bad="200 for every path",
    good="404 for a path that is not served",
    source=HTTP,
    effect="absent",
)
ANSWERS_EVERYTHING = TOPIC.rule(
    "unknown_route_answered",
    "warn",
    "server",
    "A route that cannot exist gets a success status.",
    why="A wrong base URL then gives clients an empty result in place of an error.",
    fix="Answer 404 for every path below the API's root that is not served.",
    bad="200 for POST /no-such-route",
    good="404 Not Found",
    source=HTTP,
)

_ABSENT = {
    "core": CORE_ABSENT,
    "optional": OPTIONAL_ABSENT,
    "extension": EXTENSION_ABSENT,
    "ht": HT_ABSENT,
}
_RETRIEVAL_ROUTES = {"/embeddings", "/rerank"}
_TEXT_ROUTES = {"/completions", "/responses"}


def route_of(reply: Reply) -> str:
    request = reply.exchange.request
    return request.route.partition("?")[0] if request else ""


def absent_from_profile(reply: Reply) -> Rule | None:
    """The rule for a route that the HT-compat profile requires, if this is one and is absent."""
    if reply.status in NOT_THERE and route_of(reply) in HT_ROUTES:
        return HT_ABSENT
    return None


def _status(reply: Reply) -> int | None:
    """The status, unless there is none or another rule has reported it."""
    return None if reply.status in (402, 407, 429) else reply.status


def check_impossible(get: Reply, post: Reply) -> Findings:
    for reply in (get, post):
        status = _status(reply)
        if status and status not in (*NOT_THERE, 501):
            rule = ANSWERS_EVERYTHING if status < 300 else UNPROVEN
            yield rule.at("status", "HTTP 404", f"HTTP {status}", step=reply.step)


def check_route(tier: Tier, reply: Reply, impossible: Reply) -> Findings:
    """`impossible` is the reply to the same method on a route that cannot exist."""
    status = _status(reply)
    if not status or reply.answered:
        return
    rule = _rule_for(tier, status, impossible.status)
    if rule is None:
        return
    is_real_request = reply.api is not STATUS_ONLY
    if is_real_request and (rule is UNPROVEN or _is_about_the_request(reply)):
        rule = UNKNOWN  # that request's own probe reports the error
    yield rule.at("status", "a sign that the route exists", f"HTTP {status}")


def _is_about_the_request(reply: Reply) -> bool:
    if reply.status == 404:
        return is_about_the_model(reply)
    return reply.status == 501 and refused_feature(reply) is not None


def _rule_for(tier: Tier, status: int, impossible: int | None) -> Rule | None:
    """None if the status shows that the route exists."""
    if status in NOT_THERE or status == impossible == 501:
        return _ABSENT[tier]
    if status == impossible:
        return UNKNOWN
    if status == 501:
        return EXTENSION_ABSENT if tier == "extension" else SWITCHED_OFF
    if status in (401, 403) or status >= 500 or 300 <= status < 400:
        return UNKNOWN if tier == "extension" else UNPROVEN
    return None


def serves_only_retrieval(replies: Iterable[Reply]) -> bool:
    """Whether a run's replies show a server for embeddings or reranking, and not for text."""
    existing = set()
    for reply in replies:
        if route_of(reply) in _RETRIEVAL_ROUTES and reply.answered:
            return True  # the user has named a model for it, and none for chat
        if reply.status in (200, 400, 422):
            existing.add(route_of(reply))
    return bool(existing & _RETRIEVAL_ROUTES) and not existing & _TEXT_ROUTES


def chat_not_needed(finding: Found) -> Found:
    """What an absent chat route means on such a server, when no chat model was named."""
    note = EXTENSION_ABSENT.at(finding.path, finding.expected, finding.seen)
    message = "The server is for embeddings or reranking, and no chat model was named."
    return replace(note, message=message, step=finding.step)


def check_list_route(listing: Reply, impossible: Reply) -> Findings:
    """The model list is read in full, so the status rules report whatever else is wrong."""
    if listing.status in NOT_THERE:
        yield ROUTE_NOT_FOUND.at("status", "HTTP 200", f"HTTP {listing.status}")
    elif listing.status == 401 or listing.answered:
        return
    elif listing.status is None or _rule_for("core", listing.status, impossible.status):
        yield UNKNOWN.at("status")


def check_lookup_route(lookup: Reply | None, listing: Reply, impossible: Reply) -> Findings:
    """A 404 is about the route only when the id is one that the server lists."""
    if lookup is None or lookup.exchange.request is None:
        yield UNKNOWN.at("status", step=listing.step)
        return
    wanted = unquote(route_of(lookup).removeprefix("/models/"))
    listed = any(entry.get("id") == wanted for entry in as_objects(listing.body.get("data")))
    rule = _rule_for("core", lookup.status, impossible.status) if lookup.status else UNKNOWN
    if rule is CORE_ABSENT and listed:
        yield LOOKUP_MISSING.at("status", "HTTP 200", f"HTTP {lookup.status}")
    elif rule and not lookup.answered:
        yield UNKNOWN.at("status")

"""Asks each route with a request that can start no work. Only the reply's status is kept."""

from __future__ import annotations

from functools import partial

from ...dialects.chat.suite import SUITE as CHAT_SUITE
from ...dialects.responses.probes import SUITE as RESPONSES_SUITE
from ...http.exchange import Request
from ...probes.ids import with_id
from ...probes.probe import Probe, Run, Stage, compare, script
from ...probes.step import Step, fixed_step
from ...wire.api import STATUS_ONLY
from ...wire.jsontext import as_objects
from ...wire.reply import Reply
from ..completions import probes as completions
from ..embeddings import probes as embeddings
from ..models import probes as models
from ..rerank import steps as rerank
from . import rules
from .rules import HT_ROUTES, Tier

_ROUTES: tuple[tuple[str, str, Tier], ...] = (
    ("POST", "/chat/completions", "core"),
    ("POST", "/embeddings", "optional"),
    ("POST", "/audio/speech", "optional"),
    ("POST", "/audio/transcriptions", "optional"),
    ("POST", "/images/generations", "optional"),
    ("POST", "/completions", "extension"),
    ("POST", "/responses", "extension"),
    ("POST", "/responses/compact", "extension"),
    ("POST", "/rerank", "extension"),
    ("POST", "/audio/translations", "extension"),
    ("GET", "/audio/voices", "extension"),
    ("POST", "/images/edits", "extension"),
    ("POST", "/moderations", "extension"),
    ("GET", "/files", "extension"),
    ("GET", "/batches", "extension"),
    ("POST", "/uploads", "extension"),
    ("GET", "/realtime", "extension"),
)
# A real request is better evidence that its route exists, so it is used when it is sent anyway.
_REAL_STEPS = {
    step.api.route: step
    for step in (
        CHAT_SUITE.greeting,
        completions.TEXT,
        RESPONSES_SUITE.greeting,
        embeddings.SINGLE,
        rerank.ORDER,
    )
}


def _route_request(method: str, route: str) -> Request:
    # Every route takes an object or a form, so no server can fill an array in with defaults.
    body = b"[]" if method == "POST" else None
    return Request(method, route, body, status_only=True, websocket=route == "/realtime")


def _impossible(method: str) -> Step:
    request = _route_request(method, "/llm-handshake-no-such-route")
    return fixed_step(f"route-impossible-{method.lower()}", STATUS_ONLY, request)


# One for each method: a web interface answers every GET, and a catch-all proxy every POST.
_IMPOSSIBLE = {"GET": _impossible("GET"), "POST": _impossible("POST")}

_LOOKUP_REQUEST = _route_request("GET", "/models/<model id>")
_LOOKUP = fixed_step("route-models-id", STATUS_ONLY, _LOOKUP_REQUEST, completed_from=("models",))


def _route_probe(method: str, route: str, tier: Tier) -> Probe:
    name = "route" + route.replace("/", "-")
    step = fixed_step(name, STATUS_ONLY, _route_request(method, route))
    probe = Probe(
        name,
        "routes",
        f"{method} {route} exists ({tier})",
        (step,),
        ("routes",),
        compare(partial(rules.check_route, tier), reply=step, impossible=_IMPOSSIBLE[method]),
        instead=_REAL_STEPS.get(route),
    )
    if tier != "ht":
        return probe
    summary = f"{method} {route} exists (HT-compat)"
    return probe._replace(summary=summary, groups=("ht-routes",), opt_in=True)


def _look_up_a_model(lookup: Step, listing: Step, impossible: Step) -> Run:
    listed = yield listing
    step = _lookup_of_a_real_id(lookup, listed)
    reply = None
    if step:
        reply = yield step
    control = yield impossible
    return rules.check_lookup_route(reply, listed, impossible=control)


def _lookup_of_a_real_id(lookup: Step, listed: Reply) -> Step | None:
    """If no model was named, it asks for the first that the server lists."""
    if not lookup.completed_from:
        return lookup
    entries = as_objects(listed.body.get("data")) or [{}]
    request = with_id(_LOOKUP_REQUEST, "<model id>", entries[0].get("id"))
    if request is None:
        return None
    return lookup.sending(request)


_PROBES = (
    Probe(
        "route-impossible",
        "routes",
        "a route that cannot exist gets a 404",
        tuple(_IMPOSSIBLE.values()),
        ("routes", "ht-routes"),
        compare(rules.check_impossible, get=_IMPOSSIBLE["GET"], post=_IMPOSSIBLE["POST"]),
    ),
    Probe(
        "route-models",
        "routes",
        "GET /models exists (core)",
        (),
        ("routes",),
        compare(rules.check_list_route, listing=models.LIST, impossible=_IMPOSSIBLE["GET"]),
    ),
    Probe(
        _LOOKUP.name,
        "routes",
        "GET /models/{id} exists (core)",
        (_LOOKUP,),
        ("routes",),
        script(
            _look_up_a_model, lookup=_LOOKUP, listing=models.LIST, impossible=_IMPOSSIBLE["GET"]
        ),
        instead=models.LOOKUP,
        exercises=("model-lookup",),
    ),
    *(_route_probe(*row) for row in _ROUTES),
    *(_route_probe("POST", route, "ht") for route in HT_ROUTES),
)
PROBES = [
    probe._replace(stage=Stage.LATE, exercises=probe.exercises or ("routes",)) for probe in _PROBES
]

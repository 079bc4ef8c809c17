"""The route map. No request here can be taken as work, and only the status of each reply is kept."""

from __future__ import annotations

from functools import partial

from ..http.exchange import Request
from ..rules import routes as rules
from ..rules.routes import HT_ROUTES, Tier
from ..wire.jsontext import as_objects
from ..wire.reply import Reply
from . import completions, conversation, responses, retrieval
from .core import CHAT, MODELS
from .probe import Probe, Step
from .steps import with_id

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
# A real request shows better than a knock that its route is there.
_REAL = {
    "/chat/completions": CHAT,
    "/completions": completions.TEXT,
    "/responses": responses.TEXT,
    "/embeddings": retrieval.SINGLE,
    "/rerank": retrieval.ORDER,
}


def _knock(name: str, method: str, route: str) -> Step:
    # Every route takes an object or a form, so not even a lenient server can fill an array in with defaults.
    body = b"[]" if method == "POST" else None
    request = Request(method, route, body, status_only=True, websocket=route == "/realtime")
    return Step(name, "status", lambda config: request)


# One for each method: a web interface answers every GET, and a catch-all proxy route every POST.
_IMPOSSIBLE = {
    method: _knock(f"route-impossible-{method.lower()}", method, "/llm-handshake-no-such-route")
    for method in ("GET", "POST")
}


def _probe(method: str, route: str, tier: Tier) -> Probe:
    name = "route" + route.replace("/", "-")
    return Probe(
        name,
        "routes",
        f"{method} {route} exists ({'HT-compat' if tier == 'ht' else tier})",
        (_knock(name, method, route),),
        ("ht-routes" if tier == "ht" else "routes",),
        borrows=(_IMPOSSIBLE[method],),
        compare=partial(rules.check_route, tier),
        opt_in=tier == "ht",
        instead=_REAL.get(route),
    )


def _first_listed(template: Request, listing: Reply) -> Request | None:
    entries = as_objects(listing.body.get("data"))
    return with_id(template, "<model id>", entries[0].get("id")) if entries else None


_LOOKUP = _knock("route-models-id", "GET", "/models/<model id>")._replace(
    after=MODELS.name, fill=_first_listed
)

PROBES = (
    Probe(
        "route-impossible",
        "routes",
        "a route that cannot exist gets a 404",
        tuple(_IMPOSSIBLE.values()),
        ("routes", "ht-routes"),
        compare=rules.check_impossible,
    ),
    Probe(
        "route-models",
        "routes",
        "GET /models exists (core)",
        (),
        ("routes",),
        borrows=(MODELS, _IMPOSSIBLE["GET"]),
        compare=rules.check_list_route,
    ),
    Probe(
        "route-models-id",
        "routes",
        "GET /models/{id} exists (core)",
        (_LOOKUP,),
        ("routes",),
        borrows=(MODELS, _IMPOSSIBLE["GET"]),
        compare=rules.check_lookup_route,
        instead=conversation.LOOKUP,
    ),
    *(_probe(*row) for row in _ROUTES),
    *(_probe("POST", route, "ht") for route in HT_ROUTES),
)

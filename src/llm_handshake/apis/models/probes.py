"""Whether the model can be found, in the list and by its id."""

from __future__ import annotations

from urllib.parse import quote

from ...http.exchange import Request
from ...probes.probe import Probe, Stage, compare
from ...probes.step import Step, Tuning, fixed_step
from ...wire.api import STATUS_ONLY
from .api import MODEL, MODELS
from .rules import check_lookup, check_user_agent


def _lookup(tuning: Tuning) -> Request:
    return Request("GET", "/models/" + quote(tuning.config.models["chat"], safe=""))


LIST = fixed_step("models", MODELS, Request("GET", "/models"))
LOOKUP = Step("model-lookup", MODEL, _lookup, model="chat")
_AS_SDK = fixed_step(
    "user-agent",
    STATUS_ONLY,
    Request("GET", "/models", headers=(("User-Agent", "OpenAI/Python 2.0.0"),), status_only=True),
)

LIST_PROBE = Probe(
    LIST.name,
    "models",
    "a readable model list that has the chosen model",
    (LIST,),
    ("core",),
    stage=Stage.FIRST,
)
PROBES = [
    LIST_PROBE,
    Probe(
        LOOKUP.name,
        "models",
        "GET /models/{id} agrees with the list",
        (LOOKUP,),
        ("conversation",),
        script=compare(check_lookup, lookup=LOOKUP, listing=LIST),
        needs=(LIST.name,),
    ),
    Probe(
        _AS_SDK.name,
        "models",
        "an SDK's User-Agent is not blocked",
        (_AS_SDK,),
        ("conversation",),
        script=compare(check_user_agent, as_sdk=_AS_SDK, listing=LIST),
        needs=(LIST.name,),
    ),
]

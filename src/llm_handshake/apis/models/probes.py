"""Whether the model can be found, in the list and by its id."""

from __future__ import annotations

from urllib.parse import quote

from ...dialects.chat.suite import SUITE
from ...http.exchange import Request
from ...probes.probe import Probe, Stage, compare
from ...probes.prompts import GREETING
from ...probes.step import Step, Tuning, fixed_step
from ...wire.api import STATUS_ONLY
from ...wire.ask import Ask, user
from .api import MODEL, MODELS
from .rules import check_lookup, check_user_agent


def _lookup(tuning: Tuning) -> Request:
    return Request("GET", "/models/" + quote(tuning.config.models["chat"], safe=""))


LIST = fixed_step("models", MODELS, Request("GET", "/models"))
LOOKUP = Step("model-lookup", MODEL, _lookup, model="chat")
_SDK_HEADERS = (("User-Agent", "OpenAI/Python 2.0.0"),)
_AS_SDK = fixed_step(
    "user-agent", STATUS_ONLY, Request("GET", "/models", headers=_SDK_HEADERS, status_only=True)
)
_CHAT_AS_SDK = SUITE.counted_step(
    "user-agent-chat", Ask(user(GREETING)), request={"headers": _SDK_HEADERS, "status_only": True}
)

LIST_PROBE = Probe(
    LIST.name,
    "models",
    "a readable model list that has the chosen model",
    (LIST,),
    ("core",),
    stage=Stage.FIRST,
    exercises=("models",),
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
        exercises=("model-lookup",),
    ),
    Probe(
        _AS_SDK.name,
        "models",
        "an SDK's User-Agent is not blocked",
        (_AS_SDK,),
        ("conversation",),
        script=compare(check_user_agent, as_sdk=_AS_SDK, control=LIST),
        needs=(LIST.name,),
        exercises=("user-agent",),
    ),
    # `app` has no room for the model list, so there the plain chat request is the control.
    Probe(
        _CHAT_AS_SDK.name,
        "chat",
        "an SDK's User-Agent is not blocked on the chat route",
        (_CHAT_AS_SDK,),
        ("app",),
        script=compare(check_user_agent, as_sdk=_CHAT_AS_SDK, control=SUITE.greeting),
        needs=("chat",),
        opt_in=True,
        exercises=("user-agent",),
    ),
]

"""What the SDKs are asked to do: the probes' own requests, since those are known to provoke every fault."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from llm_handshake.catalogue.registry import all_probes
from llm_handshake.config import Config
from llm_handshake.engine.plan import Planned, build_plan
from llm_handshake.mock.models import MODELS
from llm_handshake.report.model import Json
from llm_handshake.wire.jsontext import loads_or_none

KEY = "sk-measure"
_APIS = ("chat", "models", "model", "embeddings", "responses", "completions")


class Scenario(NamedTuple):
    api: str
    route: str
    body: str  # as JSON
    key: str = KEY
    follow: bool = False  # go on to a second turn even if no tool is called

    def job(self, url: str) -> Json:
        return {**self._asdict(), "url": url, "body": json.loads(self.body)}


def config_for(url: str, probes: Iterable[str], timeout: float = 20.0) -> Config:
    media = {
        kind: model for kind, model in MODELS.items() if kind not in ("chat", "embedding", "rerank")
    }
    return Config(
        base_url=url,
        api_key=KEY,
        probes=tuple(probes),
        allow_inference=True,
        timeout=timeout,
        model=MODELS["chat"],
        embedding_model=MODELS["embedding"],
        rerank_model=MODELS["rerank"],
        media_models=media,
    )


@cache
def by_step() -> dict[str, list[Scenario]]:
    """The scenarios that stand for each step of each probe. There are none where no SDK could send the request."""
    plan = build_plan(config_for("http://127.0.0.1/v1", (probe.name for probe in all_probes())))
    planned = {one.step.name: one for one in plan.planned}
    return {name: _scenarios(one, planned) for name, one in planned.items()}


def _scenarios(one: Planned, planned: dict[str, Planned]) -> list[Scenario]:
    # How a second turn looks is up to the SDK: it makes the first turn, plain and streamed, and goes on from there.
    first = one.step.after or next((step.after for step in one.probe.steps if step.after), None)
    if first and first != one.step.name and one.request.method == "POST":
        follow = b"previous_response_id" in (one.request.body or b"")
        starts = [start._replace(follow=follow) for start in _scenarios(planned[first], planned)]
        return [*starts, *(_with(start, stream=True) for start in starts)]
    request = one.request
    api = "models" if request.route == "/models" else one.step.api.name
    body = loads_or_none(request.body or b"{}")
    if (
        api not in _APIS
        or body is None
        or one.step.after
        or one.step.model not in (None, "chat", "embedding")
    ):
        return []
    scenario = Scenario(api, request.route, json.dumps(body), request.key or KEY)
    if api != "embeddings":
        return [scenario]
    # Left to themselves most SDKs ask for base64 and decode it; told to ask for it, they do not decode.
    default = _with(scenario, encoding_format=None)
    return [default, scenario] if body.get("encoding_format") == "float" else [default]


def _with(scenario: Scenario, **members: object) -> Scenario:
    body = {**json.loads(scenario.body), **members}
    return scenario._replace(
        body=json.dumps({name: value for name, value in body.items() if value is not None})
    )

"""JSON mode: a probe of its own, and the fallback when a schema is refused."""

from __future__ import annotations

from functools import partial

from ..rules.errors import features
from ..wire.ask import Ask, OutputFormat, user
from .probe import Probe, Run, script
from .step import Step
from .suite import Suite

# OpenAI refuses JSON mode unless the prompt has the word. This has it, and still asks for prose.
_ABOUT_JSON = "Is JSON a text format? Answer in one short sentence."


def json_mode_probe(suite: Suite) -> Probe:
    ask = Ask(user(_ABOUT_JSON), limit=64, format=OutputFormat("json_object"))
    return suite.probe(
        suite.step("json-object", ask, tests=features.JSON_OBJECT),
        "structured output",
        "JSON mode gives a JSON object, though the prompt asks for prose",
        ("parameters",),
        ("chat",),
        exercises=("json-mode",),
    )


def with_json_mode(suite: Suite, chosen: list[Probe]) -> list[Probe]:
    """Adds JSON mode, which is the usual workaround, for when the schema is refused."""
    by_name = {probe.name: probe for probe in chosen}
    probe = json_mode_probe(suite)
    if probe.name in by_name:
        return chosen
    schema = by_name[suite.name("json")].steps[0]
    step = probe.steps[0]._replace(only_if="the schema is refused", completed_from=(schema.name,))
    run = script(partial(_send_if_refused, step), first=schema)
    return [*chosen, probe._replace(steps=(step,), script=run)]


def _send_if_refused(fallback: Step, first: Step) -> Run:
    reply = yield first
    if reply.status in (400, 422, 500):
        yield fallback
    return []

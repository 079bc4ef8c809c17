"""Every probe that does not depend on the dialect."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from . import (
    app,
    conversation,
    core,
    delivery,
    errors,
    parameters,
    text,
    thinking,
    tool_loop,
    tools,
)
from .probe import Probe, Stage
from .rich import histories, limits, schemas
from .suite import Suite

_TOPICS = (
    *(core, conversation, parameters, text, errors, tools, tool_loop, app),
    *(schemas, histories, limits, delivery),
)


def probes(suite: Suite, own: list[Probe]) -> list[Probe]:
    """The common probes and the dialect's own. Where two have one name, the dialect's is used."""
    common = [probe for topic in _TOPICS for probe in topic.probes(suite)]
    by_name = {probe.name: probe for probe in (*common, *own)}
    return in_dialect(suite, by_name.values())


def in_dialect(suite: Suite, probes: Iterable[Probe]) -> list[Probe]:
    return [_in_dialect(suite, probe) for probe in probes]


def in_short_and_extended(
    suite: Suite, probes: list[Probe], short: Mapping[str, tuple[str, ...]]
) -> list[Probe]:
    """Makes a dialect's two groups. Only the short one is a part of `all`.

    `short` has its probes in order, each with the probes that it needs.
    """
    group = suite.dialect.name
    rest = {probe.name: probe for probe in probes}
    in_short = []
    for name, needs in short.items():
        probe = rest.pop(suite.name(name))
        # The probes of thinking send no temperature, so they keep their late stage.
        stage = probe.stage if thinking.GROUP in probe.groups else Stage.USUAL
        in_short.append(probe._replace(groups=(group,), needs=suite.names(*needs), stage=stage))
    extended = [_extended(probe, f"{group}-extended") for probe in rest.values()]
    return [probe._replace(area=suite.dialect.area) for probe in (*in_short, *extended)]


def _extended(probe: Probe, group: str) -> Probe:
    groups = () if probe.opt_in else (group,)
    return probe._replace(groups=groups, opt_in=True, stage=max(probe.stage, Stage.USUAL))


def _in_dialect(suite: Suite, probe: Probe) -> Probe:
    if probe.name in suite.names(*app.MEMBERS):
        probe = probe._replace(groups=(*probe.groups, app.GROUP))
    return probe._replace(exercises=suite.capabilities(probe.exercises))

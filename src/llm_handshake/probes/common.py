"""Every probe that does not depend on the dialect."""

from __future__ import annotations

from . import app, conversation, core, delivery, errors, parameters, text, tool_loop, tools
from .probe import Probe
from .suite import Suite

_TOPICS = (core, conversation, parameters, text, errors, tools, tool_loop, app, delivery)


def probes(suite: Suite, own: list[Probe]) -> list[Probe]:
    """The common probes and the dialect's own. One of those replaces a common one of its name."""
    common = [probe for topic in _TOPICS for probe in topic.probes(suite)]
    by_name = {probe.name: probe for probe in (*common, *own)}
    return [_in_dialect(suite, probe) for probe in by_name.values()]


def _in_dialect(suite: Suite, probe: Probe) -> Probe:
    if probe.name in suite.names(*app.MEMBERS):
        probe = probe._replace(groups=(*probe.groups, app.GROUP))
    return probe._replace(exercises=suite.capabilities(probe.exercises))

"""Every probe that does not depend on the dialect."""

from __future__ import annotations

from . import conversation, core, delivery, errors, parameters, text, tool_loop, tools
from .probe import Probe
from .suite import Suite

_TOPICS = (core, conversation, parameters, text, errors, tools, tool_loop, delivery)


def probes(suite: Suite, own: list[Probe]) -> list[Probe]:
    """The common probes and the dialect's own. One of those replaces a common one of its name."""
    common = [probe for topic in _TOPICS for probe in topic.probes(suite)]
    by_name = {probe.name: probe for probe in (*common, *own)}
    return list(by_name.values())

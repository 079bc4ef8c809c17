"""Findings about the run as a whole."""

from __future__ import annotations

from ..findings.rule import Topic

TOPIC = Topic("The run")

_SOURCE = "this tool's options"

COST_LIMIT = TOPIC.rule(
    "cost_limit_reached",
    "fail",
    "setup",
    "The usage that the server reported has passed --max-cost.",
    why="The server counts more tokens than the plan estimated, so nothing more is sent.",
    fix="Raise --max-cost, or select fewer probes.",
    bad="0.012 spent under --max-cost 0.01",
    good="a run within the limit",
    source=_SOURCE,
    effect="stops",
)
UPSTREAM_STOPPED = TOPIC.rule(
    "upstream_stopped",
    "warn",
    "setup",
    "The upstream's run stopped early, so some findings have no origin.",
    why="Without the upstream's answer, neither side can be blamed.",
    fix="Check --upstream-url, --upstream-model and --upstream-api-key-env, "
    "by running check on the upstream alone.",
    bad="the upstream answers 401",
    good="both sides answer",
    source=_SOURCE,
)
